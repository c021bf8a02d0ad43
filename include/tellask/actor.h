/*
 * Starting and stopping actors, answering calls, and calling methods by name.
 *
 * An actor is a piece of state with a handler for each of its methods (see TA_ACTOR). Callers reach
 * it through a reference. Their calls wait in the actor's mailbox, and its handlers run one at a
 * time. The handler of an ask receives a promise, with which it answers the caller.
 *
 * Call each function on the thread of its `cx`. A failure also sets ta_last_error.
 */
#ifndef TELLASK_ACTOR_H
#define TELLASK_ACTOR_H

#include <tellask/declare.h>

#ifndef __clang__
#pragma GCC system_header
#endif

/* Starting and stopping. */

/*
 * ta_ref(I) ta_spawn(ta_ctx *cx, A, const A *state);
 * ta_ref(I) ta_spawn_with(ta_ctx *cx, A, const A *state, const ta_spawn_options *options, ...);
 *
 * Starts an actor of the type `A`, which TA_ACTOR has declared. Returns a reference with the
 * actor's first interface, `I`. On failure the reference's `id` is zero, and calls through it fail.
 *
 * The actor's state is a shallow copy of `*state`, or all zeros if `state` is NULL. A restart
 * begins from that same state again.
 *
 * ta_spawn_with also takes `options`, which may be NULL. The arguments of the start function (see
 * TA_ON_START) follow `options`, and are copied deeply.
 *
 * The option `group` starts several actors behind one reference. Each call goes to the next member
 * that has room in its mailbox. If the whole group is on the caller's loop, an idle serial member
 * is chosen before a busy one.
 *
 * In C++ the state is copy-constructed, or value-initialized if `state` is NULL. It is destroyed
 * after TA_ON_STOP. If the constructor throws, the spawn fails.
 */
#define ta_spawn(cx, A, ...) TA_GEN_(spawn, A)(cx, __VA_ARGS__)
#define ta_spawn_with(cx, A, ...) TA_SPAWN_WITH_(cx, A, __VA_ARGS__)

/*
 * ta_ref(I) ta_self(ta_ctx *cx, I);
 *
 * Returns a reference to the running actor. The reference's `id` is zero if no actor is running, or
 * if the actor does not implement the interface `I`.
 *
 * In a keyed actor, the reference names only the actor that is loaded now. See ta_bind_key.
 */
#define ta_self(cx, I) TA_GEN_(ref, I)(ta_raw_self(cx, &TA_GEN_(interface, I)))

/* An empty ta_ref(void), which refers to no actor. ta_cast gives it another type. */
#define ta_nobody TA_GEN_(ref, void)(0)

/*
 * ta_ref(I) ta_cast(I, actor);
 *
 * Returns the same reference with the type ta_ref(I). The cast checks nothing. If the actor does
 * not implement `I`, calls fail with TA_ENOMETHOD.
 */
#define ta_cast(I, actor) TA_GEN_(ref, I)((actor).must_be_a_ref_)

/*
 * int ta_stop(ta_ctx *cx, actor);
 *
 * Stops an actor or a group of this runtime, once its current turn is over. The actor's steps,
 * timers and queued tells are dropped, and its children stop. The calls that it has not answered
 * fail with TA_ENOACTOR, and so do its awaits.
 *
 * Returns TA_OK, or an error if the reference is stale. For a remote actor it fails with TA_EINVAL:
 * use ta_disconnect. It also fails with TA_EINVAL for a reference from ta_keyed or ta_bind_key. A
 * keyed actor can stop its ta_self, and the calls in its mailbox then go to a new actor.
 */
#define ta_stop(cx, actor) ta_raw_stop(cx, (actor).must_be_a_ref_)

/*
 * ta_future(void) ta_watch(ta_ctx *cx, actor);
 *
 * Returns a future that ends when a local or remote actor has stopped for good. For a group, it
 * ends when all members have stopped. If a crash stopped the actor, the future fails with the
 * crash's error. If the connection to the actor is lost, it fails with TA_ELOST.
 *
 * For a reference from ta_keyed or ta_bind_key, the future ends only when the runtime closes.
 */
#define ta_watch(cx, actor) TA_GEN_(future, void)(ta_raw_watch(cx, (actor).must_be_a_ref_))

