/*
 * What the stubs call: users' tells, asks and streams. Each takes its options and its context from
 * the turn. A failure goes to its future; a tell's is returned.
 */
#include "actor/memory.h"
#include "actor/send.h"
#include "actor/stream.h"

#include <tellask/value.h>

static NOINLINE int send_with_options(ta_ctx *cx, ta_handle to, struct request *request)
{
    bool has_metadata = cx->turn.marks & MARK_METADATA;
    turn_begin_sending(&cx->turn);
    if (cx->turn.starved)
        return turn_end_sending(&cx->turn, tai_loop_starved(cx));
    if (!has_metadata)
        return turn_end_sending(&cx->turn, tai_send(cx, to, request));

    request->context = (struct call_context){tai_options_context(cx), 1};
    int status = request->context.shared ? tai_send(cx, to, request) : cx->error.view.code;
    context_release(request->context.shared);
    return turn_end_sending(&cx->turn, status);
}

static ALWAYS_INLINE int send(ta_ctx *cx, ta_handle to, struct request *request)
{
    if (context_weight(cx->turn.context.shared) > 0)
        request->context.shared = cx->turn.context.shared;
    if (turn_is_unusual(&cx->turn) || unlikely(request->type->flags & TA_FLAG_STREAMS))
        return send_with_options(cx, to, request);
    return send_request(cx, to, request);
}

static ALWAYS_INLINE int tell(ta_ctx *given, ta_handle to, struct request *request)
{
    ta_ctx *cx = take_options(given, MARKS_OF_CALLS);
    int status = send(cx, to, request);
    if (unlikely(status != TA_OK) && (status == TA_ESTALE || status == TA_ENOACTOR))
        tai_loop_undelivered(cx, request->name, &cx->error.view);
    return status;
}

/* The future has failed already if the call that it would serve was canceled. */
static ALWAYS_INLINE void send_for(ta_ctx *cx, ta_handle to, struct request *request)
{
    struct future *future = request->future;
    if (!request->method && (future_stream(future) || future->type->kind == TA_KIND_ANY))
        future->flags |= FUTURE_BY_NAME;
    if (unlikely(future->state != FUTURE_PENDING))
        cx->turn.marks = 0;
    else if (unlikely(send(cx, to, request) != TA_OK) && future->state == FUTURE_PENDING)
        tai_future_fail(cx, future, &cx->error.view);
}

static ALWAYS_INLINE ta_handle ask(ta_ctx *given, ta_handle to, struct request *request,
                                   const ta_type *type)
{
    ta_ctx *cx = take_options(given, MARKS_OF_CALLS);
    struct future *future = request->future = future_open(cx, type, true, &request->deadline);
    if (unlikely(!future))
        return FUTURE_OF_NO_MEMORY;
    send_for(cx, to, request);
    return future->slot.handle;
}

int tai_tell(ta_ctx *given, ta_handle to, struct request *request)
{
    return tell(given, to, request);
}

ta_handle tai_ask(ta_ctx *given, ta_handle to, struct request *request, const ta_type *type)
{
    return ask(given, to, request, type);
}

/*
 * A stream may be an argument of the call whose deadline it has borrowed. So the callee is not told
 * of that deadline, which could not be taken back, and gets a cancel if it passes.
 */
ta_handle tai_ask_stream(ta_ctx *given, ta_handle to, struct request *request, const ta_type *type)
{
    ta_ctx *cx = take_options(given, MARKS_OF_CALLS);
    bool has_borrowed = cx->turn.marks & MARK_BORROWED;
    struct stream *stream = tai_stream_open(cx, type, true, request);
    if (!stream) {
        cx->turn.marks = 0;
        return 0;
    }
    if (has_borrowed)
        request->deadline = (struct deadline){0};
    send_for(cx, to, request);
    return stream->slot.handle;
}

int ta_raw_tell(ta_ctx *given, ta_handle to, const ta_method *method, const void *arguments)
{
    struct request request = typed_request(method, arguments);
    return tell(given, to, &request);
}

ta_handle ta_raw_ask(ta_ctx *given, ta_handle to, const ta_method *method, const void *arguments)
{
    struct request request = typed_request(method, arguments);
    return ask(given, to, &request, method->result);
}

ta_handle ta_raw_stream(ta_ctx *given, ta_handle to, const ta_method *method, const void *arguments)
{
    struct request request = typed_request(method, arguments);
    return tai_ask_stream(given, to, &request, method->result);
}

ta_handle ta_raw_session(ta_ctx *given, const ta_type *reference, ta_handle to)
{
    ta_ctx *cx = loop_of(given);
    struct named_call call = {"rpc.session", ta_array(NULL, 0)};
    struct request request = request_of(&tai_builtin_ask_by_name, &call, NULL);
    if (proxy_find(cx, to))
        return tai_ask(given, to, &request, reference);
    struct future *future = tai_future_open(given, reference, false);
    ta_error misuse =
        error_of(TA_EINVAL, "ta_session is for a reference from ta_connect on this loop");
    tai_future_fail_handle(cx, future_handle(future), &misuse);
    return future_handle(future);
}
