/*
 * A binding's calls: listening, connecting and sending. A call that is refused here sends nothing,
 * and uses up its options like any other.
 */
#include "binding/payload.h"

#include <tellask/net.h>
#include <tellask/value.h>

int ta_ffi_listen(ta_ctx *cx, const char *url, ta_handle actor, const char *token)
{
    cx = loop_of(cx);
    if (!cx)
        return TA_EINVAL;
    if (!url)
        return loop_fail(cx, TA_EINVAL, "ta_ffi_listen: `url` is NULL");
    return ta_raw_listen(cx, url, actor, &(ta_listen_options){.token = token});
}

ta_handle ta_ffi_connect(ta_ctx *cx, const ta_type *reference, const char *urls, const char *token)
{
    cx = loop_of(cx);
    if (!cx)
        return 0;
    if (!reference)
        reference = ta_typeof(ta_ref(void));
    if (!urls)
        loop_fail(cx, TA_EINVAL, "ta_ffi_connect: `urls` is NULL");
    else if (reference->kind != TA_KIND_REF)
        loop_fail(cx, TA_EINVAL, "ta_ffi_connect: `reference` must be a type from ta_schema_ref");
    else if (reference->size == 0)
        loop_fail(cx, TA_EINVAL, "ta_ffi_connect: `reference` is of a schema that is not finished");
    else
        return ta_raw_connect(cx, reference, urls, &(ta_connect_options){.token = token});
    return 0;
}

static int check_kind(ta_ctx *cx, unsigned kind, const ta_handle *answer)
{
    if (kind > TA_METHOD_STREAM)
        return loop_fail(cx, TA_EINVAL, "`kind` must be 0 (tell), 1 (ask) or 2 (stream), not %d",
                         (int)kind);
    if (kind != TA_METHOD_TELL && !answer)
        return loop_fail(cx, TA_EINVAL, "`answer` is NULL, but only a tell has none");
    return TA_OK;
}

/* Returns NULL, with ta_last_error set, on failure. */
static const void *read_arguments(ta_ctx *cx, const ta_method *method,
                                  const struct payload *payload, const ta_handle *answer)
{
    if (!method) {
        loop_fail(cx, TA_EINVAL, "ta_ffi_call: `method` is NULL");
        return NULL;
    }
    const void *arguments = NULL;
    if (!method->arguments)
        loop_fail(cx, TA_EINVAL, "its schema is not finished");
    else if (check_kind(cx, method->kind, answer) == TA_OK)
        arguments = tai_payload_decode(cx, payload, method->arguments, method->interface);
    if (!arguments)
        tai_error_prefix(&cx->error, "%s.%s", method->interface->name, method->name);
    return arguments;
}

/* A stream is 0 if there was no memory for it. */
static int hand_back(const ta_ctx *cx, ta_handle handle, ta_handle *answer)
{
    if (answer)
        *answer = handle;
    return handle ? TA_OK : cx->error.view.code;
}

int ta_ffi_call(ta_ctx *given, ta_handle to, const ta_method *method, ta_format format,
                const void *data, size_t size, const ta_handle *handles, ta_handle *answer)
{
    ta_ctx *cx = loop_of(given);
    if (answer)
        *answer = 0;
    if (!cx)
        return TA_EINVAL;
    const void *arguments =
        read_arguments(cx, method, &(struct payload){format, data, size, handles}, answer);
    if (!arguments)
        return fail_with_options(given, CALL_OPTIONS);
    if (method->kind == TA_METHOD_TELL)
        return ta_raw_tell(given, to, method, arguments);
    if (method->kind == TA_METHOD_ASK)
        return hand_back(cx, ta_raw_ask(given, to, method, arguments), answer);
    return hand_back(cx, ta_raw_stream(given, to, method, arguments), answer);
}

int ta_ffi_call_by_name(ta_ctx *given, ta_handle to, ta_method_kind kind, const char *method,
                        ta_format format, const void *data, size_t size, ta_handle *answer)
{
    ta_ctx *cx = loop_of(given);
    if (answer)
        *answer = 0;
    if (!cx)
        return TA_EINVAL;
    struct payload payload = {format, data, size, NULL};
    const ta_value *arguments = check_kind(cx, kind, answer) == TA_OK
                                    ? tai_payload_decode(cx, &payload, ta_typeof(ta_value), NULL)
                                    : NULL;
    if (!arguments) {
        tai_error_prefix(&cx->error, "ta_ffi_call_by_name");
        return fail_with_options(given, CALL_OPTIONS);
    }
    if (kind == TA_METHOD_TELL)
        return ta_raw_tell_by_name(given, to, method, *arguments);
    if (kind == TA_METHOD_ASK)
        return hand_back(cx, ta_raw_ask_by_name(given, to, method, *arguments), answer);
    return hand_back(cx, ta_raw_stream_by_name(given, to, method, *arguments), answer);
}