/*
 * int ta_retain(ta_ctx *cx, actor);
 * int ta_release(ta_ctx *cx, actor);
 *
 * A reference that came from a peer is borrowed: it is valid only until the turn ends. ta_retain
 * keeps it valid until you call ta_release, or until its connection ends. A reference from
 * ta_bind_key is borrowed too. For any other reference, both functions do nothing. Both return
 * TA_OK, or an error if the reference is stale.
 *
 * You need not retain a reference inside a value from ta_keep, or inside owned state (see owned.h).
 * Those copies retain their references until they are freed.
 */
#define ta_retain(cx, actor) ta_raw_retain(cx, (actor).must_be_a_ref_)
#define ta_release(cx, actor) ta_raw_release(cx, (actor).must_be_a_ref_)

/* Answering. */

/*
 * int ta_reply(ta_ctx *cx, T, ta_promise(T) promise, T value);
 *
 * Answers an ask with a copy of `value`. A handler may answer at once. Or it may store the promise,
 * return TA_LATER, and answer from any later turn.
 *
 * Returns TA_OK or an error:
 *
 * - TA_ESTALE: the promise has been answered already.
 * - TA_ECANCELED: the caller has gone.
 * - Any error that kept the value from being sent. The caller gets that error too.
 *
 * If you answer on another loop than the promise's own, TA_OK means only that the answer is on its
 * way.
 */
#define ta_reply(cx, T, promise, ...)                                                          \
    TA_SEND_(reply, "ta_reply", #promise " is not a ta_promise(" #T ")", ta_promise(T), cx, T, \
             promise, __VA_ARGS__)

/* Answers an ask whose result is void. It returns the same statuses as ta_reply. */
TA_INLINE_ int ta_done(ta_ctx *cx, ta_promise(void) promise)
{
    return ta_raw_reply(cx, promise.id, ta_typeof(void), NULL);
}

/*
 * int ta_fail(ta_ctx *cx, promise, const char *name, const char *format, ...);
 *
 * Fails an ask with an error of your own. The error has the code TA_EFAILED, the dotted `name`, and
 * a message that is formatted as by printf. `promise` may also be a sink or a topic, which then
 * ends with the error. Returns the same statuses as ta_reply.
 */
#define ta_fail(cx, promise, ...) \
    ta_raw_fail(cx, (promise).must_be_a_promise_sink_or_topic_, __VA_ARGS__)

/*
 * int ta_reject(ta_ctx *cx, promise, const ta_error *error);
 *
 * Fails an ask, a sink or a topic with a copy of an error that you were given. The codes
 * TA_ENOTSENT and TA_EFULL become TA_EFAILED, because they would tell the caller that its call did
 * not run. Returns the same statuses as ta_reply.
 */
#define ta_reject(cx, promise, error) \
    ta_raw_reject(cx, (promise).must_be_a_promise_sink_or_topic_, error)

/*
 * int ta_forward(ta_ctx *cx, ta_promise(T) promise, ta_future(T) future);
 * int ta_forward(ta_ctx *cx, ta_sink(T) sink, ta_stream(T) stream);
 *
 * Answers a call with the outcome of another call:
 *
 *     return ta_forward(cx, reply, store_get(cx, next, key));
 *
 * The future's value or error goes to the promise. All items of the stream go to the sink. That
 * happens even if this actor stops. If the original caller cancels, the future or the stream is
 * canceled. Returns TA_LATER, for the handler to return, or an error.
 */
#define ta_forward(cx, promise, future)                                                      \
    ta_raw_forward(cx, (promise).id,                                                         \
                   TA_ID_OF_(__typeof__((promise).source_), future,                          \
                             "ta_forward: " #future " does not give the type that " #promise \
                             " takes"))

TA_BEGIN_

/*
 * Crashes the running actor when this turn ends. Use it when the actor's state is broken. Like
 * ta_raise, it sets ta_last_error and returns TA_EFAILED. Outside an actor it fails with TA_EINVAL.
 *
 * The actor loses its steps, timers, streams and children. The calls that it has begun and not
 * answered fail. A supervised actor (see `restart` in ta_spawn_options) then restarts, and keeps
 * its mailbox and its reference. Any other actor stops.
 */
TA_API int ta_crash(ta_ctx *cx, const char *name, const char *format, ...) TA_PRINTF_(3, 4);

/*
 * Sets ta_last_error to an error of your own, with a dotted name and a message that is formatted as
 * by printf. Returns TA_EFAILED, for a handler or step to return. The handler of a tell fails in
 * this way, because it has no promise.
 */
