#include "actor/deadlock.h"

#include "actor/core/coroutine.h"
#include "actor/core/keyed.h"
#include "actor/future/forward.h"
#include "actor/future/join.h"
#include "actor/future/promise.h"
#include "actor/retry.h"
#include "actor/state.h"
#include "actor/stream/stream.h"
#include "loop/bridge.h"

#include <stdio.h>

/* This bounds the recursion, and the travel of a probe that meets a cycle of other actors. */
enum { MAX_HOPS = 200 };

/* Between loops, `message.target` is the actor that was asked, and `message.subject` the future. */
struct probe {
    struct loop_message message;
    uint64_t id;
    ta_handle origin;    /* the actor at which it began */
    uint64_t occupation; /* that actor's count of occupations then */
    uint32_t hops;
    uint32_t length;
    char path[480];
};

static void add_to_path(struct probe *probe, const char *relation, const ta_method *method)
{
    size_t room = sizeof probe->path - probe->length;
    int size = snprintf(probe->path + probe->length, room, "%s%s.%s", relation,
                        method_owner(method), method->name);
    probe->length += (uint32_t)size_min((size_t)size, room - 1);
}

/* What a call waits for. */

static bool captures(const struct future *future, ta_handle promise)
{
    const ta_type *type = future->then.step->captures;
    for (size_t i = 0; (type->flags & TA_FLAG_PROMISES) && i < type->count; i++)
        if (type->fields[i].type->kind == TA_KIND_PROMISE &&
            load_le64((const char *)step_captures(future) + type->fields[i].offset) == promise)
            return true;
    return false;
}

/* Counts the futures whose steps could answer the promise, and sets `*found` to one of them. */
static size_t count_answerers(const struct list *futures, ta_handle promise, struct future **found)
{
    size_t count = 0;
    list_each (node, futures) {
        struct future *future = container_of(node, struct future, parent.link);
        if (!future->then.step || (future->flags & FUTURE_AWAITS_CANCEL) ||
            (tai_forward_target(future) != promise && !captures(future, promise)))
            continue;
        *found = future;
        count++;
    }
    return count;
}

/* A serial actor that has stored its promise can answer it only from a turn that it has arranged.
 */
static struct future *only_step_of(ta_ctx *cx, const struct actor *actor)
{
    struct future *found = NULL;
    list_each (node, &actor->owned) {
        struct owned *owned = container_of(node, struct owned, link);
        struct future *step = tai_owned_step(owned);
        if ((step && found) || tai_owned_stream(owned) || owned_coroutine(cx, owned))
            return NULL;
        found = step ? step : found;
    }
    return found;
}

/* If the coroutine awaits an item of a stream that it has opened, it waits for that stream's call.
 */
static struct future *awaited_by(ta_ctx *cx, const struct coroutine *coroutine)
{
    list_each (node, &coroutine->streams) {
        const struct stream *stream = container_of(node, struct stream, in_opener);
        if (future_pending(cx, stream->next) == coroutine->wait.future)
            return future_find(cx, stream->future);
    }
    return coroutine->wait.future;
}

/* Returns the one future without which the call cannot be answered, or NULL. */
static struct future *needed_by(ta_ctx *cx, const struct promise *promise)
{
    if (promise->flags & PROMISE_COROUTINE)
        return awaited_by(cx, promise->coroutine);
    struct future *found = NULL;
    size_t count = 0;
    if (promise->flags & PROMISE_CHILDREN)
        count += count_answerers(&promise->children, promise->slot.handle, &found);
    if (promise->flags & PROMISE_STEPS)
        count += count_answerers(&promise->steps, promise->slot.handle, &found);
    const struct actor *actor =
        promise->flags & PROMISE_OCCUPIES ? actor_find(cx, promise->actor) : NULL;
    return count == 1 ? found : count == 0 && actor ? only_step_of(cx, actor) : NULL;
}

/* Following. Each of these returns true if it has broken a cycle. */

/* NOLINTBEGIN(misc-no-recursion): MAX_HOPS bounds it */

static bool follow_future(ta_ctx *cx, struct probe *probe, const struct future *future);

static void break_cycle(ta_ctx *cx, const struct probe *probe, struct promise *queued)
{
    struct error error;
    tai_error_set(&error, TA_EDEADLOCK, "a deadlock: %s", probe->path);
    ta_log(cx, "%s", error.view.message);
    tai_promise_refuse(cx, queued, &error.view);
}

