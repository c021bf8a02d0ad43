/*
 * What the fuzz targets share.
 */
#ifndef TESTS_FUZZ_H
#define TESTS_FUZZ_H

#include "shop.h"
#include "zoo.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t length);

static inline void require(bool holds)
{
    if (!holds)
        abort();
}

/* JSON has no path through a key that comes twice, so it refuses to write one that needs it. */
static inline bool needs_msgpack(const ta_codec *codec)
{
    return strstr(ta_codec_error(codec)->message, "would come twice");
}

/* What was written must decode; and a kept copy of that must encode the same. */
static inline void check_written(ta_format format, const ta_type *type, ta_bytes once, void *value)
{
    ta_codec *codec = ta_codec_open(&(ta_codec_options){.format = format});
    ta_bytes twice;
    require(ta_raw_decode(codec, type, once, value) == TA_OK);
    void *kept = ta_raw_keep(NULL, type, value);
    require(ta_raw_encode(codec, type, kept, &twice) == TA_OK);
    require(ta_raw_equal(type, value, kept));
    require(once.size == twice.size && memcmp(once.data, twice.data, once.size) == 0);
    ta_drop(NULL, kept);
    ta_codec_close(codec);
}

/* What decodes must encode. */
static inline void check_round_trip(ta_format format, const ta_type *type, ta_bytes input)
{
    ta_codec *codec = ta_codec_open(&(ta_codec_options){.format = format});
    void *value = malloc(type->size);
    ta_bytes once;
    if (ta_raw_decode(codec, type, input, value) != TA_OK)
        require(*ta_codec_error(codec)->message);
    else if (ta_raw_encode(codec, type, value, &once) == TA_OK)
        check_written(format, type, once, value);
    else
        require(format == TA_JSON && needs_msgpack(codec));
    free(value);
    ta_codec_close(codec);
}

/* Values that are fed in pieces are those that come of feeding them at once. */
static inline size_t count_fed(ta_format format, ta_bytes input, size_t step)
{
    ta_codec *codec = ta_codec_open(&(ta_codec_options){.format = format, .filter.deny = "a.*"});
    size_t count = 0;
    for (int status = TA_OK; status == TA_OK || status == TA_LATER; count += status == TA_OK) {
        ta_bytes piece = {input.data, input.size < step ? input.size : step};
        if (status == TA_LATER) {
            require(ta_feed(codec, piece) == TA_OK);
            input = (ta_bytes){(const char *)input.data + piece.size, input.size - piece.size};
        }
        ta_value value;
        status = ta_decode_next(codec, ta_value, &value);
    }
    ta_codec_close(codec);
    return count;
}

static inline void check_format(ta_format format, ta_bytes input)
{
    check_round_trip(format, ta_typeof(ta_value), input);
    check_round_trip(format, ta_typeof(order), input);
    check_round_trip(format, ta_typeof(scalars), input);
    check_round_trip(format, ta_typeof(park), input);
    check_round_trip(format, ta_typeof(ta_pointer(node)), input);
    require(count_fed(format, input, 3) == count_fed(format, input, SIZE_MAX));
}

#endif
