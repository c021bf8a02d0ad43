#include "rpc/jsonrpc/errors.h"

#include "rpc/jsonrpc/state.h"
#include "rpc/peer_errors.h"

#include <inttypes.h>
#include <tellask/value.h>

static int code_of(int64_t number)
{
    if (number == JSONRPC_NO_METHOD)
        return TA_ENOMETHOD;
    if (number == JSONRPC_INVALID_PARAMS)
        return TA_ETYPE;
    bool is_our_fault = number == JSONRPC_PARSE_ERROR || number == JSONRPC_INVALID_REQUEST;
    return is_our_fault ? TA_EPROTOCOL : TA_EFAILED;
}

/* An error without a name has no place for its code and data, so they are added to its message. */
static ta_error nameless_error(ta_ctx *cx, int64_t number, const char *message,
                               const ta_value *data)
{
    const char *shown = data ? tai_peer_error_text(cx, data) : "";
    size_t size = shown ? strlen(message) + strlen(shown) + 64 : 0;
    char *text = shown ? arena_alloc(&cx->arena, size) : NULL;
    if (!text)
        return tai_out_of_memory;
    snprintf(text, size, "%s (code %" PRId64 ")%s%s", message, number, data ? ": " : "", shown);
    int code = code_of(number);
    return (ta_error){code, code == TA_EFAILED ? NAMELESS_ERROR : ta_error_name(code), text};
}

ta_error tai_jsonrpc_read_error(ta_ctx *cx, ta_value error)
{
    const ta_value *number = ta_find(&error, "code");
    const ta_value *message = ta_find(&error, "message");
    if (!number || number->kind != TA_INT || !message)
        return tai_peer_error_plain(cx, error);

    const ta_value *data = ta_find(&error, "data");
    const ta_value *name = ta_find(data, "name");
    const ta_value *detail = ta_find(data, "detail");
    bool is_named = name && name->kind == TA_STRING && name->count > 0 &&
                    strlen(name->as.string) == name->count && data->count == (detail ? 2 : 1);
    const char *text = tai_peer_error_text(cx, is_named && detail ? detail : message);
    if (!text)
        return tai_out_of_memory;
    if (is_named)
        return (ta_error){tai_error_code(name->as.string, name->count), name->as.string, text};
    return nameless_error(cx, number->as.integer, text, data && data->kind != TA_NIL ? data : NULL);
}
