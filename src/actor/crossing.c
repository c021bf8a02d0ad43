/*
 * Calls over a bridge: their credit, and the inlets where they wait for a target that is full.
 */
#include "actor/bridge.h"
#include "actor/deliver.h"
#include "actor/relay.h"
#include "actor/send.h"
#include "actor/stream.h"

#include <tellask/heap.h>

enum { CALLS_IN_A_ROW = 256 };

/* Its table is the method, and its number the deadline. It holds its target. */
struct call_parcel {
    struct parcel parcel;
    ta_handle future;            /* 0 for a tell */
    struct call_context context; /* held */
    const ta_type *item;
};

static size_t cost_of(const struct call_parcel *call)
{
    return record_size(&call->parcel.record) + context_weight(call->context.shared);
}

/* It holds its target too. */
struct inlet {
    struct task task;
    struct bridge *bridge;
    ta_handle target;
    struct mailbox calls;
    bool has_paused; /* its sender */
};

/* The sender's side. */

/* For one target. It lasts until it has been lifted, and none wait in it any more. */
struct pause {
    struct task admit;
    struct bridge *bridge;
    ta_handle target;
    struct list waiting;
    bool is_lifted;
};

static void free_pause(struct pause *pause)
{
    list_remove(&pause->admit.link);
    ta_free(pause);
}

static void admit_to_target(ta_ctx *cx, struct task *task)
{
    struct pause *pause = container_of(task, struct pause, admit);
    struct bridge *bridge = pause->bridge;
    if (!pause->is_lifted)
        return;
    if (!credit_is_available(&bridge->credit)) {
        task_queue(&bridge->waiting, task);
    } else if (tai_loop_wake_some(cx, &pause->waiting)) {
        task_queue(&cx->tasks, task);
    } else {
        tai_table_remove(&bridge->paused, table_key(pause->target));
        free_pause(pause);
    }
}

static struct pause *open_pause(struct bridge *bridge, ta_handle target)
{
    struct pause *pause = ta_alloc(sizeof *pause);
    if (!pause || !tai_table_set(&bridge->paused, table_key(target), (uintptr_t)pause)) {
        ta_free(pause);
        return NULL;
    }
    *pause = (struct pause){.admit.run = admit_to_target, .bridge = bridge, .target = target};
    list_init(&pause->waiting);
    return pause;
}

/* Its table is the target, and its number 0 to resume. */
static void on_pause(ta_ctx *cx, const struct parcel *parcel)
{
    struct bridge *bridge = tai_bridge_to(cx, cx->post.from);
    struct pause *pause = table_get(&bridge->paused, parcel->table);
    if (!pause && (!parcel->number || !(pause = open_pause(bridge, (uintptr_t)parcel->table))))
        return;
    pause->is_lifted = !parcel->number;
    if (pause->is_lifted)
        task_queue(&cx->tasks, &pause->admit);
}

void tai_bridge_lift_pauses(ta_ctx *cx, struct bridge *bridge)
{
    table_each(entry, &bridge->paused)
    {
        struct pause *pause = load_pointer(&entry->value);
        tai_loop_wake_all(cx, &pause->waiting);
        free_pause(pause);
    }
    tai_table_free(&bridge->paused);
}

static void admit_to_bridge(ta_ctx *cx, struct task *task)
{
    struct bridge *bridge = container_of(task, struct bridge, admit);
    if (credit_is_available(&bridge->credit) && tai_loop_wake_some(cx, &bridge->waiting))
        task_queue(&cx->tasks, task);
}

static void on_credit(ta_ctx *cx, const struct parcel *parcel)
{
    struct bridge *bridge = tai_bridge_to(cx, cx->post.from);
    credit_add(&bridge->credit, parcel->number);
    tai_mailbox_take_spares(cx, (struct segment *)parcel->table);
    bridge->admit.run = admit_to_bridge;
    admit_to_bridge(cx, &bridge->admit);
}

/* Where a call to this target would have to wait; NULL if there is room. */
static struct list *queue_for(struct bridge *bridge, ta_handle to)
{
    struct pause *pause =
        likely(bridge->paused.count == 0) ? NULL : table_get(&bridge->paused, table_key(to));
    if (pause && !pause->is_lifted)
        return &pause->waiting;
    return credit_is_available(&bridge->credit) ? NULL : &bridge->waiting;
}

