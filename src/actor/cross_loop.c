#include "actor/cross_loop.h"

#include "actor/core/coroutine.h"
#include "actor/core/keyed.h"
#include "actor/cross_loop_credit.h"
#include "actor/deliver.h"
#include "actor/readiness.h"
#include "actor/relay.h"

#include <tellask/heap.h>

enum {
    CALLS_IN_A_ROW = 256,
    QUEUE_OVERHEAD = 1024, /* about what an overflow queue and its pause take */
};

/* `message.pointer` is the method, and `message.number` the deadline. It retains its target. */
struct call_message {
    struct loop_message message;
    ta_handle future;            /* 0 for a tell */
    struct call_context context; /* retained */
    const ta_type *item;
};

static size_t cost_of(const struct call_message *call)
{
    return record_size(&call->message.record) + context_weight(call->context.shared);
}

/* The calls from one loop that wait for one target. The queue retains the target. */
struct overflow_queue {
    struct task task;
    struct call_bridge *bridge;
    ta_handle target;
    struct record_queue calls;
    size_t keyed_bytes; /* its share of the bridge's */
    bool has_paused;    /* whether the sender has been told to pause */
};

/* The sender's side. */

static void on_call(ta_ctx *cx, const struct loop_message *message);

int tai_cross_loop_call(ta_ctx *cx, ta_handle to, const struct outgoing_call *outgoing)
{
    struct call_bridge *bridge = call_bridge_to(cx, handle_loop(to));
    if (unlikely(!bridge))
        return cx->error.view.code;
    bool overfills = unlikely(call_bridge_blocker(bridge, to)) && !outgoing->is_forced;
    if (overfills && !(outgoing->future && turn_may_overfill(cx, call_bridge_excess(bridge))))
        return loop_full(
            cx, "the actor or its loop is behind (limit target_credit_bytes); wait for ta_ready");
    if (unlikely(handle_is_counted(to)) && !tai_reference_retain(cx, to) &&
        outgoing->method != &tai_builtin_watch)
        return tai_reference_stale(cx, to);

    struct named_call room;
    const void *arguments;
    const ta_method *method = tai_send_method_of(outgoing, &room, &arguments);
    struct call_message *call =
        tai_bridge_put(cx, &bridge->bridge, sizeof *call, method->arguments, arguments);
    if (unlikely(!call)) {
        tai_reference_release(cx, to);
        return tai_error_prefix(&cx->error, "%s.%s", method_owner(method), method->name);
    }
    const struct stream *stream = future_stream(outgoing->future);
    call->message =
        (struct loop_message){call->message.record, on_call, to, {method}, outgoing->deadline.due};
    call->future = outgoing->future ? outgoing->future->slot.handle : 0;
    call->context = call_context_retain(outgoing->context);
    call->item = stream ? stream->type : NULL;
    credit_spend(&bridge->credit, cost_of(call));
    if (overfills)
        tai_cross_loop_note_overfill(bridge, to, cost_of(call));
    return TA_OK;
}

/* The receiver's side. */

static void set_paused(ta_ctx *cx, struct overflow_queue *overflow, bool is_paused)
{
    if (overflow->has_paused == is_paused)
        return;
    overflow->has_paused = is_paused;
    tai_cross_loop_set_paused(cx, overflow->bridge->bridge.to, overflow->target, is_paused);
}

/* Call this after each change to the queue. */
static void count_keyed_bytes(ta_ctx *cx, struct overflow_queue *overflow)
{
    struct call_bridge *bridge = overflow->bridge;
    if (!handle_is_keyed(overflow->target))
        return;
    size_t bytes = overflow->calls.first ? QUEUE_OVERHEAD + overflow->calls.bytes : 0;
    bridge->keyed_bytes += bytes - overflow->keyed_bytes;
    overflow->keyed_bytes = bytes;
    size_t limit = cx->options.limits.max_buffer_bytes / 16 / cx->options.threads;
    bool is_paused = bridge->keyed_bytes > (bridge->has_paused_keyed ? limit - limit / 4 : limit);
    if (is_paused != bridge->has_paused_keyed)
        tai_cross_loop_set_paused(cx, bridge->bridge.to, keyed_every_target(cx->number), is_paused);
    bridge->has_paused_keyed = is_paused;
}

