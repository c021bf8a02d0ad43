#include "rpc/foreign.h"

#include "base/text.h"
#include "rpc/jsonrpc.h"

#include <inttypes.h>
#include <tellask/value.h>

#define NAMELESS "remote.error"

/* NULL if memory runs out. */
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

/* Text as it is, and anything else as JSON. */
static char *text_of(ta_ctx *cx, const ta_value *value)
{
    static const char hidden[] = "the peer sent an error that cannot be shown";
    if (value->kind == TA_STRING || value->kind == TA_BYTES)
        return repaired_copy(cx, value->as.bytes, value->count);
    struct buffer_sink json = {0};
    struct encoder *encoder =
        hub_encoder(cx, &(struct coding){.format = TA_JSON}, NULL, 4 * KIB, false);
    encoder->root = NULL;
    uint8_t *out = tai_buffer_sink_begin(&json, encoder);
    out = out ? tai_encode(encoder, out, ta_typeof(ta_value), value) : NULL;
    char *text = out ? repaired_copy(cx, json.sink.start, (size_t)(out - json.sink.start))
                     : repaired_copy(cx, hidden, strlen(hidden));
    tai_buffer_free(&json.buffer);
    return text;
}

/* The size of the dotted name that the text begins with; 0 if there is none. */
static size_t leading_name(const char *text)
{
    size_t size = strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.");
    return memchr(text, '.', size) ? size : 0;
}

/* Servers send a string, [code, string], or a map with a message. */
ta_error tai_foreign_plain_error(ta_ctx *cx, ta_value error)
{
    const ta_value *message = ta_find(&error, "message");
    if (error.kind == TA_LIST && error.count == 2)
        message = &error.as.items[1];
    if (!message || (message->kind != TA_STRING && message->kind != TA_BYTES))
        message = &error;
    char *text = text_of(cx, message);
    if (!text)
        return tai_out_of_memory;
    size_t size = leading_name(text);
    if (size == 0 || strncmp(text + size, ": ", 2) != 0)
        return (ta_error){TA_EFAILED, NAMELESS, text};
    text[size] = '\0';
    return (ta_error){tai_error_code(text, size), text, text + size + 2};
}

static int code_of(int64_t number)
{
    if (number == JSONRPC_NO_METHOD)
        return TA_ENOMETHOD;
    if (number == JSONRPC_INVALID_PARAMS)
        return TA_ETYPE;
    bool blames_us = number == JSONRPC_PARSE_ERROR || number == JSONRPC_INVALID_REQUEST;
    return blames_us ? TA_EPROTOCOL : TA_EFAILED;
}

/* Its number and its data would be lost, so they join its message. */
static ta_error nameless_error(ta_ctx *cx, int64_t number, const char *message,
                               const ta_value *data)
{
    const char *shown = data ? text_of(cx, data) : "";
    size_t size = shown ? strlen(message) + strlen(shown) + 64 : 0;
    char *text = shown ? arena_alloc(&cx->arena, size) : NULL;
    if (!text)
        return tai_out_of_memory;
    snprintf(text, size, "%s (code %" PRId64 ")%s%s", message, number, data ? ": " : "", shown);
    int code = code_of(number);
    return (ta_error){code, code == TA_EFAILED ? NAMELESS : ta_error_name(code), text};
}

ta_error tai_foreign_jsonrpc_error(ta_ctx *cx, ta_value error)
{
    const ta_value *number = ta_find(&error, "code");
    const ta_value *message = ta_find(&error, "message");
    if (!number || number->kind != TA_INT || !message)
        return tai_foreign_plain_error(cx, error);

    const ta_value *data = ta_find(&error, "data");
    const ta_value *name = ta_find(data, "name");
    const ta_value *detail = ta_find(data, "detail");
    bool is_named = name && name->kind == TA_STRING && name->count > 0 &&
                    strlen(name->as.string) == name->count && data->count == (detail ? 2 : 1);
    const char *text = text_of(cx, is_named && detail ? detail : message);
    if (!text)
        return tai_out_of_memory;
    if (is_named)
        return (ta_error){tai_error_code(name->as.string, name->count), name->as.string, text};
    return nameless_error(cx, number->as.integer, text, data && data->kind != TA_NIL ? data : NULL);
}

ta_error tai_foreign_unreadable_error(ta_ctx *cx)
{
    tai_error_prefix(&hub_of(cx)->error, "the peer's error");
    return hub_of(cx)->error.view;
}