int tai_bridge_readiness(ta_ctx *cx, ta_handle to, struct task *task)
{
    struct bridge *bridge = tai_bridge_to(cx, handle_loop(to));
    if (!bridge)
        return cx->error.view.code;
    struct list *queue = queue_for(bridge, to);
    return queue ? wait_in(queue, task) : TA_OK;
}

static void on_call(ta_ctx *cx, const struct parcel *parcel);

int tai_bridge_call(ta_ctx *cx, ta_handle to, const struct request *request)
{
    struct bridge *bridge = tai_bridge_to(cx, handle_loop(to));
    if (unlikely(!bridge))
        return cx->error.view.code;
    if (unlikely(queue_for(bridge, to)) && !request->is_forced)
        return loop_full(
            cx, "the actor or its loop is behind (limit target_credit_bytes); wait for ta_ready");
    if (unlikely(handle_is_counted(to)) && !tai_names_retain(cx, to) &&
        request->method != &tai_builtin_watch)
        return tai_reference_stale(cx, to);

    struct named_call room;
    const void *arguments;
    const ta_method *method = tai_request_method(request, &room, &arguments);
    struct call_parcel *call =
        tai_bridge_put(cx, bridge, sizeof *call, method->arguments, arguments);
    if (unlikely(!call)) {
        tai_names_release(cx, to);
        return tai_error_prefix(&cx->error, "%s.%s", method_owner(method), method->name);
    }
    const struct stream *stream = future_stream(request->future);
    call->parcel = (struct parcel){call->parcel.record, on_call, to, method, request->deadline.due};
    call->future = request->future ? request->future->slot.handle : 0;
    call->context = call_context_retain(request->context);
    call->item = stream ? stream->type : NULL;
    credit_spend(&bridge->credit, cost_of(call));
    return TA_OK;
}

/* The receiver's side. */

static void set_paused(ta_ctx *cx, struct inlet *inlet, bool is_paused)
{
    if (inlet->has_paused == is_paused)
        return;
    inlet->has_paused = is_paused;
    tai_bridge_errand(cx, (struct parcel){.open = on_pause,
                                          .target = loop_as_target(inlet->bridge->to),
                                          .table = table_key(inlet->target),
                                          .number = is_paused});
}

static void close_inlet(ta_ctx *cx, struct inlet *inlet)
{
    set_paused(cx, inlet, false);
    tai_names_release(cx, inlet->target);
    list_remove(&inlet->task.link);
    ta_free(inlet);
}

static void drain(ta_ctx *cx, struct task *task)
{
    struct inlet *inlet = container_of(task, struct inlet, task);
    int status = TA_OK;
    for (unsigned i = 0; inlet->calls.first; i++) {
        /* A proxy that gives up does so for all the calls that have waited, and only until its next
         * task. */
        status = i < CALLS_IN_A_ROW || status == TA_ENOTSENT
                     ? tai_readiness(cx, inlet->target, task)
                     : wait_in(&cx->tasks, task);
        if (status == TA_LATER)
            return;
        bool is_gone = status == TA_ESTALE || status == TA_ENOACTOR;
        const struct message *message = mailbox_first(&inlet->calls);
        mailbox_offer_first(&inlet->calls, &cx->arena);
        if (status == TA_OK || is_gone)
            tai_relay(cx, inlet->target, message, message + 1);
        else
            tai_message_drop(cx, message, &cx->error.view);
        messages_remove_first(cx, &inlet->calls);
    }
    tai_table_remove(&inlet->bridge->inlets, table_key(inlet->target));
    close_inlet(cx, inlet);
}

void tai_bridge_close_inlets(ta_ctx *cx, const ta_error *why)
{
    for (size_t i = 0; i < buffer_count(&cx->post.bridges, struct bridge *); i++) {
        struct bridge *bridge = buffer_items(&cx->post.bridges, struct bridge *)[i];
        if (!bridge)
            continue;
        table_each(entry, &bridge->inlets)
        {
            struct inlet *inlet = load_pointer(&entry->value);
            for (; inlet->calls.first; messages_remove_first(cx, &inlet->calls))
                tai_message_drop(cx, mailbox_first(&inlet->calls), why);
            close_inlet(cx, inlet);
        }
        tai_table_free(&bridge->inlets);
    }
}