/* `queued` is the ask that has led to the actor, or NULL if the probe begins here. */
static bool follow_actor(ta_ctx *cx, struct probe *probe, struct actor *actor,
                         struct promise *queued)
{
    if (!actor || !(actor->pauses & PAUSES_THAT_OCCUPY) || actor_drops_steps(actor))
        return false;
    struct actor_extras *extras = actor->extras;
    const struct promise *call = promise_find(cx, extras->busy_with);
    if (!extras->occupant && !call)
        return false;
    add_to_path(probe, queued ? ", which is queued behind " : "",
                extras->occupant ? extras->occupant->call.method : call->method);
    if (queued && actor->handle == probe->origin) {
        bool is_cycle = extras->blocked.occupations == probe->occupation;
        if (is_cycle)
            break_cycle(cx, probe, queued);
        return is_cycle;
    }
    if (extras->blocked.last_probe == probe->id)
        return false;
    extras->blocked.last_probe = probe->id;
    return follow_future(cx, probe,
                         extras->occupant ? awaited_by(cx, extras->occupant) : needed_by(cx, call));
}

static bool follow_call(ta_ctx *cx, struct probe *probe, struct promise *promise, ta_handle actor)
{
    if (!promise || (promise->flags & PROMISE_CANCELED))
        return false;
    bool is_begun = (promise->flags & (PROMISE_RELAYS | PROMISE_COROUTINE)) ||
                    !(promise->flags & PROMISE_NOT_STARTED);
    if (method_is_users(promise->method) && !(promise->flags & PROMISE_RELAYS))
        add_to_path(probe, strchr(probe->path, ' ') ? ", which waits for " : " waits for ",
                    promise->method);
    if (is_begun)
        return follow_future(cx, probe, needed_by(cx, promise));
    return promise->method != &tai_builtin_watch && promise->method != &tai_builtin_read &&
           follow_actor(cx, probe, actor_find(cx, actor), promise);
}

static void on_probe(ta_ctx *cx, const struct loop_message *message)
{
    struct probe probe = *(const struct probe *)message;
    struct promise *promise =
        tai_pending_find(&future_loop(cx)->cross_loop_replies, message->subject, 0);
    bool is_keyed = promise && handle_is_keyed(message->target);
    follow_call(cx, &probe, promise, is_keyed ? promise->actor : message->target);
}

/* If memory runs out, the actor is looked at again later. */
static void send_on(ta_ctx *cx, const struct probe *probe, const struct future *future)
{
    struct bridge *bridge = tai_bridge_to(cx, handle_loop(future->callee.handle));
    struct probe *sent = bridge ? tai_bridge_put(cx, bridge, sizeof *sent,
                                                 tai_builtin_stop.arguments, &(uint64_t){0})
                                : NULL;
    if (!sent)
        return;
    struct record record = sent->message.record;
    *sent = *probe;
    sent->message = (struct loop_message){
        record, on_probe, future->callee.handle, {.subject = future->slot.handle}, 0};
}

static bool follow_parts(ta_ctx *cx, struct probe *probe, const struct future *future)
{
    uint32_t length = probe->length;
    ta_handle part;
    for (size_t i = 0; tai_join_needs(future, i, &part); i++) {
        if (follow_future(cx, probe, future_find(cx, part)))
            return true;
        probe->path[probe->length = length] = '\0';
    }
    return false;
}

static bool follow_future(ta_ctx *cx, struct probe *probe, const struct future *future)
{
    if (!future || future->state != FUTURE_PENDING || probe->hops == MAX_HOPS)
        return false;
    probe->hops++;
    bool is_broken = false;
    if (retry_attempt_of(cx, future)) {
        is_broken = follow_future(cx, probe, retry_attempt_of(cx, future));
    } else if (future->flags & FUTURE_HAS_PRODUCER) {
        is_broken = follow_parts(cx, probe, future);
    } else if (future->callee.handle && !loop_owns(cx, future->callee.handle)) {
        send_on(cx, probe, future);
    } else {
        struct promise *promise = promise_find(cx, future->callee.handle);
        is_broken = promise && follow_call(cx, probe, promise, promise->actor);
    }
    probe->hops--;
    return is_broken;
}

/* NOLINTEND(misc-no-recursion) */

void tai_deadlock_check(ta_ctx *cx, struct actor *actor)
{
    struct probe probe = {.id = ++actor_loop(cx)->blocked.probes << 16 | cx->number,
                          .origin = actor->handle,
                          .occupation = actor->extras->blocked.occupations};
    follow_actor(cx, &probe, actor, NULL);
}
