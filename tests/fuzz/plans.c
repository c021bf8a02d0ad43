/*
 * Plans against the general code, and for JSON against the tree's way too. Two bytes choose a type.
 * The third gives the format, and says what the rest is: the message itself, or edits of four bytes
 * each to a generated value's message.
 */
#include "fuzz.h"

#include "codec/json_twins.h"
#include "codec/rewrite.h"

enum { IS_MESSAGE = 1, IS_LIMITED = 2, IS_REWRITTEN = 4, IN_JSON = 128 };

static struct twins twins;

/* After this the shapes are known, and the plans are in the cache. */
static struct buffer make_input(unsigned choices)
{
    struct generator *g = &twins.generator;
    ta_bytes good = twins_write_input(&twins, make_top_value(g, twins.type));
    require(good.data || (choices & IN_JSON));
    good = good.data ? good : (ta_bytes){"null", 4};
    twins_read(&twins, good, false);
    if ((choices & IN_JSON) && (choices & IS_REWRITTEN))
        return rewrite(g, good, make_style(g));
    struct buffer input = {0};
    require(tai_buffer_append(&input, good.data, good.size));
    return input;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t length)
{
    if (length < 3)
        return 0;
    unsigned choices = data[2];
    twins_open(&twins, load_le16(data), choices & IN_JSON ? TA_JSON : TA_MSGPACK);
    twins.generator.seed += choices / 4;

    struct buffer input = make_input(choices);
    for (size_t at = 3; !(choices & IS_MESSAGE) && at + 4 <= length && input.size > 0; at += 4)
        mutate(&input, load_le16(data + at) % input.size, data[at + 2], data[at + 3]);
    ta_bytes message = choices & IS_MESSAGE ? (ta_bytes){data + 3, length - 3}
                                            : (ta_bytes){input.bytes, input.size};
    (choices & IN_JSON ? twins_read_json : twins_read)(&twins, message, choices & IS_LIMITED);
    tai_buffer_free(&input);
    twins_close(&twins);
    return 0;
}