static struct inlet *open_inlet(ta_ctx *cx, struct bridge *bridge, ta_handle target)
{
    struct inlet *inlet = ta_alloc(sizeof *inlet);
    if (!inlet || !tai_table_set(&bridge->inlets, table_key(target), (uintptr_t)inlet)) {
        ta_free(inlet);
        return NULL;
    }
    *inlet = (struct inlet){.task.run = drain, .bridge = bridge, .target = target};
    tai_names_retain(cx, target);
    task_queue(&cx->tasks, &inlet->task);
    return inlet;
}

/* An actor's mailbox is full by now. A proxy may only be connecting, and then its own loop's
 * callers get a queue of this size too. */
static bool is_full(const ta_ctx *cx, const struct inlet *inlet)
{
    return !proxy_find(cx, inlet->target) ||
           inlet->calls.bytes >= cx->options.limits.target_credit_bytes;
}

static NOINLINE void park(ta_ctx *cx, struct bridge *bridge, ta_handle to, struct delivery call)
{
    struct inlet *inlet = bridge ? table_get(&bridge->inlets, table_key(to)) : NULL;
    if (!inlet && (!bridge || !(inlet = open_inlet(cx, bridge, to)))) {
        tai_delivery_refuse(cx, &call, &tai_out_of_memory);
        return;
    }
    tai_delivery_queue(cx, NULL, &inlet->calls, &call);
    if (is_full(cx, inlet))
        set_paused(cx, inlet, true);
}

static void grant(ta_ctx *cx, size_t credit)
{
    struct segment *spares = tai_mailbox_give_spares(cx, credit);
    struct parcel errand = {.open = on_credit,
                            .target = loop_as_target(cx->post.from),
                            .table = spares,
                            .number = credit};
    if (!tai_bridge_errand(cx, errand))
        tai_mailbox_take_spares(cx, spares);
}

/* `bridge` is NULL if memory ran out for it, and then the credit goes back at once. */
static ALWAYS_INLINE void consume(ta_ctx *cx, struct bridge *bridge, size_t cost)
{
    if (unlikely(!bridge)) {
        grant(cx, cost);
        return;
    }
    credit_spend(&bridge->received, cost);
    credit_consume(&bridge->received, cost);
    if (unlikely(credit_grant_is_due(&bridge->received, cx->options.limits.target_credit_bytes)))
        grant(cx, credit_take_grant(&bridge->received, SIZE_MAX));
}

static ALWAYS_INLINE bool must_wait(ta_ctx *cx, const struct bridge *bridge, ta_handle to,
                                    const struct actor *actor, const ta_method *method)
{
    if (unlikely(!bridge) ||
        (unlikely(bridge->inlets.count > 0) && table_find(&bridge->inlets, table_key(to))))
        return true;
    if (likely(actor))
        return !actor_has_room(cx, actor);
    return tai_readiness(cx, to, NULL) == TA_LATER &&
           (method != &tai_builtin_watch || !actor_find(cx, to));
}

static COLD void refuse_late(ta_ctx *cx, struct delivery call)
{
    tai_ledger_mishap(cx, MISHAP_DROPPED);
    tai_delivery_refuse(cx, &call, &tai_call_waited_too_long);
}

static void on_call(ta_ctx *cx, const struct parcel *parcel)
{
    struct call_parcel *sent = (struct call_parcel *)parcel;
    struct bridge *bridge = tai_bridge_to(cx, cx->post.from);
    ta_handle to = parcel->target;
    struct recipient recipient = recipient_of(cx, to, parcel->table);
    struct delivery call = {.method = parcel->table,
                            .origin.token = sent->future,
                            .context = sent->context,
                            .deadline = parcel->number,
                            .item = sent->item,
                            .arguments = sent + 1};
    if (unlikely(must_wait(cx, bridge, to, recipient.actor, call.method)))
        park(cx, bridge, to, delivery_as(&call, call.method));
    else if (call.deadline && unlikely(loop_now(cx) >= call.deadline))
        refuse_late(cx, delivery_as(&call, call.method));
    else
        deliver(cx, &recipient, &call);
    if (unlikely(handle_is_counted(to)))
        tai_names_release(cx, to);

    size_t cost = cost_of(sent);
    context_release(sent->context.shared);
    consume(cx, bridge, cost);
}
