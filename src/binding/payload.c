#include "binding/payload.h"

#include "rpc/state.h"

struct payload tai_payload_empty(ta_format format)
{
    static const ta_handle none[1];
    return (struct payload){format, "", 0, none};
}

int tai_payload_check(ta_ctx *cx, const struct payload *payload)
{
    size_t limit = cx->options.limits.max_decoded_bytes;
    if ((unsigned)payload->format > TA_JSON)
        return loop_fail(cx, TA_EINVAL, "`format` must be 0 (MessagePack) or 1 (JSON), not %d",
                         (int)payload->format);
    if (!payload->data && payload->size > 0)
        return loop_fail(cx, TA_EINVAL, "`data` is NULL, but `size` is %zu", payload->size);
    if (payload->size > limit)
        return loop_fail(cx, TA_ELIMIT, "the payload is over %s (limit max_decoded_bytes)",
                         tai_size_phrase(limit).text);
    return TA_OK;
}

/* Decoding. */

struct handle_reader {
    struct handle_codec handle_codec;
    const ta_handle *handles;
    size_t count;
};

static bool get(struct handle_codec *handle_codec, const ta_type *type, uint32_t number,
                ta_handle *handle, struct error *error)
{
    const struct handle_reader *reader =
        container_of(handle_codec, struct handle_reader, handle_codec);
    if (number >= reader->count)
        return !tai_error_set(error, TA_EINVAL, "there is no handles[%u]; the payload has %zu",
                              number, reader->count);
    *handle = reader->handles[number];
    enum handle_kind kind = handle_kind(*handle);
    bool is_stream = type->kind == TA_KIND_STREAM;
    return (is_stream ? kind == HANDLE_STREAM : kind == HANDLE_REFERENCE || kind == HANDLE_NAME) ||
           !tai_error_set(error, TA_ETYPE, "handles[%u] is not a %s", number,
                          is_stream ? "stream" : "reference");
}

static bool fill(struct handle_codec *handle_codec, const ta_type *type, struct sequence items,
                 ta_handle *handle, struct error *error)
{
    (void)handle_codec;
    (void)type;
    (void)items;
    *handle = 0;
    return !tai_error_set(error, TA_ETYPE,
                          "expected {\"$stream\": n} for one from ta_raw_stream_open, got a list");
}

/* The loop's decoder reads past the end of its input, so it needs a padded copy. */
static struct span padded_copy(ta_ctx *cx, const struct payload *payload)
{
    struct span input = payload->data && payload->size > 0
                            ? (struct span){payload->data, payload->size}
                            : span_of(payload->format == TA_JSON ? "null" : "\xc0");
    char *copy = arena_alloc(&cx->arena, size_add(input.size, DECODER_OVERREAD));
    if (copy) {
        memcpy(copy, input.bytes, input.size);
        memset(copy + input.size, 0, DECODER_OVERREAD);
    }
    return (struct span){copy, input.size};
}

void *tai_payload_decode(ta_ctx *cx, const struct payload *payload, const ta_type *type,
                         const ta_interface *interface)
{
    if (tai_payload_check(cx, payload) != TA_OK)
        return NULL;
    struct span input = padded_copy(cx, payload);
    void *value = input.bytes ? arena_alloc(&cx->arena, size_max(type->size, 1)) : NULL;
    if (!value) {
        tai_error_no_memory(&cx->error);
        return NULL;
    }
    struct rpc_loop *rpc = rpc_loop(cx);
    struct filter filter = {0};
    struct coding coding = {payload->format, false, &filter};
    struct decoder *decoder = rpc_decoder(rpc, &coding, cx->options.limits.max_decoded_bytes,
                                          type->flags & TA_FLAG_ARGUMENTS);
    struct handle_reader reader = {
        {.get = get, .fill = fill}, payload->handles, payload_handle_count(payload)};
    struct handle_codec *usual = decoder->handle_codec;
    ta_type both = {.kind = TA_KIND_REF, .item = type, .interface = interface};
    decoder->handle_codec = &reader.handle_codec;
    decoder->unreached = &both;
    decoder->root = NULL;
    int status = tai_decode(decoder, input.bytes, input.size, type, value);
    decoder->handle_codec = usual;
    decoder->unreached = NULL;
    decoder->filter = &rpc->local_filter;
    tai_filter_close(&filter);
    if (status != TA_OK)
        loop_fail(cx, status, "%s", rpc->error.view.message);
    return status == TA_OK ? value : NULL;
}

/* Encoding. */

struct handle_writer {
    struct handle_codec handle_codec;
    struct buffer handles;
};

/* A handle that is met twice is listed twice, so that the work stays linear. */
static bool put(struct handle_codec *handle_codec, const ta_type *type, ta_handle handle,
                uint32_t *number, struct error *error)
{
    (void)type;
    struct buffer *handles =
        &container_of(handle_codec, struct handle_writer, handle_codec)->handles;
    *number = (uint32_t)buffer_count(handles, ta_handle);
    return tai_buffer_append(handles, &handle, sizeof handle) || !tai_error_no_memory(error);
}

static int copy_to_arena(ta_ctx *cx, struct span bytes, const struct buffer *handles,
                         struct payload *payload)
{
    size_t list_size = handles->size + sizeof(ta_handle);
    ta_handle *list = arena_alloc(&cx->arena, size_add(list_size + 1, bytes.size));
    if (!list)
        return tai_error_no_memory(&cx->error);
    if (handles->size > 0)
        memcpy(list, handles->bytes, handles->size);
    list[buffer_count(handles, ta_handle)] = 0;
    char *data = memcpy((char *)list + list_size, bytes.bytes, bytes.size);
    data[bytes.size] = '\0';
    *payload = (struct payload){payload->format, data, bytes.size, list};
    return TA_OK;
}

int tai_payload_encode(ta_ctx *cx, const ta_type *type, const void *value, struct payload *payload)
{
    struct buffer_sink sink = {0};
    struct handle_writer writer = {.handle_codec.put = put};
    struct encoder *encoder = rpc_encoder(cx, &(struct coding){.format = payload->format}, NULL,
                                          SIZE_MAX, type->flags & TA_FLAG_ARGUMENTS);
    encoder->handle_codec = &writer.handle_codec;
    encoder->root = NULL;
    uint8_t *out = tai_buffer_sink_begin(&sink, encoder);
    out = out ? tai_encode(encoder, out, type, value) : NULL;
    encoder->handle_codec = NULL;
    encoder->sink = NULL;
    int status = cx->error.view.code;
    if (out) {
        struct span bytes = {sink.sink.start, (size_t)(out - sink.sink.start)};
        status = copy_to_arena(cx, bytes, &writer.handles, payload);
    }
    tai_buffer_free(&writer.handles);
    tai_buffer_free(&sink.buffer);
    return status;
}