TA_API int ta_raise(ta_ctx *cx, const char *name, const char *format, ...) TA_PRINTF_(3, 4);

/*
 * Turns off reference tracking, which preserves shared pointers, for one call or one ta_reply. This
 * is a call option (see future.h), so pass its result in place of `cx`:
 *
 *     store_put(ta_expanding(cx), to, graph);
 *
 * A value that several pointers share then arrives as a separate copy for each pointer. A cycle
 * fails with TA_ETYPE, and the message gives the cycle's path.
 */
TA_API ta_ctx *ta_expanding(ta_ctx *cx);

TA_END_

/* Cancellation and backpressure. */

/*
 * bool ta_awaited(ta_ctx *cx, promise);
 *
 * Returns true if a promise or a sink is unanswered and its caller still waits, as far as this loop
 * knows. You must answer a promise even if nobody waits for it, because the answer frees it.
 */
#define ta_awaited(cx, promise) ta_raw_awaited(cx, (promise).must_be_a_promise_or_sink_)

/*
 * ta_future(void) ta_canceled(ta_ctx *cx, promise);
 *
 * Returns a future that ends when the call behind a promise or a sink is canceled. A call is also
 * canceled when its caller has gone. If the call ends in any other way, the future fails with
 * TA_END.
 */
#define ta_canceled(cx, promise) \
    TA_GEN_(future, void)(ta_raw_canceled(cx, (promise).must_be_a_promise_or_sink_))

/*
 * ta_future(void) ta_ready(ta_ctx *cx, to);
 *
 * Returns a future that ends when `to` has room for another message. Wait for it after TA_EFULL.
 * `to` is a reference, a sink or a topic. For a reference, the future also waits until the
 * reference is connected.
 *
 * For a reference from ta_keyed, it waits for the key that last gave TA_EFULL to the running actor.
 * After a refused ask to a keyed actor, it may fail with TA_ELIMIT. See docs/keyed.md.
 */
#define ta_ready(cx, to) TA_GEN_(future, void)(ta_raw_ready(cx, (to).must_be_a_ref_sink_or_topic_))

/*
 * int ta_defer(ta_ctx *cx, future);
 *
 * Puts off the current call until a future ends. A handler uses it when its own target is full:
 *
 *     return ta_defer(cx, ta_ready(cx, next));
 *
 * The call stays at the head of the mailbox, and the actor takes no other call. When the future
 * ends, the handler runs again from its start. If the future fails, the call fails with that error
 * instead. A step of ta_each can defer its item in the same way.
 *
 * Returns TA_LATER or an error. Outside a handler or a step of ta_each, it fails with TA_EINVAL. It
 * also fails with TA_EINVAL in a function that may await, which should use ta_await.
 */
#define ta_defer(cx, future) ta_raw_defer(cx, (future).must_be_a_future_)

/* Calling by name. */

/*
 * int ta_tell_by_name(ta_ctx *cx, to, const char *method, ta_value arguments);
 * ta_future(ta_value) ta_ask_by_name(ta_ctx *cx, to, const char *method, ta_value arguments);
 * ta_stream(ta_value) ta_stream_by_name(ta_ctx *cx, to, const char *method, ta_value arguments);
 *
 * These call a method through any reference, without a declaration of its interface. `arguments` is
 * a list, or nil for none. For a tellask actor, it may also be a dictionary whose keys are the
 * parameters' names. The arguments are copied.
 *
 * - ta_tell_by_name sends a tell. It returns TA_OK if the call was queued, or an error.
 * - ta_ask_by_name returns the future of the answer. If the method is a stream, the answer is one
 *   list of all its items. The method "rpc.describe" gives the actor's interface.
 * - ta_stream_by_name returns the stream of a method's items.
 */
#define ta_tell_by_name(cx, to, method, ...) \
    ta_raw_tell_by_name(cx, (to).must_be_a_ref_, method, __VA_ARGS__)
#define ta_ask_by_name(cx, to, method, ...) \
    TA_GEN_(future, ta_value)(ta_raw_ask_by_name(cx, (to).must_be_a_ref_, method, __VA_ARGS__))
#define ta_stream_by_name(cx, to, method, ...) \
    TA_WRAPPED_(ta_stream(ta_value),           \
                ta_raw_stream_by_name(cx, (to).must_be_a_ref_, method, __VA_ARGS__))

#endif
