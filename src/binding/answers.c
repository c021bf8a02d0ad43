/*
 * A binding's answers and errors. The type of an answer comes from its promise, sink or topic, so
 * the binding cannot give a wrong one.
 */
#include "actor/future/cross_loop_reply.h"
#include "actor/stream/sink.h"
#include "actor/stream/topic.h"
#include "binding/payload.h"
#include "loop/bridge.h"

#include <tellask/actor.h>

/* Only a promise's own loop knows its type, so a reply from another travels there as it is. */
TA_STRUCT(encoded_reply, (int, format), (ta_bytes, bytes), (ta_list(ta_ref(void)), handles));

static void on_reply(ta_ctx *cx, const struct loop_message *message)
{
    const encoded_reply *reply = (const encoded_reply *)(message + 1);
    ta_ffi_reply(cx, message->target, (ta_format)reply->format, reply->bytes.data,
                 reply->bytes.size, reply->handles.count ? &reply->handles.items->id : NULL);
}

static int reply_to_other_loop(ta_ctx *cx, ta_handle promise, const struct payload *payload)
{
    size_t count = payload_handle_count(payload);
    encoded_reply reply = {(int)payload->format,
                           {payload->data, payload->size},
                           {(const ta_ref(void) *)payload->handles, count ? count + 1 : 0}};
    struct loop_message head = {.handle = on_reply, .target = promise};
    if (tai_payload_check(cx, payload) == TA_OK &&
        tai_bridge_send_value(cx, head, ta_typeof(encoded_reply), &reply) > 0)
        return TA_OK;
    int status = cx->error.view.code;
    tai_cross_loop_fail(cx, promise, &cx->error.view);
    return status;
}

int ta_ffi_reply(ta_ctx *given, ta_handle promise, ta_format format, const void *data, size_t size,
                 const ta_handle *handles)
{
    ta_ctx *cx = loop_of(given);
    struct payload payload = {format, data, size, handles};
    if (!cx)
        return TA_EINVAL;
    if (handle_kind(promise) == HANDLE_PROMISE && !loop_owns(cx, promise)) {
        fail_with_options(given, OPTION_EXPANDS);
        return reply_to_other_loop(cx, promise, &payload);
    }
    struct promise *found = promise_find(cx, promise);
    if (!found)
        return ta_raw_reply(given, promise, ta_typeof(void), NULL);
    const ta_method *method = found->method;
    const void *value = NULL;
    if (found->flags & PROMISE_SINK)
        loop_fail(cx, TA_ETYPE, "a stream takes ta_ffi_push");
    else
        value = tai_payload_decode(cx, &payload, method->result, method->interface);
    if (value)
        return ta_raw_reply(given, promise, method->result, method->result->size ? value : NULL);
    tai_error_prefix(&cx->error, "%s.%s: the reply", method_owner(method), method->name);
    int status = fail_with_options(given, OPTION_EXPANDS);
    tai_promise_fail_anywhere(cx, promise, &cx->error.view);
    return status;
}

/* Returns NULL, with ta_last_error set, unless the handle names a sink or a topic of this loop. */
static const ta_type *item_type(ta_ctx *cx, ta_handle handle, const ta_interface **interface)
{
    const struct topic *topic = topic_find(cx, handle);
    const struct promise *promise = topic ? NULL : tai_sink_find(cx, handle);
    const ta_type *type = topic ? topic->type : promise ? promise->sink->type : NULL;
    *interface = promise ? promise->method->interface : NULL;
    if (!type || type->size > 0)
        return type;
    loop_fail(cx, TA_EINVAL, "the type %s is void, or of a schema that is not finished",
              type->name);
    return NULL;
}

int ta_ffi_push(ta_ctx *given, ta_handle sink, ta_format format, const void *data, size_t size,
                const ta_handle *handles)
{
    ta_ctx *cx = loop_of(given);
    if (!cx)
        return TA_EINVAL;
    const ta_interface *interface;
    const ta_type *type = item_type(cx, sink, &interface);
    if (!type)
        return fail_with_options(given, OPTION_EXPANDS);
    const void *value =
        tai_payload_decode(cx, &(struct payload){format, data, size, handles}, type, interface);
    if (value)
        return ta_raw_push(given, sink, type, value);
    const struct promise *promise = promise_find(cx, sink);
    if (promise)
        tai_error_prefix(&cx->error, "%s.%s: an item", method_owner(promise->method),
                         promise->method->name);
    int status = fail_with_options(given, OPTION_EXPANDS);
    if (promise)
        tai_promise_fail_anywhere(cx, sink, &cx->error.view);
    return status;
}

int ta_ffi_fail(ta_ctx *given, ta_handle promise, const char *name, const char *message)
{
    return given ? ta_raw_fail(given, promise, name, "%s", message ? message : "") : TA_EINVAL;
}

int ta_ffi_raise(ta_ctx *given, const char *name, const char *message)
{
    return given ? ta_raise(given, name, "%s", message ? message : "") : TA_EINVAL;
}

int ta_ffi_error_code(const ta_error *error)
{
    return error ? error->code : TA_OK;
}

const char *ta_ffi_error_name(const ta_error *error)
{
    return error ? error->name : ta_error_name(TA_OK);
}

const char *ta_ffi_error_message(const ta_error *error)
{
    return error ? error->message : "";
}
