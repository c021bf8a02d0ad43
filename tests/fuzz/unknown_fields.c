/*
 * The input is a stored state, and then a later one. Whatever is merged into the later state, it
 * must decode to the same value. If nothing is unknown, the merge must change no byte.
 */
#include "durable/unknown_fields.h"

#include "codec/msgpack/format.h"
#include "codec/old_state.h"
#include "fuzz.h"

static bool has_unknown(struct span bytes)
{
    struct error error;
    bool has_any;
    require(tai_unknown_fields_find(ta_typeof(old_state), bytes, &has_any, &error) == TA_OK);
    return has_any;
}

/* Returns false if `later` is not a state. */
static bool check_merge(struct span stored, struct span later)
{
    ta_codec *codec = ta_codec_open(&(ta_codec_options){.expand_refs = true});
    old_state value;
    ta_bytes bytes;
    bool is_state =
        ta_decode(codec, old_state, ((ta_bytes){later.bytes, later.size}), &value) == TA_OK &&
        ta_encode(codec, old_state, &value, &bytes) == TA_OK;
    if (is_state) {
        struct span current = {bytes.data, bytes.size};
        struct buffer merged = {0};
        struct error error;
        require(!has_unknown(current));
        require(tai_unknown_fields_merge(ta_typeof(old_state), stored, current, &merged, &error) ==
                TA_OK);
        require(has_unknown(stored) || (merged.size == current.size &&
                                        memcmp(merged.bytes, current.bytes, current.size) == 0));

        ta_codec *reader = ta_codec_open(NULL);
        old_state again;
        require(ta_decode(reader, old_state, ((ta_bytes){merged.bytes, merged.size}), &again) ==
                TA_OK);
        require(ta_encode(reader, old_state, &again, &bytes) == TA_OK);
        require(bytes.size == current.size && memcmp(bytes.data, current.bytes, bytes.size) == 0);
        ta_codec_close(reader);
        tai_buffer_free(&merged);
    }
    ta_codec_close(codec);
    return is_state;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t length)
{
    struct error error;
    bool has_any;
    int status = tai_unknown_fields_find(ta_typeof(old_state), (struct span){data, length},
                                         &has_any, &error);
    require(status == TA_OK || status == TA_EFORMAT);

    struct scan scan = SCAN_START;
    if (tai_msgpack_scan(&scan, data, length, length, &error) != TA_OK || *data == MP_FIXARRAY + 2)
        return 0; /* A stored state is never an envelope. */
    struct span stored = {data, scan.size};
    if (check_merge(stored, stored))
        check_merge(stored, (struct span){data + scan.size, length - scan.size});
    return 0;
}
