/*
 * Calls by name. To a local actor they go through the codec, so that arguments are checked and
 * results shaped exactly as they would be for a peer.
 */
#include "actor/future.h"
#include "actor/memory.h"
#include "actor/send.h"
#include "base/text.h"
#include "rpc/dispatch.h"
#include "value/describe.h"
#include "value/type.h"

#include <tellask/value.h>

/* Makes a value of one type into another, in the arena. A failure sets ta_last_error. */
static int convert(ta_ctx *cx, const ta_type *from_type, const void *from, const ta_type *to_type,
                   void *to)
{
    struct hub *hub = cx->hub;
    struct buffer_sink sink = {0};
    struct coding coding = {TA_MSGPACK, false, &hub->local_filter};
    struct encoder *encoder = hub_encoder(cx, &coding, NULL, cx->options.limits.max_message_bytes,
                                          to_type->flags & TA_FLAG_ARGUMENTS);
    uint8_t *out = tai_buffer_sink_begin(&sink, encoder);
    out = out ? hub_encode(encoder, out, from_type, from) : NULL;
    int status = out ? TA_OK : cx->error.view.code;
    struct body body = {.bytes = {sink.sink.start, out ? (size_t)(out - sink.sink.start) : 0}};
    if (out && hub_decode(hub, &coding, &body, to_type, to) != TA_OK)
        status = tai_loop_adopt_error(cx, &hub->error.view);
    tai_buffer_free(&sink.buffer);
    return status;
}

static void fail(void *owner, uint64_t token, const ta_error *error)
{
    tai_future_fail_handle(owner, token, error);
}

static int reply(void *owner, uint64_t token, const ta_method *method, const void *value)
{
    ta_ctx *cx = owner;
    struct future *future = future_pending(cx, token);
    if (!future)
        return loop_fail(cx, TA_ECANCELED, "the caller no longer waits for an answer");
    ta_value result;
    if (convert(cx, method->result, value, future->type, &result) == TA_OK)
        return tai_future_resolve(cx, future, &result);
    int status =
        tai_error_prefix(&cx->error, "%s.%s: result", method->interface->name, method->name);
    tai_future_fail(cx, future, &cx->error.view);
    return status;
}

static ta_handle converter(ta_ctx *cx)
{
    struct caller *caller = cx->hub->converter ? NULL : slots_take(&cx->callers);
    if (caller) {
        *caller = (struct caller){caller->slot, reply, fail, cx, NULL, true};
        cx->hub->converter = caller->slot.handle;
    }
    return cx->hub->converter;
}

static int describe(ta_ctx *cx, const ta_interface *interface, ta_handle handle)
{
    struct future *future = future_pending(cx, handle);
    ta_value description;
    if (!tai_describe(interface, &cx->arena, &description))
        return tai_error_no_memory(&cx->error);
    return future ? tai_future_resolve(cx, future, &description) : TA_OK;
}

static bool learn_types(struct hub *hub, const ta_interface *interface)
{
    if (hub->local_interface != interface)
        hub->local_interface =
            tai_filter_reach_interface(&hub->local_filter, interface) ? interface : NULL;
    return hub->local_interface != NULL;
}

static int send_locally(ta_ctx *cx, struct actor *actor, const struct request *request)
{
    const ta_interface *interface = actor->behavior->interface;
    const ta_method *method = tai_interface_method(interface, request->name, request->name_size);
    if (!method && tai_is_describe((struct span){request->name, request->name_size}))
        return describe(cx, interface, request->future);
    if (!method)
        return tai_no_such_method(&cx->error, interface, request->name, request->name_size);
    int status = tai_send_check(cx, actor);
    if (status != TA_OK)
        return status;

    struct origin origin = {converter(cx), request->future};
    void *arguments = arena_alloc(&cx->arena, method->arguments->size);
    if (!origin.caller || !arguments || !learn_types(cx->hub, interface))
        return tai_error_no_memory(&cx->error);
    if (convert(cx, request->type, request->arguments, method->arguments, arguments) != TA_OK)
        return tai_error_prefix(&cx->error, "%s.%s", interface->name, method->name);
    return tai_actor_post(cx, actor, method, origin, arguments);
}

static int send(ta_ctx *cx, ta_handle to, const char *name, ta_value arguments, ta_handle future,
                uint32_t timeout_ms)
{
    const struct reference *reference = tai_reference_claim(cx, to);
    if (!reference)
        return TA_ESTALE;
    if (cx->turn.starved)
        return tai_loop_starved(cx);
    size_t size = name ? strlen(name) : 0;
    if (size == 0 || size > MAX_NAME_BYTES || tai_utf8_valid_prefix(name, size) < size)
        return loop_fail(cx, TA_EINVAL, "a method's name has 1 to %d bytes of UTF-8",
                         MAX_NAME_BYTES);
    if (arguments.kind == TA_NIL)
        arguments = ta_array(NULL, 0);
    if (arguments.kind != TA_LIST && arguments.kind != TA_DICT)
        return loop_fail(cx, TA_EINVAL, "the arguments of %s must be a list, a dictionary or nil",
                         tai_quote(name, size).text);

    struct request request = {NULL,       name,   size,      ta_typeof(ta_value),
                              &arguments, future, timeout_ms};
    if (reference->actor)
        return send_locally(cx, reference->actor, &request);
    return reference->proxy->send(reference->proxy, &request);
}

int ta_raw_tell_by_name(ta_ctx *cx, ta_handle to, const char *method, ta_value arguments)
{
    cx->turn.timeout_ms = 0;
    turn_begin_sending(&cx->turn);
    return turn_end_sending(&cx->turn, send(cx, to, method, arguments, 0, 0));
}

ta_handle ta_raw_ask_by_name(ta_ctx *cx, ta_handle to, const char *method, ta_value arguments)
{
    uint32_t timeout_ms = cx->turn.timeout_ms;
    struct future *future = future_new(cx, ta_typeof(ta_value));
    if (!future)
        return FUTURE_OF_NO_MEMORY;
    ta_handle handle = future->slot.handle;
    turn_begin_sending(&cx->turn);
    if (turn_end_sending(&cx->turn, send(cx, to, method, arguments, handle, timeout_ms)) != TA_OK)
        tai_future_fail_handle(cx, handle, &cx->error.view);
    return handle;
}
