/*
 * The plan reader against the general one. Two bytes choose a type, and the third says what the
 * rest is: the message itself, or edits of four bytes each to a generated value's message.
 */
#include "fuzz.h"

#include "codec/twins.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t length)
{
    static struct twins twins;
    if (length < 3)
        return 0;
    bool is_message = data[2] & 1;
    bool is_limited = data[2] & 2;
    twins_open(&twins, load_le16(data));
    twins.generator.seed += data[2] / 4;

    /* After this the shapes are known, and the plans are in the cache. */
    ta_bytes good = twins_write_input(&twins, make_top_value(&twins.generator, twins.type));
    require(good.data);
    twins_read(&twins, good, false);

    struct buffer input = {0};
    require(tai_buffer_append(&input, good.data, good.size));
    for (size_t at = 3; !is_message && at + 4 <= length && input.size > 0; at += 4)
        mutate(&input, load_le16(data + at) % input.size, data[at + 2], data[at + 3]);
    twins_read(&twins,
               is_message ? (ta_bytes){data + 3, length - 3} : (ta_bytes){input.bytes, input.size},
               is_limited);
    tai_buffer_free(&input);
    twins_close(&twins);
    return 0;
}
