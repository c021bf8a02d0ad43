#include "actor/cross_loop_credit.h"

#include "actor/core/keyed.h"

#include <tellask/heap.h>

static void free_pause(struct target_pause *pause)
{
    list_remove(&pause->admit.link);
    ta_free(pause);
}

static void admit_to_target(ta_ctx *cx, struct task *task)
{
    struct target_pause *pause = container_of(task, struct target_pause, admit);
    struct call_bridge *bridge = pause->bridge;
    if (!pause->is_lifted)
        return;
    if (!credit_is_available(&bridge->credit)) {
        task_queue(&bridge->waiting, task);
    } else if (tai_loop_wake_some(cx, &pause->waiting)) {
        task_queue(&cx->tasks, task);
    } else {
        tai_table_remove(&bridge->paused, pause->target);
        free_pause(pause);
    }
}

static struct target_pause *open_pause(struct call_bridge *bridge, ta_handle target)
{
    struct target_pause *pause = ta_alloc(sizeof *pause);
    if (!pause || !tai_table_set(&bridge->paused, target, (uintptr_t)pause)) {
        ta_free(pause);
        return NULL;
    }
    *pause =
        (struct target_pause){.admit.run = admit_to_target, .bridge = bridge, .target = target};
    list_init(&pause->waiting);
    return pause;
}

/* `subject` is the target. `number` is 1 to pause and 0 to resume. */
static void on_pause(ta_ctx *cx, const struct loop_message *message)
{
    struct call_bridge *bridge = call_bridge_to(cx, cx->inbox.sender);
    struct target_pause *pause = table_get(&bridge->paused, message->subject);
    if (!pause && (!message->number || !(pause = open_pause(bridge, message->subject))))
        return;
    pause->is_lifted = !message->number;
    if (!pause->is_lifted)
        return;
    bridge->overfill -= pause->overfill;
    pause->overfill = 0;
    task_queue(&cx->tasks, &pause->admit);
}

struct target_pause *tai_cross_loop_pause_of(const struct call_bridge *bridge, ta_handle to)
{
    struct target_pause *pause = table_get(&bridge->paused, to);
    if ((!pause || pause->is_lifted) && handle_is_keyed(to))
        pause = table_get(&bridge->paused, keyed_every_target(handle_loop(to)));
    return pause && !pause->is_lifted ? pause : NULL;
}

void tai_cross_loop_note_overfill(struct call_bridge *bridge, ta_handle to, size_t cost)
{
    struct target_pause *pause = tai_cross_loop_pause_of(bridge, to);
    if (!pause)
        return;
    pause->overfill += cost;
    bridge->overfill += cost;
}

static void lift_pauses(ta_ctx *cx, struct call_bridge *bridge)
{
    table_each(entry, &bridge->paused)
    {
        struct target_pause *pause = load_pointer(&entry->value);
        tai_loop_wake_all(cx, &pause->waiting);
        free_pause(pause);
    }
    tai_table_free(&bridge->paused);
    bridge->overfill = 0;
}

static void admit_to_bridge(ta_ctx *cx, struct task *task)
{
    struct call_bridge *bridge = container_of(task, struct call_bridge, admit);
    if (credit_is_available(&bridge->credit) && tai_loop_wake_some(cx, &bridge->waiting))
        task_queue(&cx->tasks, task);
}

static void on_credit(ta_ctx *cx, const struct loop_message *message)
{
    struct call_bridge *bridge = call_bridge_to(cx, cx->inbox.sender);
    credit_add(&bridge->credit, (size_t)message->number);
    tai_records_take_spares(cx, (struct segment *)message->pointer);
    admit_to_bridge(cx, &bridge->admit);
}

int tai_cross_loop_readiness(ta_ctx *cx, ta_handle to, struct task *task)
{
    struct call_bridge *bridge = call_bridge_to(cx, handle_loop(to));
    if (!bridge)
        return cx->error.view.code;
    struct list *queue = call_bridge_blocker(bridge, to);
    return queue ? wait_in(queue, task) : TA_OK;
}

void tai_cross_loop_grant(ta_ctx *cx, size_t credit)
{
    struct segment *spares = tai_records_give_spares(cx, credit);
    struct loop_message message = {.handle = on_credit,
                                   .target = loop_as_target(cx->inbox.sender),
                                   .pointer = spares,
                                   .number = credit};
    if (!tai_bridge_send(cx, message))
        tai_records_take_spares(cx, spares);
}

void tai_cross_loop_set_paused(ta_ctx *cx, unsigned loop, ta_handle target, bool is_paused)
{
    tai_bridge_send(cx, (struct loop_message){.handle = on_pause,
                                              .target = loop_as_target(loop),
                                              .subject = target,
                                              .number = is_paused});
}

void tai_cross_loop_init_bridge(ta_ctx *cx, struct bridge *base)
{
    struct call_bridge *bridge = (struct call_bridge *)base;
    bridge->credit = bridge->received = credit_of(cx->options.limits.target_credit_bytes);
    bridge->admit.run = admit_to_bridge;
    list_init(&bridge->waiting);
}

void tai_cross_loop_reset_credit(ta_ctx *cx)
{
    for (size_t i = 0; i < bridge_count(&cx->bridges); i++) {
        struct call_bridge *bridge = (struct call_bridge *)bridge_at(&cx->bridges, i);
        if (!bridge)
            continue;
        bridge->credit = credit_of(cx->options.limits.target_credit_bytes);
        lift_pauses(cx, bridge);
        tai_loop_wake_all(cx, &bridge->waiting);
    }
}

void tai_cross_loop_close_bridges(ta_ctx *cx)
{
    for (size_t i = 0; i < bridge_count(&cx->bridges); i++) {
        struct call_bridge *bridge = (struct call_bridge *)bridge_at(&cx->bridges, i);
        if (!bridge)
            continue;
        lift_pauses(cx, bridge);
        list_remove(&bridge->admit.link);
        tai_table_free(&bridge->overflows);
    }
}
