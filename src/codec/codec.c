/*
 * The public codec: an encoder and a decoder with memory of their own.
 */
#include "codec/decoder.h"
#include "codec/encoder.h"

#include <tellask/codec.h>
#include <tellask/heap.h>

struct ta_codec {
    ta_format format;
    struct encoder encoder;
    struct decoder decoder;
    struct buffer_sink output;
    struct arena arena;
    struct error error;
};

static size_t or_unlimited(size_t limit)
{
    return limit ? limit : SIZE_MAX;
}

ta_codec *ta_codec_open_sized(const ta_codec_options *given, size_t options_size)
{
    ta_codec_options options;
    options_copy(&options, sizeof options, given, options_size);
    if (options.format != TA_MSGPACK && options.format != TA_JSON)
        return NULL;
    ta_codec *codec = tai_alloc_zeroed(sizeof *codec);
    if (!codec)
        return NULL;

    codec->format = options.format;
    codec->error.view = (ta_error){TA_OK, ta_error_name(TA_OK), ""};
    codec->encoder.max_bytes = or_unlimited(options.max_message_bytes);
    codec->decoder.max_decoded = or_unlimited(options.max_decoded_bytes);
    codec->decoder.arena = &codec->arena;
    walk_init(&codec->encoder.walk, or_unlimited(options.max_depth), &codec->error);
    walk_init(&codec->decoder.walk, or_unlimited(options.max_depth), &codec->error);
    return codec;
}

void ta_codec_close(ta_codec *codec)
{
    if (!codec)
        return;
    tai_buffer_free(&codec->output.buffer);
    tai_arena_free(&codec->arena);
    ta_free(codec);
}

int ta_raw_encode(ta_codec *codec, const ta_type *type, const void *value, ta_bytes *encoded)
{
    *encoded = (ta_bytes){"", 0};
    encode_fn *encode = codec->format == TA_JSON ? tai_json_encode : tai_msgpack_encode;
    uint8_t *out = tai_buffer_sink_begin(&codec->output, &codec->encoder);
    if (out)
        out = encode(&codec->encoder, out, type, value);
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
    decode_fn *read = codec->format == TA_JSON ? tai_json_decode : tai_msgpack_decode;
    return read(&codec->decoder, encoded.size > 0 ? encoded.data : "", encoded.size, type, value);
}

int ta_raw_decode(ta_codec *codec, const ta_type *type, ta_bytes encoded, void *value)
{
    if (!value)
        return tai_error_set(&codec->error, TA_EINVAL, "ta_decode needs a place for the value");

    /* The input may be part of the last result, so that one outlives this decoding. */
    struct hold previous = tai_arena_hold(&codec->arena, 0);
    arena_sweep(&codec->arena);
    int status = decode(codec, type, encoded, value);
    tai_hold_release(&previous);
    if (status != TA_OK)
        memset(value, 0, type->size);
    return status;
}

const ta_error *ta_codec_error(const ta_codec *codec)
{
    return &codec->error.view;
}