/* A tell over POST comes with a future, but must wait as any tell does. */
static enum call_class class_of(const ta_method *method, uint64_t token,
                                struct call_context context)
{
    return call_class_of(token && method->kind != TA_METHOD_TELL, context);
}

static int readiness_for_first(ta_ctx *cx, struct overflow_queue *overflow)
{
    const struct message *first = records_first(&overflow->calls);
    const struct keyed_hooks *keyed = keyed_hooks_for(cx, overflow->target);
    return keyed ? keyed->readiness(cx, overflow->target,
                                    class_of(first->method, first->promise, first->context),
                                    &overflow->task)
                 : tai_readiness(cx, overflow->target, &overflow->task);
}

static void close_overflow(ta_ctx *cx, struct overflow_queue *overflow)
{
    count_keyed_bytes(cx, overflow);
    set_paused(cx, overflow, false);
    tai_reference_release(cx, overflow->target);
    list_remove(&overflow->task.link);
    ta_free(overflow);
}

static void run_overflow(ta_ctx *cx, struct task *task)
{
    struct overflow_queue *overflow = container_of(task, struct overflow_queue, task);
    int status = TA_OK;
    for (unsigned i = 0; overflow->calls.first; i++) {
        /*
         * A proxy that gives up refuses calls only until its next task. So after TA_ENOTSENT, go
         * through all the waiting calls without yielding.
         */
        status = i < CALLS_IN_A_ROW || status == TA_ENOTSENT ? readiness_for_first(cx, overflow)
                                                             : wait_in(&cx->tasks, task);
        if (status == TA_LATER)
            return;
        bool is_gone = status == TA_ESTALE || status == TA_ENOACTOR;
        const struct message *message = records_first(&overflow->calls);
        records_lend_first(&overflow->calls, &cx->arena);
        if (status == TA_OK || is_gone)
            tai_relay(cx, overflow->target, message, message + 1);
        else
            tai_message_drop(cx, message, &cx->error.view);
        messages_remove_first(cx, &overflow->calls);
        count_keyed_bytes(cx, overflow);
    }
    tai_table_remove(&overflow->bridge->overflows, overflow->target);
    close_overflow(cx, overflow);
}

void tai_cross_loop_drop_waiting(ta_ctx *cx, const ta_error *why)
{
    for (size_t i = 0; i < bridge_count(&cx->bridges); i++) {
        struct call_bridge *bridge = (struct call_bridge *)bridge_at(&cx->bridges, i);
        if (!bridge)
            continue;
        table_each(entry, &bridge->overflows)
        {
            struct overflow_queue *overflow = load_pointer(&entry->value);
            for (; overflow->calls.first; messages_remove_first(cx, &overflow->calls))
                tai_message_drop(cx, records_first(&overflow->calls), why);
            close_overflow(cx, overflow);
        }
        tai_table_free(&bridge->overflows);
    }
}

const struct record_queue *tai_cross_loop_overflow(ta_ctx *cx, unsigned loop, ta_handle target)
{
    const struct call_bridge *bridge = (struct call_bridge *)bridge_at(&cx->bridges, loop);
    const struct overflow_queue *overflow = bridge ? table_get(&bridge->overflows, target) : NULL;
    return overflow ? &overflow->calls : NULL;
}

static struct overflow_queue *open_overflow(ta_ctx *cx, struct call_bridge *bridge,
                                            ta_handle target)
{
    struct overflow_queue *overflow = ta_alloc(sizeof *overflow);
    if (!overflow || !tai_table_set(&bridge->overflows, target, (uintptr_t)overflow)) {
        ta_free(overflow);
        return NULL;
    }
    *overflow =
        (struct overflow_queue){.task.run = run_overflow, .bridge = bridge, .target = target};
    tai_reference_retain(cx, target);
    task_queue(&cx->tasks, &overflow->task);
    return overflow;
}

/*
 * For an actor, the mailbox is already full. A proxy may only be connecting, so it gets a queue of
 * the size that callers on its own loop get.
 */
static bool is_full(const ta_ctx *cx, const struct overflow_queue *overflow)
{
    return !proxy_find(cx, overflow->target) ||
           overflow->calls.bytes >= cx->options.limits.target_credit_bytes;
}

