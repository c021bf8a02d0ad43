/*
 * Calls by name. A call to a local actor goes through the codec too, so its arguments are checked
 * and its result is converted exactly as for a peer.
 */
#include "actor/deliver.h"
#include "actor/stubs.h"
#include "base/text.h"
#include "rpc/dialect.h"
#include "rpc/state.h"
#include "value/describe.h"
#include "value/type.h"

#include <tellask/value.h>

/* Converts a value to another type, in the arena. A failure sets ta_last_error. */
static int convert(ta_ctx *cx, const ta_type *from_type, const void *from, const ta_type *to_type,
                   void *to)
{
    _Static_assert((int)ENCODER_SLACK >= (int)DECODER_OVERREAD, "the body has room after it");
    struct rpc_loop *rpc = rpc_loop(cx);
    struct buffer_sink sink = {0};
    struct coding coding = {TA_MSGPACK, false, &rpc->local_filter};
    bool is_call = to_type->flags & TA_FLAG_ARGUMENTS;
    struct encoder *encoder =
        rpc_encoder(cx, &coding, NULL, cx->options.limits.max_message_bytes, is_call);
    uint8_t *out = tai_buffer_sink_begin(&sink, encoder);
    out = out ? tai_encode(encoder, out, from_type, from) : NULL;
    out = out ? encoder_room(encoder, out, 0) : NULL;
    int status = out ? TA_OK : cx->error.view.code;
    struct decoder *decoder =
        rpc_decoder(rpc, &coding, cx->options.limits.max_decoded_bytes, is_call);
    rpc_set_handles(rpc, NULL);
    if (out &&
        tai_decode(decoder, sink.sink.start, (size_t)(out - sink.sink.start), to_type, to) != TA_OK)
        status = rpc->error.view.code;
    tai_handles_drop_unused_streams(&rpc->handles, to_type, status == TA_OK ? to : NULL);
    tai_buffer_free(&sink.buffer);
    return status == TA_OK || !out ? status : tai_loop_adopt_error(cx, &rpc->error.view);
}

static int to_dynamic(ta_ctx *cx, const ta_type *type, const void *value, ta_value *dynamic)
{
    return convert(cx, type, value, ta_typeof(ta_value), dynamic) == TA_OK
               ? TA_OK
               : tai_error_prefix(&cx->error, "result");
}

static int describe(ta_ctx *cx, const ta_behavior *behavior, struct future *future)
{
    ta_value description;
    if (future_stream(future))
        return loop_fail(cx, TA_ETYPE, "rpc.describe is not a stream");
    if (!tai_describe(behavior, &cx->arena, &description))
        return tai_error_no_memory(&cx->error);
    return future ? tai_future_resolve(cx, future, ta_typeof(ta_value), &description) : TA_OK;
}

static bool learn_types(struct rpc_loop *rpc, const ta_behavior *behavior)
{
    if (rpc->local_behavior != behavior)
        rpc->local_behavior =
            tai_filter_reach_behavior(&rpc->local_filter, behavior) ? behavior : NULL;
    return rpc->local_behavior != NULL;
}

static int call_by_name(ta_ctx *cx, ta_handle to, const ta_behavior *behavior,
                        const struct outgoing_call *call)
{
    struct outgoing_call typed = *call;
    typed.method = tai_behavior_method(behavior, call->name, call->name_size);
    if (!typed.method && strcmp(call->name, "rpc.describe") == 0)
        return describe(cx, behavior, call->future);
    if (!typed.method && strcmp(call->name, tai_builtin_watch.name) == 0)
        typed.method = &tai_builtin_watch;
    if (!typed.method)
        return tai_methods_not_found(&cx->error, behavior->interface, call->name, call->name_size);

    typed.type = typed.method->arguments;
    void *arguments = arena_alloc(&cx->arena, typed.type->size);
    if (!arguments || !learn_types(rpc_loop(cx), behavior))
        return tai_error_no_memory(&cx->error);
    if (convert(cx, call->type, call->arguments, typed.type, arguments) != TA_OK)
        return tai_error_prefix(&cx->error, "%s.%s", typed.method->interface->name,
                                typed.method->name);
    typed.arguments = arguments;
    int status = send_outgoing(cx, to, &typed);
    if (status != TA_OK)
        tai_promise_drop_fields(cx, typed.type, arguments, &cx->error.view);
    return status;
}

const struct converter tai_converter = {call_by_name, to_dynamic};

/* On failure, returns false, sets ta_last_error and consumes the call's options. */
static bool prepare(ta_ctx *given, struct named_call *named, struct outgoing_call *call)
{
    ta_ctx *cx = loop_of(given);
    size_t size = named->name ? strlen(named->name) : 0;
    if (named->arguments.kind == TA_NIL)
        named->arguments = ta_array(NULL, 0);
    if (size == 0 || size > MAX_NAME_BYTES || tai_utf8_valid_prefix(named->name, size) < size) {
        loop_fail(cx, TA_EINVAL, "a method's name has 1 to %d bytes of UTF-8", MAX_NAME_BYTES);
    } else if (named->arguments.kind != TA_LIST && named->arguments.kind != TA_DICT) {
        loop_fail(cx, TA_EINVAL, "the arguments of %s must be a list, a dictionary or nil",
                  tai_quote(named->name, size).text);
    } else {
        *call = outgoing_call_of(&tai_builtin_ask_by_name, named, NULL);
        return true;
    }
    turn_of(take_options(given, CALL_OPTIONS))->option_flags = 0;
    return false;
}

int ta_raw_tell_by_name(ta_ctx *given, ta_handle to, const char *method, ta_value arguments)
{
    struct named_call named = {method, arguments};
    struct outgoing_call call;
    return prepare(given, &named, &call) ? tai_tell(given, to, &call) : TA_EINVAL;
}

ta_handle ta_raw_ask_by_name(ta_ctx *given, ta_handle to, const char *method, ta_value arguments)
{
    ta_ctx *cx = loop_of(given);
    struct named_call named = {method, arguments};
    struct outgoing_call call;
    if (prepare(given, &named, &call))
        return tai_ask(given, to, &call, ta_typeof(ta_value));
    struct future *future = future_new(cx, ta_typeof(ta_value));
    if (future)
        tai_future_fail(cx, future, &cx->error.view);
    return future_handle(future);
}

ta_handle ta_raw_stream_by_name(ta_ctx *given, ta_handle to, const char *method, ta_value arguments)
{
    ta_ctx *cx = loop_of(given);
    struct named_call named = {method, arguments};
    struct outgoing_call call = {0};
    if (prepare(given, &named, &call))
        return tai_ask_stream(given, to, &call, ta_typeof(ta_value));
    const struct stream *stream = tai_stream_open(cx, ta_typeof(ta_value), false, &call);
    if (stream)
        tai_future_fail(cx, call.future, &cx->error.view);
    return stream ? stream->slot.handle : 0;
}
