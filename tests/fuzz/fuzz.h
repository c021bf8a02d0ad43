/*
 * What the fuzz targets share.
 */
#ifndef TESTS_FUZZ_H
#define TESTS_FUZZ_H

#include "shop.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t length);

static inline void require(bool holds)
{
    if (!holds)
        abort();
}

/* What decodes must encode; and a kept copy of that, decoded again, must encode the same. */
static inline void check_round_trip(ta_format format, const ta_type *type, ta_bytes input)
{
    ta_codec *first = ta_codec_open(&(ta_codec_options){.format = format});
    ta_codec *second = ta_codec_open(&(ta_codec_options){.format = format});
    void *value = malloc(type->size);
    ta_bytes once;
    ta_bytes twice;
    if (ta_raw_decode(first, type, input, value) == TA_OK) {
        require(ta_raw_encode(first, type, value, &once) == TA_OK);
        require(ta_raw_decode(second, type, once, value) == TA_OK);
        void *kept = ta_raw_keep(NULL, type, value);
        require(ta_raw_encode(second, type, kept, &twice) == TA_OK);
        require(once.size == twice.size && memcmp(once.data, twice.data, once.size) == 0);
        ta_drop(NULL, kept);
    } else {
        require(*ta_codec_error(first)->message);
    }
    free(value);
    ta_codec_close(first);
    ta_codec_close(second);
}

static inline void check_format(ta_format format, ta_bytes input)
{
    check_round_trip(format, ta_typeof(ta_value), input);
    check_round_trip(format, ta_typeof(order), input);
    check_round_trip(format, ta_typeof(scalars), input);
}

#endif
