/*
 * Calls over a bridge: their credit, and the inlets where they wait for a target that is full.
 */
#include "actor/bridge.h"
#include "actor/handler.h"
#include "actor/relay.h"
#include "actor/send.h"
#include "actor/stream.h"

#include <tellask/heap.h>

enum { CALLS_IN_A_ROW = 256 };

/* Its table is the method, and its number the deadline. It holds its target. */
struct call_parcel {
    struct parcel parcel;
    struct origin origin;
    const ta_type *item;
};

/* It holds its target too. */
struct inlet {
    struct task task;
    struct bridge *bridge;
    ta_handle target;
    struct mailbox calls;
};

/* The sender's side. A pause's table is its target, and its number 0 to resume. */

static void on_pause(ta_ctx *cx, const struct parcel *parcel)
{
    struct bridge *bridge = tai_bridge_to(cx, cx->post.from);
    if (parcel->number) {
        tai_table_set(&bridge->paused, parcel->table, 0);
        return;
    }
    tai_table_remove(&bridge->paused, parcel->table);
    tai_loop_wake_all(cx, &bridge->waiting);
}

static void on_credit(ta_ctx *cx, const struct parcel *parcel)
{
    struct bridge *bridge = tai_bridge_to(cx, cx->post.from);
    bridge->credit += (int64_t)parcel->number;
    tai_mailbox_take_spares(cx, (struct segment *)parcel->table);
    tai_loop_wake_all(cx, &bridge->waiting);
}

static bool has_room(const struct bridge *bridge, ta_handle to)
{
    return bridge->credit > 0 &&
           (likely(bridge->paused.count == 0) || !table_find(&bridge->paused, table_key(to)));
}

int tai_bridge_readiness(ta_ctx *cx, ta_handle to, struct task *task)
{
    struct bridge *bridge = tai_bridge_to(cx, handle_loop(to));
    if (!bridge)
        return cx->error.view.code;
    return has_room(bridge, to) ? TA_OK : wait_in(&bridge->waiting, task);
}

static void on_call(ta_ctx *cx, const struct parcel *parcel);

int tai_bridge_call(ta_ctx *cx, ta_handle to, const struct request *request)
{
    struct bridge *bridge = tai_bridge_to(cx, handle_loop(to));
    if (unlikely(!bridge))
        return cx->error.view.code;
    if (unlikely(!has_room(bridge, to)) && !request->is_forced)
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
    call->parcel = (struct parcel){call->parcel.record, on_call, to, method, request->deadline};
    call->origin =
        (struct origin){request->peer, request->future ? request->future->slot.handle : 0};
    call->item = stream ? stream->type : NULL;
    bridge->credit -= (int64_t)record_size(&call->parcel.record);
    return TA_OK;
}

bool tai_bridge_tell(ta_ctx *cx, ta_handle to, const ta_method *method, const void *arguments)
{
    bool is_plain = !(method->arguments->flags & (TA_FLAG_DEEP | TA_FLAG_HANDLES)) && to &&
                    !handle_is_counted(to) && !handle_is_name(to, NAME_GROUP);
    struct bridge *bridge = is_plain ? tai_bridge_to(cx, handle_loop(to)) : NULL;
    struct call_parcel *call =
        bridge && has_room(bridge, to)
            ? tai_bridge_put(cx, bridge, sizeof *call, method->arguments, arguments)
            : NULL;
    if (!call)
        return false;
    *call = (struct call_parcel){{call->parcel.record, on_call, to, method, 0}, {0, 0}, NULL};
    bridge->credit -= (int64_t)record_size(&call->parcel.record);
    return true;
}

/* The receiver's side. */

static void set_paused(ta_ctx *cx, const struct inlet *inlet, bool is_paused)
{
    tai_bridge_errand(cx, (struct parcel){.open = on_pause,
                                          .target = loop_as_target(inlet->bridge->to),
                                          .table = table_key(inlet->target),
                                          .number = is_paused});
}

static void remove_first(ta_ctx *cx, struct inlet *inlet)
{
    mailbox_remove_first(cx, &inlet->calls);
    cx->mail--;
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
    for (unsigned i = 0; inlet->calls.first; i++) {
        int status =
            i < CALLS_IN_A_ROW ? tai_readiness(cx, inlet->target, task) : wait_in(&cx->tasks, task);
        if (status == TA_LATER)
            return;
        bool is_gone = status == TA_ESTALE || status == TA_ENOACTOR;
        const struct message *message = mailbox_first(&inlet->calls);
        if (status == TA_OK || is_gone)
            tai_relay(cx, inlet->target, message, message + 1);
        else
            tai_message_drop(cx, message, &cx->error.view);
        remove_first(cx, inlet);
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
            for (; inlet->calls.first; remove_first(cx, inlet))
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
    set_paused(cx, inlet, true);
    return inlet;
}

static void park(ta_ctx *cx, struct inlet *inlet, const struct delivery *delivery)
{
    ta_handle who;
    if (!inlet)
        tai_delivery_refuse(cx, delivery, &tai_out_of_memory);
    if (!inlet || !tai_delivery_accept(cx, delivery, &who))
        return;
    struct message *message = tai_mailbox_put(cx, &inlet->calls, MAILBOX_BACK, sizeof *message,
                                              delivery->method->arguments, delivery->arguments);
    if (message) {
        *message = (struct message){message->record, delivery->method, who};
        cx->mail++;
        return;
    }
    if (delivery->origin.token)
        promise_release(cx, slots_find(&cx->promises, who));
    tai_delivery_refuse(cx, delivery, &cx->error.view);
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

static bool must_wait(ta_ctx *cx, ta_handle to, const ta_method *method)
{
    const struct actor *actor = actor_find(cx, to);
    if (likely(actor))
        return !actor_has_room(cx, actor) && method != &tai_builtin_watch;
    return tai_readiness(cx, to, NULL) == TA_LATER;
}

static NOINLINE void take_call(ta_ctx *cx, struct bridge *bridge, struct call_parcel *call)
{
    ta_handle to = call->parcel.target;
    struct delivery delivery = {call->parcel.table, call->origin, call->parcel.number, call->item,
                                call + 1};
    struct inlet *inlet = bridge && unlikely(bridge->inlets.count > 0)
                              ? table_get(&bridge->inlets, table_key(to))
                              : NULL;
    if (likely(bridge && !inlet && !must_wait(cx, to, delivery.method)))
        tai_deliver(cx, to, &delivery);
    else
        park(cx, inlet || !bridge ? inlet : open_inlet(cx, bridge, to), &delivery);
    if (unlikely(handle_is_counted(to)))
        tai_names_release(cx, to);
}

static void on_call(ta_ctx *cx, const struct parcel *parcel)
{
    struct call_parcel *call = (struct call_parcel *)parcel;
    const ta_method *method = parcel->table;
    struct bridge *bridge = tai_bridge_to(cx, cx->post.from);
    struct actor *actor = actor_find(cx, parcel->target);
    if (likely(actor && bridge && bridge->inlets.count == 0 && actor_is_idle(cx, actor) &&
               method->interface == actor->behavior->interface && method_is_usual(method) &&
               !parcel->number))
        handler_run_now(cx, actor, method, call->origin, NULL, call + 1);
    else
        take_call(cx, bridge, call);

    size_t spent = record_size(&parcel->record) + (bridge ? bridge->spent : 0);
    bool grants = !bridge || spent > cx->options.limits.target_credit_bytes / 4;
    if (unlikely(grants))
        grant(cx, spent);
    if (bridge)
        bridge->spent = grants ? 0 : spent;
}
