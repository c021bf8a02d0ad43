#include "actor/await/depth.h"

#include "actor/await/coroutine.h"
#include "actor/blocked.h"
#include "actor/future/join.h"
#include "actor/future/promise.h"
#include "actor/retry.h"
#include "actor/stream/stream.h"
#include "loop/bridge.h"

enum { MAX_HOPS = 200 };

/* Coroutines of any depth may be queued at an occupied actor. So what that waits for counts as
 * deep. */
enum { OCCUPIED_DEPTH = RESERVE_TIERS / 2 };

/* Between loops, `number` has the depth so far in its low byte, and the hops above it. */
struct trace {
    ta_handle future; /* the next link of the chain */
    ta_handle ask;    /* the promise that the trace began at */
    unsigned depth;
    unsigned hops;
};

static unsigned deeper(unsigned one, unsigned other)
{
    return one > other ? one : other;
}

static const struct coroutine *coroutine_of(const struct future *future)
{
    if (future_stream(future))
        return future_stream(future)->opener;
    bool is_its = future->then.step ? future->then.step == &tai_coroutine_step
                                    : future->flags & FUTURE_OF_COROUTINE;
    return is_its ? future->then.self : NULL;
}

static bool is_occupant(const struct coroutine *coroutine)
{
    const struct actor *actor = coroutine->call.actor;
    return actor && actor->extras && actor->extras->occupant == coroutine;
}

/* Moves on to the future of whatever waits for this one. */
static void advance(ta_ctx *cx, struct trace *trace, const struct future *future)
{
    const struct future *whole =
        retry_outer_of(future) ? retry_outer_of(future) : tai_join_of(future);
    if (whole) {
        trace->future = whole->slot.handle;
        return;
    }
    const struct coroutine *coroutine = coroutine_of(future);
    ta_handle served = coroutine                         ? coroutine->call.promise
                       : future->flags & FUTURE_INHERITS ? future->parent.call
                                                         : 0;
    const struct promise *call = promise_find(cx, served);
    if (coroutine)
        trace->depth = deeper(trace->depth, coroutine->tier->number + 1);
    if ((coroutine && is_occupant(coroutine)) || (call && (call->flags & PROMISE_OCCUPIES)))
        trace->depth = deeper(trace->depth, OCCUPIED_DEPTH);
    trace->future = call && !call->origin.caller ? call->origin.token : 0;
}

static void on_trace(ta_ctx *cx, const struct loop_message *message);

/* Returns the depth that this loop can tell. */
static unsigned follow(ta_ctx *cx, struct trace trace)
{
    for (; trace.future && trace.hops < MAX_HOPS; trace.hops++) {
        const struct future *future = future_pending(cx, trace.future);
        if (!loop_owns(cx, trace.future))
            tai_bridge_send(cx, (struct loop_message){.handle = on_trace,
                                                      .target = trace.future,
                                                      .subject = trace.ask,
                                                      .number = trace.hops << 8 | trace.depth});
        if (!future)
            break;
        advance(cx, &trace, future);
    }
    return trace.depth;
}

static void on_traced(ta_ctx *cx, const struct loop_message *message)
{
    struct promise *promise = promise_find(cx, message->target);
    struct actor *actor = promise ? actor_find(cx, promise->actor) : NULL;
    if (!actor || message->number <= promise->depth)
        return;
    promise->depth = (unsigned)message->number;
    tai_blocked_note(cx, actor);
}

static void on_trace(ta_ctx *cx, const struct loop_message *message)
{
    unsigned known = message->number & 0xff;
    unsigned depth = follow(cx, (struct trace){message->target, message->subject, known,
                                               (unsigned)(message->number >> 8)});
    if (depth > known)
        tai_bridge_send(cx, (struct loop_message){
                                .handle = on_traced, .target = message->subject, .number = depth});
}

unsigned tai_depth_of(ta_ctx *cx, struct actor *actor, struct promise *promise)
{
    if (!promise || promise->origin.caller || (promise->flags & PROMISE_CANCELED))
        return 0;
    if (!(promise->flags & PROMISE_TRACED)) {
        promise->flags |= PROMISE_TRACED;
        promise->actor = actor->handle;
        promise->depth = follow(
            cx, (struct trace){.future = promise->origin.token, .ask = promise->slot.handle});
    }
    return promise->depth;
}
