/*
 * Running a handler as a turn.
 *
 * handler_run is the only way into a handler, whether the call comes from a mailbox, a channel or
 * another loop. It is inline, so that each of those runs a batch of calls in one tight loop.
 */
#ifndef ACTOR_HANDLER_H
#define ACTOR_HANDLER_H

#include "actor/core/durable.h"
#include "actor/future/promise.h"
#include "actor/stream/arguments.h"
#include "actor/watch.h"
#include "value/type.h"

/* Finds the handler of a method that is not in the actor's first interface. */
ta_handler *tai_handler_find(const ta_behavior *behavior, const ta_method *method);

/* The actor's own table of a method, and the handler for it. */
struct handler_entry {
    const ta_method *method;
    ta_handler *handler;
    bool has_streams; /* whether any argument is a stream */
};

static ALWAYS_INLINE struct handler_entry entry_of(const ta_behavior *behavior,
                                                   const ta_method *method)
{
    return (struct handler_entry){method,
                                  likely(method->interface == behavior->interface)
                                      ? behavior->handlers[method->index]
                                      : tai_handler_find(behavior, method),
                                  method->arguments->flags & TA_FLAG_STREAMS};
}

/* Reads the stopwatch, and starts to time the call if the counters sample it. */
void tai_handler_time(ta_ctx *cx, const ta_behavior *behavior, const ta_method *method,
                      struct promise *promise);

/* Handles every outcome of a handler but a plain success. `promise` may be NULL. */
void tai_handler_conclude(ta_ctx *cx, struct actor *actor, const ta_method *method,
                          struct promise *promise, int status);

/* Refuses a call because there is no memory for its promise. */
COLD void tai_handler_refuse_no_memory(ta_ctx *cx, struct incoming_call call);

/* Opens the promise of a stream call that is about to run. Returns NULL if memory runs out. */
struct promise *tai_handler_open_sink(ta_ctx *cx, struct incoming_call call);

/* Begins a turn, which the caller must end. `promise` is NULL if the call has none yet. */
static ALWAYS_INLINE void handler_run(ta_ctx *cx, struct actor *actor,
                                      const struct handler_entry *entry,
                                      const struct incoming_call *call, struct promise *promise)
{
    const ta_method *method = entry->method;
    if (promise) {
        promise->flags &= ~(unsigned)PROMISE_NOT_STARTED;
    } else if (call->origin.token || method->kind != TA_METHOD_TELL) {
        promise = likely(method->kind != TA_METHOD_STREAM)
                      ? promise_new(cx, method, call->origin, call->deadline)
                      : tai_handler_open_sink(cx, incoming_call_copy(call, method));
        if (unlikely(!promise)) {
            tai_handler_refuse_no_memory(cx, incoming_call_copy(call, method));
            return;
        }
    }
    if (stopwatch_is_due(&cx->stopwatch, method))
        tai_handler_time(cx, actor->behavior, method, promise);
    if (unlikely(entry->has_streams))
        tai_stream_adopt_all(cx, actor, method->arguments, call->arguments, tai_send_read);
    if (unlikely(actor->is_durable))
        durable_hooks(cx)->begin_call(cx, actor, method, promise ? promise->slot.handle : 0);

    ta_handle reply = promise ? promise->slot.handle : 0;
    turn_of(cx)->actor = actor;
    turn_of(cx)->kind = TURN_HANDLER;
    turn_of(cx)->call = reply;
    turn_of(cx)->context = call->context;
    int status = entry->handler(actor->state, cx, reply, call->arguments);
    if (unlikely(promise ? promise->slot.handle == reply
                         : status < 0 || cx->stopwatch.timing.weight))
        tai_handler_conclude(cx, actor, method, promise, status);
    if (unlikely(entry->has_streams) && status != TA_LATER)
        tai_stream_drop_unread(cx, actor, method->arguments, call->arguments);
}

#endif
