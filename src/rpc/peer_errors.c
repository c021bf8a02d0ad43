#include "rpc/peer_errors.h"

#include "base/text.h"

#include <tellask/value.h>

/* Returns NULL if memory runs out. */
static char *repaired_copy(ta_ctx *cx, const void *bytes, size_t size)
{
    char *text = arena_alloc(&cx->arena, size + 1);
    if (!text)
        return NULL;
    memcpy(text, bytes, size);
    text[size] = '\0';
    tai_text_repair(text, size);
    return text;
}

char *tai_peer_error_text(ta_ctx *cx, const ta_value *value)
{
    static const char hidden[] = "the peer sent an error that cannot be shown";
    if (value->kind == TA_STRING || value->kind == TA_BYTES)
        return repaired_copy(cx, value->as.bytes, value->count);
    struct buffer_sink json = {0};
    struct encoder *encoder =
        rpc_encoder(cx, &(struct coding){.format = TA_JSON}, NULL, 4 * KIB, false);
    encoder->root = NULL;
    uint8_t *out = tai_buffer_sink_begin(&json, encoder);
    out = out ? tai_encode(encoder, out, ta_typeof(ta_value), value) : NULL;
    char *text = out ? repaired_copy(cx, json.sink.start, (size_t)(out - json.sink.start))
                     : repaired_copy(cx, hidden, strlen(hidden));
    tai_buffer_free(&json.buffer);
    return text;
}

/* Returns the size of the dotted name at the start of the text, or 0 if there is none. */
static size_t leading_name(const char *text)
{
    size_t size = strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.");
    return memchr(text, '.', size) ? size : 0;
}

/* Servers send a string, [code, string], or a map with a message. */
ta_error tai_peer_error_plain(ta_ctx *cx, ta_value error)
{
    const ta_value *message = ta_find(&error, "message");
    if (error.kind == TA_LIST && error.count == 2)
        message = &error.as.items[1];
    if (!message || (message->kind != TA_STRING && message->kind != TA_BYTES))
        message = &error;
    char *text = tai_peer_error_text(cx, message);
    if (!text)
        return tai_out_of_memory;
    size_t size = leading_name(text);
    if (size == 0 || strncmp(text + size, ": ", 2) != 0)
        return (ta_error){TA_EFAILED, NAMELESS_ERROR, text};
    text[size] = '\0';
    return (ta_error){tai_error_code(text, size), text, text + size + 2};
}

ta_error tai_peer_error_unreadable(ta_ctx *cx)
{
    tai_error_prefix(&rpc_loop(cx)->error, "the peer's error");
    return rpc_loop(cx)->error.view;
}
