/*
 * What the stubs call: users' tells, asks and streams. Each takes its options and its context from
 * the turn. A failure goes to its future; a tell's is returned.
 */
#include "actor/memory.h"
#include "actor/send.h"
#include "actor/stream.h"

#include <tellask/value.h>

static int send_with_metadata(ta_ctx *cx, ta_handle to, struct request *request)
{
    request->context = (struct call_context){tai_options_context(cx), 1};
    int status = request->context.shared ? tai_send(cx, to, request) : cx->error.view.code;
    context_release(request->context.shared);
    return status;
}

static ALWAYS_INLINE int send(ta_ctx *cx, ta_handle to, struct request *request)
{
    bool has_metadata = cx->turn.marks & MARK_METADATA;
    if (context_weight(cx->turn.context.shared) > 0)
        request->context.shared = cx->turn.context.shared;
    if (!turn_is_unusual(&cx->turn) && likely(!(request->type->flags & TA_FLAG_STREAMS)))
        return send_request(cx, to, request);
    turn_begin_sending(&cx->turn);
    return turn_end_sending(&cx->turn, unlikely(cx->turn.starved) ? tai_loop_starved(cx)
                                       : has_metadata ? send_with_metadata(cx, to, request)
                                                      : tai_send(cx, to, request));
}

/* These two take the status of the sending. */

static ALWAYS_INLINE int told(ta_ctx *cx, const struct request *request, int status)
{
    if (unlikely(status != TA_OK) && (status == TA_ESTALE || status == TA_ENOACTOR))
        tai_loop_undelivered(cx, request->name, &cx->error.view);
    return status;
}

static ALWAYS_INLINE void asked(ta_ctx *cx, struct future *future, int status)
{
    if (unlikely(status != TA_OK) && future->state == FUTURE_PENDING)
        tai_future_fail(cx, future, &cx->error.view);
}

/* The future has failed already if the call that it would serve was canceled. */
static ALWAYS_INLINE void send_for(ta_ctx *cx, ta_handle to, struct request *request)
{
    struct future *future = request->future;
    if (!request->method && (future_stream(future) || future->type->kind == TA_KIND_ANY))
        future->flags |= FUTURE_BY_NAME;
    if (likely(future->state == FUTURE_PENDING))
        asked(cx, future, send(cx, to, request));
    else
        cx->turn.marks = 0;
}

NOINLINE int tai_tell(ta_ctx *given, ta_handle to, struct request *request)
{
    ta_ctx *cx = take_options(given, MARKS_OF_CALLS);
    return told(cx, request, send(cx, to, request));
}

NOINLINE ta_handle tai_ask(ta_ctx *given, ta_handle to, struct request *request,
                           const ta_type *type)
{
    ta_ctx *cx = take_options(given, MARKS_OF_CALLS);
    struct future *future = request->future = future_open(cx, type, true, &request->deadline);
    if (unlikely(!future))
        return FUTURE_OF_NO_MEMORY;
    send_for(cx, to, request);
    return future->slot.handle;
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

/* Whether a call takes nothing from its turn, and passes no stream. */
static ALWAYS_INLINE bool is_bare(const ta_ctx *cx, const ta_method *method)
{
    return !turn_is_unusual(&cx->turn) && context_weight(cx->turn.context.shared) == 0 &&
           likely(!(method->arguments->flags & TA_FLAG_STREAMS));
}

int ta_raw_tell(ta_ctx *given, ta_handle to, const ta_method *method, const void *arguments)
{
    ta_ctx *cx = loop_of(given);
    bool takes_nothing = is_bare(cx, method);
    struct request request = typed_request(method, arguments);
    return takes_nothing ? told(cx, &request, send_request(cx, to, &request))
                         : tai_tell(given, to, &request);
}

ta_handle ta_raw_ask(ta_ctx *given, ta_handle to, const ta_method *method, const void *arguments)
{
    ta_ctx *cx = loop_of(given);
    bool takes_nothing = is_bare(cx, method);
    struct request request = typed_request(method, arguments);
    if (!takes_nothing)
        return tai_ask(given, to, &request, method->result);
    struct future *future = future_open(cx, method->result, true, &request.deadline);
    if (unlikely(!future))
        return FUTURE_OF_NO_MEMORY;
    request.future = future;
    if (likely(future->state == FUTURE_PENDING))
        asked(cx, future, send_request(cx, to, &request));
    return future->slot.handle;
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
