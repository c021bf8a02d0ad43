/*
 * Spawning actors, answering calls, and calling by name.
 *
 * Each of these belongs to the thread of its `cx`. A failure also sets ta_last_error.
 */
#ifndef TELLASK_ACTOR_H
#define TELLASK_ACTOR_H

#include <tellask/declare.h>

#ifndef __clang__
#pragma GCC system_header
#endif

/*
 * ta_ref(I) ta_spawn(ta_ctx *cx, A, const A *state);
 * ta_ref(I) ta_spawn_with(ta_ctx *cx, A, const A *state, const ta_spawn_options *options, ...);
 *
 * Starts an actor of the TA_ACTOR `A` with a shallow copy of `state`, or zeros if that is NULL. A
 * restart begins from that state again. `options` may be NULL; after it come the arguments of
 * TA_ON_START, which are copied deeply. On failure the reference's `id` is zero, and calls fail.
 *
 * In C++ the state is copy-constructed, or value-initialized if `state` is NULL. It is destroyed
 * after TA_ON_STOP. If the constructor throws, the spawn fails.
 *
 * A group's reference gives each call to the next member that has room in its mailbox. If it is
 * wholly on the caller's loop, a serial member that is idle comes before one that is busy.
 */
#define ta_spawn(cx, A, ...) TA_GEN_(spawn, A)(cx, __VA_ARGS__)
#define ta_spawn_with(cx, A, ...) TA_SPAWN_WITH_(cx, A, __VA_ARGS__)

/* A ta_ref(I) to the running actor. Its `id` is zero if there is none, or it does not have I. */
#define ta_self(cx, I) TA_GEN_(ref, I)(ta_raw_self(cx, &TA_GEN_(interface, I)))

/* An empty ta_ref(void). ta_cast makes it one of another type. */
#define ta_nobody TA_GEN_(ref, void)(0)

/* The same reference as a ta_ref(I). If its actor lacks I, calls fail with TA_ENOMETHOD. */
#define ta_cast(I, actor) TA_GEN_(ref, I)((actor).must_be_a_ref_)

/*
 * Stops an actor or a group of this runtime, once its current turn is over. Its steps, timers and
 * queued tells are dropped, its children stop, and the calls that it owes fail with TA_ENOACTOR.
 */
#define ta_stop(cx, actor) ta_raw_stop(cx, (actor).must_be_a_ref_)

/*
 * A ta_future(void) that ends when an actor, near or far, or all of a group, has stopped for good.
 * It fails with the actor's crash, if that was why; or with TA_ELOST, when its channel is lost.
 */
#define ta_watch(cx, actor) TA_GEN_(future, void)(ta_raw_watch(cx, (actor).must_be_a_ref_))

/*
 * A reference that came from a peer is borrowed, like all that a turn receives. ta_retain makes it
 * last until ta_release, or the end of its channel; so does a ta_keep of what holds it, until
 * ta_drop. For any other reference they do nothing.
 */
#define ta_retain(cx, actor) ta_raw_retain(cx, (actor).must_be_a_ref_)
#define ta_release(cx, actor) ta_raw_release(cx, (actor).must_be_a_ref_)

/*
 * int ta_reply(ta_ctx *cx, T, ta_promise(T) promise, T value);
 *
 * Answers an ask with a copy of the value; ta_done answers one whose result is void. A promise may
 * be stored, and answered once from any turn: again gives TA_ESTALE. TA_ECANCELED says that the
 * caller has gone. If the value cannot be sent, both you and the caller get the error. From another
 * loop than the promise's, TA_OK means only that the answer is on its way.
 */
#define ta_reply(cx, T, promise, ...)                                                          \
    TA_SEND_(reply, "ta_reply", #promise " is not a ta_promise(" #T ")", ta_promise(T), cx, T, \
             promise, __VA_ARGS__)

TA_INLINE_ int ta_done(ta_ctx *cx, ta_promise(void) promise)
{
    return ta_raw_reply(cx, promise.id, ta_typeof(void), NULL);
}

/*
 * int ta_fail(ta_ctx *cx, promise, const char *name, const char *format, ...);
 *
 * Fails an ask, a sink or a topic with TA_EFAILED, a dotted name and a message. ta_reject passes on
 * an error that you were given; TA_ENOTSENT and TA_EFULL become TA_EFAILED, since this call did
 * run. Both return as ta_reply does.
 */
