#include "actor/stubs.h"

#include "actor/future/bind.h"
#include "actor/send.h"
#include "actor/stream/stream.h"
#include "actor/undelivered.h"

#include <tellask/value.h>

static int send_with_options(ta_ctx *cx, ta_handle to, struct outgoing_call *outgoing,
                             unsigned options)
{
    int (*send_call)(ta_ctx *, ta_handle, const struct outgoing_call *) =
        options & OPTION_RETRY ? core_loop(cx)->call_options.send_retrying : tai_send;
    if (!(options & OPTION_METADATA))
        return send_call(cx, to, outgoing);
    outgoing->context = (struct call_context){tai_call_options_context(cx), 1};
    int status = outgoing->context.shared ? send_call(cx, to, outgoing) : cx->error.view.code;
    context_release(outgoing->context.shared);
    return status;
}

static ALWAYS_INLINE int send(ta_ctx *cx, ta_handle to, struct outgoing_call *outgoing)
{
    if (context_weight(turn_of(cx)->context.shared) > 0)
        outgoing->context.shared = turn_of(cx)->context.shared;
    if (!turn_is_unusual(turn_of(cx)) && likely(!(outgoing->type->flags & TA_FLAG_STREAMS)))
        return send_outgoing(cx, to, outgoing);
    unsigned options = turn_of(cx)->option_flags & UNLENT_OPTIONS;
    turn_begin_sending(cx);
    return turn_end_sending(cx, unlikely(turn_of(cx)->format_failed) ? tai_turn_format_failure(cx)
                                : options ? send_with_options(cx, to, outgoing, options)
                                          : tai_send(cx, to, outgoing));
}

/* These two handle the status of a send. */

static ALWAYS_INLINE int told(ta_ctx *cx, const struct outgoing_call *outgoing, int status)
{
    if (unlikely(status != TA_OK) && (status == TA_ESTALE || status == TA_ENOACTOR))
        tai_undelivered_count(cx, outgoing->name, &cx->error.view);
    return status;
}

static ALWAYS_INLINE void asked(ta_ctx *cx, struct future *future, int status)
{
    if (unlikely(status != TA_OK) && future->state == FUTURE_PENDING)
        tai_future_fail(cx, future, &cx->error.view);
}

/* The future has already failed if its parent call was canceled. */
static ALWAYS_INLINE void send_for(ta_ctx *cx, ta_handle to, struct outgoing_call *outgoing)
{
    struct future *future = outgoing->future;
    if (!outgoing->method && (future_stream(future) || future->type->kind == TA_KIND_ANY))
        future->flags |= FUTURE_BY_NAME;
    if (likely(future->state == FUTURE_PENDING))
        asked(cx, future, send(cx, to, outgoing));
    else
        turn_of(cx)->option_flags = 0;
}

NOINLINE int tai_tell(ta_ctx *given, ta_handle to, struct outgoing_call *outgoing)
{
    ta_ctx *cx = take_options(given, CALL_OPTIONS);
    return told(cx, outgoing, send(cx, to, outgoing));
}

NOINLINE ta_handle tai_ask(ta_ctx *given, ta_handle to, struct outgoing_call *outgoing,
                           const ta_type *type)
{
    ta_ctx *cx = take_options(given, CALL_OPTIONS);
    struct future *future = outgoing->future = future_open(cx, type, true, &outgoing->deadline);
    if (unlikely(!future))
        return FUTURE_OF_NO_MEMORY;
    send_for(cx, to, outgoing);
    return future->slot.handle;
}

/*
 * A stream may borrow the deadline of the call that it is an argument of. That deadline could not
 * be taken back from the callee. So the callee is not told of it, and gets a cancel if it passes.
 */
ta_handle tai_ask_stream(ta_ctx *given, ta_handle to, struct outgoing_call *outgoing,
                         const ta_type *type)
{
    ta_ctx *cx = take_options(given, CALL_OPTIONS);
    bool has_borrowed = turn_of(cx)->option_flags & OPTION_BORROWED;
    struct stream *stream = tai_stream_open(cx, type, true, outgoing);
    if (!stream) {
        turn_of(cx)->option_flags = 0;
        return 0;
    }
    if (has_borrowed)
        outgoing->deadline = (struct deadline){0};
    send_for(cx, to, outgoing);
    return stream->slot.handle;
}

/* Whether a call takes no options or metadata from its turn, and passes no stream. */
static ALWAYS_INLINE bool is_bare(const ta_ctx *cx, const ta_method *method)
{
    return !turn_is_unusual(turn_of(cx)) && context_weight(turn_of(cx)->context.shared) == 0 &&
           likely(!(method->arguments->flags & TA_FLAG_STREAMS));
}

int ta_raw_tell(ta_ctx *given, ta_handle to, const ta_method *method, const void *arguments)
{
    ta_ctx *cx = loop_of(given);
    bool takes_nothing = is_bare(cx, method);
    struct outgoing_call outgoing = typed_call(method, arguments);
    return takes_nothing ? told(cx, &outgoing, send_outgoing(cx, to, &outgoing))
                         : tai_tell(given, to, &outgoing);
}

ta_handle ta_raw_ask(ta_ctx *given, ta_handle to, const ta_method *method, const void *arguments)
{
    ta_ctx *cx = loop_of(given);
    bool takes_nothing = is_bare(cx, method);
    struct outgoing_call outgoing = typed_call(method, arguments);
    if (!takes_nothing)
        return tai_ask(given, to, &outgoing, method->result);
    struct future *future = future_open(cx, method->result, true, &outgoing.deadline);
    if (unlikely(!future))
        return FUTURE_OF_NO_MEMORY;
    outgoing.future = future;
    if (likely(future->state == FUTURE_PENDING))
        asked(cx, future, send_outgoing(cx, to, &outgoing));
    return future->slot.handle;
}

ta_handle ta_raw_stream(ta_ctx *given, ta_handle to, const ta_method *method, const void *arguments)
{
    struct outgoing_call outgoing = typed_call(method, arguments);
    return tai_ask_stream(given, to, &outgoing, method->result);
}

ta_handle ta_raw_session(ta_ctx *given, const ta_type *reference, ta_handle to)
{
    ta_ctx *cx = loop_of(given);
    struct named_call call = {"rpc.session", ta_array(NULL, 0)};
    struct outgoing_call outgoing = outgoing_call_of(&tai_builtin_ask_by_name, &call, NULL);
    if (proxy_find(cx, to))
        return tai_ask(given, to, &outgoing, reference);
    struct future *future = tai_future_open(given, reference, false);
    ta_error misuse =
        error_of(TA_EINVAL, "ta_session is for a reference from ta_connect on this loop");
    tai_future_fail_handle(cx, future_handle(future), &misuse);
    return future_handle(future);
}
