/*
 * JSON text as declared types: round trips, the direct reader against the tree's way, and the plan
 * writer against the general one.
 */
#include "fuzz.h"

#include "codec/json_twins.h"

static void check_twins(const ta_type *type, ta_bytes text)
{
    static struct twins twins;
    twins_open_for(&twins, type, text.size, TA_JSON);
    if (twins_read_json(&twins, text, text.size % 4 == 0)) {
        struct twin *twin = &twins.twin[PLANNED];
        void *value = begin_reading(twin, type, SIZE_MAX, 16 * MIB);
        uint8_t *bytes = twins_copy_input(&twins, text);
        require(tai_decode(&twin->decoder, bytes, text.size, type, value) == TA_OK);
        twins_write(&twins, value, false);
        free(bytes);
        free(value);
    }
    twins_close(&twins);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t length)
{
    ta_bytes text = {data, length};
    check_format(TA_JSON, text);
    check_twins(ta_typeof(order), text);
    check_twins(ta_typeof(scalars), text);
    check_twins(ta_typeof(park), text);
    check_twins(ta_typeof(ta_pointer(node)), text);
    return 0;
}