#define ta_fail(cx, promise, ...) \
    ta_raw_fail(cx, (promise).must_be_a_promise_sink_or_topic_, __VA_ARGS__)
#define ta_reject(cx, promise, error) \
    ta_raw_reject(cx, (promise).must_be_a_promise_sink_or_topic_, error)

/*
 * int ta_forward(ta_ctx *cx, ta_promise(T) promise, ta_future(T) future);
 * int ta_forward(ta_ctx *cx, ta_sink(T) sink, ta_stream(T) stream);
 *
 * Hands a call on: `return ta_forward(cx, reply, store_get(cx, next, key));`. The second's outcome,
 * or all its items, go to the first, even if this actor stops; a cancel goes the other way. Returns
 * TA_LATER, or an error.
 */
#define ta_forward(cx, promise, future)                                                      \
    ta_raw_forward(cx, (promise).id,                                                         \
                   TA_ID_OF_(__typeof__((promise).source_), future,                          \
                             "ta_forward: " #future " does not give the type that " #promise \
                             " takes"))

TA_BEGIN_

/*
 * The same as ta_raise below, and the running actor crashes when this turn ends. It loses its
 * steps, timers, streams and children, and the calls that it owes fail. Then it restarts, with its
 * mailbox and under the same reference; or, if it is not supervised, it stops.
 */
TA_API int ta_crash(ta_ctx *cx, const char *name, const char *format, ...) TA_PRINTF_(3, 4);

/*
 * Sets ta_last_error to an error of your own and returns TA_EFAILED, for a handler or step to
 * return. This is how a tell fails: it has no promise.
 */
TA_API int ta_raise(ta_ctx *cx, const char *name, const char *format, ...) TA_PRINTF_(3, 4);

/*
 * Turns reference tracking off for one call or ta_reply, in the way of ta_detached:
 * store_put(ta_expanding(cx), to, graph). What is shared arrives once for each pointer to it, and a
 * cycle is TA_ETYPE, with its path.
 */
TA_API ta_ctx *ta_expanding(ta_ctx *cx);

TA_END_

/*
 * Whether a promise is unanswered and its caller, as far as is known here, still waits. One that is
 * not awaited must be answered all the same, to be freed.
 */
#define ta_awaited(cx, promise) ta_raw_awaited(cx, (promise).must_be_a_promise_or_sink_)

/*
 * A ta_future(void) that ends when the call of a promise or a sink is canceled, as it is when its
 * caller has gone. If the call ends otherwise, this fails with TA_END.
 */
#define ta_canceled(cx, promise) \
    TA_GEN_(future, void)(ta_raw_canceled(cx, (promise).must_be_a_promise_or_sink_))

/* A ta_future(void) that ends when a reference is connected, and it, a sink or a topic has room. */
#define ta_ready(cx, to) TA_GEN_(future, void)(ta_raw_ready(cx, (to).must_be_a_ref_sink_or_topic_))

/*
 * In a handler, `return ta_defer(cx, ta_ready(cx, next));` leaves the call at the head of the
 * mailbox. The actor takes no other call until the future ends; then the handler runs again from
 * its start. If the future fails, the call fails with that error instead. A step of ta_each can
 * defer its item in the same way.
 */
#define ta_defer(cx, future) ta_raw_defer(cx, (future).must_be_a_future_)

/*
 * int ta_tell_by_name(ta_ctx *cx, to, const char *method, ta_value arguments);
 * ta_future(ta_value) ta_ask_by_name(ta_ctx *cx, to, const char *method, ta_value arguments);
 * ta_stream(ta_value) ta_stream_by_name(ta_ctx *cx, to, const char *method, ta_value arguments);
 *
 * Call without a header, through any reference. `arguments` is a list, nil for none, or (to a
 * tellask actor) a dictionary by parameter name. "rpc.describe" gives the actor's interface. An ask
 * of a stream gives its items as one list.
 */
#define ta_tell_by_name(cx, to, method, ...) \
    ta_raw_tell_by_name(cx, (to).must_be_a_ref_, method, __VA_ARGS__)
#define ta_ask_by_name(cx, to, method, ...) \
    TA_GEN_(future, ta_value)(ta_raw_ask_by_name(cx, (to).must_be_a_ref_, method, __VA_ARGS__))
#define ta_stream_by_name(cx, to, method, ...) \
    TA_WRAPPED_(ta_stream(ta_value),           \
                ta_raw_stream_by_name(cx, (to).must_be_a_ref_, method, __VA_ARGS__))

#endif