/* `actor` is the target's, or NULL. */
static NOINLINE void add_to_overflow(ta_ctx *cx, struct call_bridge *bridge, ta_handle to,
                                     struct actor *actor, struct incoming_call call)
{
    struct overflow_queue *overflow = bridge ? table_get(&bridge->overflows, to) : NULL;
    if (!overflow && (!bridge || !(overflow = open_overflow(cx, bridge, to)))) {
        tai_mailbox_refuse(cx, &call, &tai_out_of_memory);
        return;
    }
    tai_deliver_to_queue(cx, actor, &overflow->calls, &call);
    count_keyed_bytes(cx, overflow);
    if (actor && call.origin.token && (actor->pauses & PAUSES_THAT_WAIT) && actor->extras)
        tai_blocked_note(cx, actor);
    if (is_full(cx, overflow))
        set_paused(cx, overflow, true);
}

/* `bridge` is NULL if memory ran out for it, and then the credit goes back at once. */
static ALWAYS_INLINE void consume(ta_ctx *cx, struct call_bridge *bridge, size_t cost)
{
    if (unlikely(!bridge)) {
        tai_cross_loop_grant(cx, cost);
        return;
    }
    credit_spend(&bridge->received, cost);
    credit_consume(&bridge->received, cost);
    if (unlikely(credit_grant_is_due(&bridge->received, cx->options.limits.target_credit_bytes)))
        tai_cross_loop_grant(cx, credit_take_grant(&bridge->received, SIZE_MAX));
}

static ALWAYS_INLINE bool must_wait(ta_ctx *cx, const struct call_bridge *bridge, ta_handle to,
                                    const struct actor *actor, const ta_method *method)
{
    if (unlikely(!bridge) ||
        (unlikely(bridge->overflows.count > 0) && table_find(&bridge->overflows, to)))
        return true;
    if (likely(actor))
        return !actor_has_room(cx, actor);
    return tai_readiness(cx, to, NULL) == TA_LATER &&
           (method != &tai_builtin_watch || !actor_find(cx, to));
}

static COLD void refuse_late(ta_ctx *cx, struct incoming_call call)
{
    tai_counters_add_incident(cx, INCIDENT_DROPPED);
    tai_mailbox_refuse(cx, &call, &tai_call_waited_too_long);
}

static NOINLINE void on_keyed_call(ta_ctx *cx, struct call_bridge *bridge, ta_handle to,
                                   struct incoming_call call)
{
    const struct keyed_hooks *keyed = keyed_hooks(cx);
    struct key key;
    int status = keyed->locate(cx, to, call.method, call.arguments, &key);
    if (status == TA_OK)
        status = !bridge || table_find(&bridge->overflows, to)
                     ? TA_LATER
                     : keyed->readiness(
                           cx, to, class_of(call.method, call.origin.token, call.context), NULL);
    if (status == TA_LATER)
        add_to_overflow(cx, bridge, to, keyed->find(cx, &key), call);
    else if (status != TA_OK)
        tai_mailbox_refuse(cx, &call, &cx->error.view);
    else if (call.deadline && loop_now(cx) >= call.deadline)
        refuse_late(cx, call);
    else
        keyed->deliver(cx, &key, &call);
}

static void on_call(ta_ctx *cx, const struct loop_message *message)
{
    struct call_message *sent = (struct call_message *)message;
    struct call_bridge *bridge = call_bridge_to(cx, cx->inbox.sender);
    ta_handle to = message->target;
    struct recipient recipient = recipient_of(cx, to, message->pointer);
    struct incoming_call call = {.method = message->pointer,
                                 .origin.token = sent->future,
                                 .context = sent->context,
                                 .deadline = message->number,
                                 .item = sent->item,
                                 .arguments = sent + 1};
    if (unlikely(!recipient.actor) && handle_is_keyed(to))
        on_keyed_call(cx, bridge, to, incoming_call_copy(&call, call.method));
    else if (unlikely(must_wait(cx, bridge, to, recipient.actor, call.method)))
        add_to_overflow(cx, bridge, to, actor_find(cx, to), incoming_call_copy(&call, call.method));
    else if (call.deadline && unlikely(loop_now(cx) >= call.deadline))
        refuse_late(cx, incoming_call_copy(&call, call.method));
    else
        deliver(cx, &recipient, &call);
    if (unlikely(handle_is_counted(to)))
        tai_reference_release(cx, to);

    size_t cost = cost_of(sent);
    context_release(sent->context.shared);
    consume(cx, bridge, cost);
}
