/*
 * ta_codec: opening, closing, and encoding or decoding one value.
 */
#include "codec/codec.h"

#include <tellask/heap.h>

static size_t or_unlimited(size_t limit)
{
    return limit ? limit : SIZE_MAX;
}

ta_codec *ta_codec_open(const ta_codec_options *given)
{
    ta_codec_options options = given ? *given : (ta_codec_options){0};
    if (options.format != TA_MSGPACK && options.format != TA_JSON)
        return NULL;
    ta_codec *codec = tai_alloc_zeroed(sizeof *codec);
    if (!codec)
        return NULL;

    codec->encoder.format = options.format;
    codec->encoder.expands = options.expand_refs;
    codec->decoder.format = options.format;
    codec->decoder.filter = &codec->filter;
    codec->decoder.top_stays = true;
    codec->feed.msgpack = SCAN_START;
    codec->error.view = (ta_error){TA_OK, ta_error_name(TA_OK), ""};
    codec->encoder.max_bytes = or_unlimited(options.max_message_bytes);
    codec->decoder.max_decoded = or_unlimited(options.max_decoded_bytes);
    codec->decoder.arena = &codec->arena;
    walk_init(&codec->encoder.walk, or_unlimited(options.max_depth), &codec->error);
    walk_init(&codec->decoder.walk, or_unlimited(options.max_depth), &codec->error);
    if (tai_filter_open(&codec->filter, &options.filter, &codec->bad_filter) != TA_ENOMEM)
        return codec;
    ta_codec_close(codec);
    return NULL;
}

void ta_codec_close(ta_codec *codec)
{
    if (!codec)
        return;
    tai_buffer_free(&codec->output.buffer);
    tai_buffer_free(&codec->feed.bytes);
    tai_arena_free(&codec->arena);
    tai_encoder_free(&codec->encoder);
    tai_decoder_free(&codec->decoder);
    tai_filter_close(&codec->filter);
    ta_free(codec);
}

int ta_raw_encode(ta_codec *codec, const ta_type *type, const void *value, ta_bytes *encoded)
{
    *encoded = (ta_bytes){"", 0};
    uint8_t *out = tai_buffer_sink_begin(&codec->output, &codec->encoder);
    if (out)
        out = tai_encode(&codec->encoder, out, type, value);
    if (!out)
        return codec->error.view.code;
    *out = '\0';
    *encoded = (ta_bytes){codec->output.sink.start, (size_t)(out - codec->output.sink.start)};
    return TA_OK;
}

static int decode(ta_codec *codec, const ta_type *type, ta_bytes encoded, void *value)
{
    if (encoded.size > codec->encoder.max_bytes) {
        tai_encoder_too_large(&codec->encoder);
        return TA_ELIMIT;
    }
    if (codec->bad_filter.view.code != TA_OK)
        return tai_error_set(&codec->error, TA_EINVAL, "%s", codec->bad_filter.view.message);
    if (type != codec->last_type)
        codec->decoder.unreached = codec->last_type = type;
    return tai_decode(&codec->decoder, encoded.size > 0 ? encoded.data : "", encoded.size, type,
                      value);
}

int tai_codec_decode(ta_codec *codec, const ta_type *type, ta_bytes encoded, void *value,
                     struct position origin)
{
    codec->decoder.origin = origin;
    if (!value)
        return tai_error_set(&codec->error, TA_EINVAL, "ta_decode needs a place for the value");

    /* The input may point into the previous result, so that is held during decoding. */
    struct hold previous = tai_arena_hold(&codec->arena, 0);
    arena_sweep(&codec->arena);
    int status = decode(codec, type, encoded, value);
    tai_hold_release(&previous);
    if (status != TA_OK)
        memset(value, 0, type->size);
    return status;
}

int ta_raw_decode(ta_codec *codec, const ta_type *type, ta_bytes encoded, void *value)
{
    return tai_codec_decode(codec, type, encoded, value, (struct position){0});
}

const ta_error *ta_codec_error(const ta_codec *codec)
{
    return &codec->error.view;
}
