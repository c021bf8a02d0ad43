/*
 * The public codec: an encoder and a decoder with memory of their own.
 */
#ifndef CODEC_CODEC_H
#define CODEC_CODEC_H

#include "codec/decoder.h"
#include "codec/encoder.h"
#include "codec/json/scan.h"

/* Input that arrives in pieces. */
struct feed_buffer {
    struct buffer bytes;
    size_t used;
    struct position position; /* of the first unconsumed byte */
    struct scan msgpack;
    struct json_scan json;
    bool ended;
    bool skips_line;
    bool is_lost; /* the start of the next value cannot be found */
    bool counts_from_value;
};

struct ta_codec {
    struct encoder encoder;
    struct decoder decoder;
    struct filter filter;
    struct error bad_filter; /* its code is TA_OK if the filter is good */
    const ta_type *last_type;
    struct buffer_sink output;
    struct arena arena;
    struct feed_buffer feed;
    struct error error;
};

/* Like ta_decode, but positions in errors count from `origin`. */
int tai_codec_decode(ta_codec *codec, const ta_type *type, ta_bytes encoded, void *value,
                     struct position origin);

#endif
