/*
 * Spawning: an actor is made whole by its spawner, and then given to its loop.
 */
#include "actor/bridge.h"
#include "actor/group.h"
#include "actor/memory.h"
#include "actor/supervision.h"
#include "value/type.h"

#include <tellask/heap.h>

/* What is asked for. */
struct order {
    const ta_behavior *behavior;
    const void *state;
    const void *arguments;
    ta_spawn_options options;
};

static void discard(ta_ctx *cx, struct actor *actor)
{
    const struct message *start = mailbox_first(&actor->mailbox);
    if (start)
        tai_message_drop(
            cx, start,
            &(ta_error){TA_ENOACTOR, ta_error_name(TA_ENOACTOR), "the actor could not be started"});
    tai_mailbox_clear(cx, &actor->mailbox);
    tai_actor_free(cx, actor);
}

static void settle_in(ta_ctx *cx, struct actor *actor)
{
    if (!actor->mailbox.first)
        return;
    cx->mail++;
    cx->mail_bytes += actor->mailbox.bytes;
    task_queue(&cx->tasks, &actor->task);
}

/* Where it was made, it shares cache lines with the actors of other loops. */
static struct actor *move_here(struct actor *actor)
{
    size_t size = sizeof *actor + actor->behavior->state_size;
    struct actor *moved = ta_alloc(size);
    if (!moved)
        return actor;
    memcpy(moved, actor, size);
    ta_free(actor);
    list_init(&moved->owned);
    if (moved->extras && moved->extras->supervision)
        moved->extras->supervision->actor = moved;
    return moved;
}

static void on_placed(ta_ctx *cx, const struct parcel *parcel)
{
    struct actor *actor = move_here((struct actor *)parcel->table);
    if (!cx->stopping_all && tai_reference_open(cx, actor->handle, actor, NULL)) {
        settle_in(cx, actor);
        group_note_change(cx, actor->handle);
        return;
    }
    if (!cx->stopping_all)
        ta_log(cx, "the actor %s was not started: out of memory", actor->behavior->name);
    tai_names_erase(cx, actor->handle);
    discard(cx, actor);
}

/* False sets ta_last_error. */
static ALWAYS_INLINE bool equip(ta_ctx *cx, struct actor *actor, const struct order *order)
{
    const ta_method *start = order->behavior->start;
    if (start) {
        struct message *message = tai_mailbox_put(
            cx, &actor->mailbox, MAILBOX_BACK, sizeof *message, start->arguments, order->arguments);
        if (!message)
            return false;
        *message = (struct message){.record = message->record, .method = start};
    }
    if (unlikely(order->options.serial)) {
        if (!tai_actor_extras(actor))
            return !tai_error_no_memory(&cx->error);
        actor->extras->is_serial = true;
    }
    bool is_child = order->options.child || order->options.restart;
    return likely(!is_child) || tai_supervise(cx, actor, &order->options, order->arguments);
}

/* The errand leaves at once, so that no call to the actor can come before it. */
static bool place(ta_ctx *cx, struct actor *actor)
{
    struct parcel errand = {.open = on_placed, .target = actor->handle, .table = actor};
    if (!tai_bridge_errand(cx, errand))
        return !tai_error_no_memory(&cx->error);
    tai_bridge_flush(cx, handle_loop(errand.target));
    return true;
}

/* `name` is 0 for an actor of this loop that needs none. */
static ALWAYS_INLINE ta_handle spawn(ta_ctx *cx, const struct order *order, ta_handle name)
{
    const ta_behavior *behavior = order->behavior;
    struct actor *actor = tai_alloc_zeroed(size_add(sizeof *actor, behavior->state_size));
    bool is_here = !name || loop_owns(cx, name);
    ta_handle handle = actor && is_here ? tai_reference_open(cx, name, actor, NULL) : name;
    if (unlikely(!actor || !handle)) {
        ta_free(actor);
        tai_error_no_memory(&cx->error);
        return 0;
    }
    actor->behavior = behavior;
    actor->handle = handle;
    actor->task.run = tai_actor_run;
    list_init(&actor->owned);
    if (order->state)
        memcpy(actor->state, order->state, behavior->state_size);

    bool is_known = !name || tai_names_record(cx, name, (uintptr_t)behavior) ||
                    !tai_error_no_memory(&cx->error);
    if (likely(is_known && equip(cx, actor, order) && (is_here || place(cx, actor)))) {
        if (is_here)
            settle_in(cx, actor);
        return handle;
    }
    if (is_here)
        tai_reference_close(cx, handle);
    else
        tai_names_erase(cx, name);
    discard(cx, actor);
    return 0;
}

static ta_handle spawn_group(ta_ctx *cx, const struct order *order)
{
    ta_handle group = tai_group_new(cx, order->options.group, order->options.loop);
    if (!group)
        loop_fail(cx, TA_ELIMIT, "a runtime can start 33 million groups");
    for (unsigned i = 0; group && i < order->options.group; i++) {
        if (spawn(cx, order, tai_group_member(cx, group, i)))
            continue;
        while (i-- > 0)
            ta_raw_stop(cx, tai_group_member(cx, group, i));
        return 0;
    }
    return group;
}

static NOINLINE int check(ta_ctx *cx, struct order *order)
{
    const ta_method *start = order->behavior->start;
    if (cx->stopping_all)
        return loop_fail(cx, TA_ENOACTOR, "the runtime is closing, and starts no more actors");
    if (cx->turn.starved)
        return tai_loop_starved(cx);
    if (tai_options_choose_loop(cx, &order->options.loop) != TA_OK)
        return TA_EINVAL;
    if (order->options.group > MAX_GROUP || order->options.restart > TA_RESTART_ALL)
        return loop_fail(cx, TA_EINVAL,
                         "a group has at most %d actors, and `restart` is a ta_restart", MAX_GROUP);
    if (start && (start->arguments->flags & TA_FLAG_STREAMS))
        return loop_fail(cx, TA_EINVAL, "a stream cannot be a start argument; send it in a call");
    if (!start || order->arguments)
        return TA_OK;
    void *zeros = arena_alloc(&cx->arena, start->arguments->size);
    if (!zeros)
        return tai_error_no_memory(&cx->error);
    tai_type_zero(start->arguments, zeros);
    order->arguments = zeros;
    return TA_OK;
}

ta_handle ta_raw_spawn(ta_ctx *cx, const ta_behavior *behavior, const void *state,
                       const void *arguments, const ta_spawn_options *options)
{
    cx = loop_of(cx);
    struct order order = {behavior, state, arguments, {0}};
    if (options)
        order.options = *options;
    if (unlikely(options || behavior->start || cx->stopping_all) && check(cx, &order) != TA_OK)
        return 0;
    if (unlikely(order.options.group > 0))
        return spawn_group(cx, &order);

    unsigned loop = order.options.loop ? order.options.loop - 1
                    : cx->turn.actor   ? cx->number
                                       : cx->next_place++ % cx->options.threads;
    bool needs_name = loop != cx->number || (cx->options.threads > 1 && !cx->turn.actor);
    return spawn(cx, &order, needs_name ? tai_names_new(cx, loop, NAME_PLACED) : 0);
}
