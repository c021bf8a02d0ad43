/*
 * Spawning. The spawner builds the whole actor, with its start call in the mailbox, and then gives
 * it to its loop. So the start function runs before any other call.
 */
#include "actor/spawn.h"

#include "actor/mailbox.h"
#include "actor/run.h"
#include "actor/state.h"
#include "actor/supervision.h"
#include "loop/bridge.h"
#include "loop/options.h"
#include "value/type.h"

#include <tellask/heap.h>

/* The arguments of ta_spawn. */
struct spawn_spec {
    const ta_behavior *behavior;
    struct first_state state;
    const void *arguments;
    ta_spawn_options options;
};

static void discard(ta_ctx *cx, struct actor *actor)
{
    const struct message *start = records_first(&actor->mailbox);
    if (start)
        tai_message_drop(
            cx, start,
            &(ta_error){TA_ENOACTOR, ta_error_name(TA_ENOACTOR), "the actor could not be started"});
    tai_records_clear(cx, &actor->mailbox);
    tai_actor_free(cx, actor);
}

static void schedule_start(ta_ctx *cx, struct actor *actor)
{
    if (!actor->mailbox.first)
        return;
    cx->memory.queued_calls++;
    cx->memory.mailbox_bytes += actor->mailbox.bytes;
    task_queue(&cx->tasks, &actor->task);
}

/*
 * Reallocates an actor on its own loop, so that it shares no cache line with other loops' actors.
 * An object may point into itself, so it stays where it was made.
 */
static struct actor *move_here(struct actor *actor)
{
    if (actor->has_object || state_slack(actor->behavior) > 0)
        return actor;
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

static void on_placed(ta_ctx *cx, const struct loop_message *message)
{
    struct actor *actor = move_here((struct actor *)message->pointer);
    if (!actor_loop(cx)->spawning.is_refused &&
        tai_reference_open(cx, actor->handle, actor, NULL)) {
        schedule_start(cx, actor);
        group_note_change(cx, actor->handle);
        return;
    }
    if (!actor_loop(cx)->spawning.is_refused)
        ta_log(cx, "the actor %s was not started: out of memory", actor->behavior->name);
    tai_names_erase(cx, actor->handle);
    discard(cx, actor);
}

/*
 * Queues the start call and applies the options. Returns false, with ta_last_error set, on failure.
 */
static ALWAYS_INLINE bool configure(ta_ctx *cx, struct actor *actor, const struct spawn_spec *spec)
{
    const ta_method *start = spec->behavior->start;
    if (start) {
        struct message *message = tai_records_put(
            cx, &actor->mailbox, RECORDS_BACK, sizeof *message, start->arguments, spec->arguments);
        if (!message)
            return false;
        *message = (struct message){.record = message->record, .method = start};
    }
    if (unlikely(spec->options.serial)) {
        if (!tai_actor_extras(actor))
            return !tai_error_no_memory(&cx->error);
        actor->extras->is_serial = true;
    }
    bool is_child = spec->options.child || spec->options.restart;
    return likely(!is_child) ||
           tai_supervision_add_child(cx, actor, &spec->options, spec->state, spec->arguments);
}

/* The message is flushed at once, so that no call to the actor can overtake it. */
static bool send_to_loop(ta_ctx *cx, struct actor *actor)
{
    struct loop_message message = {.handle = on_placed, .target = actor->handle, .pointer = actor};
    if (!tai_bridge_send(cx, message))
        return !tai_error_no_memory(&cx->error);
    tai_bridge_flush(cx, handle_loop(message.target));
    return true;
}

/* Returns a zeroed actor with its first state; or NULL, with ta_last_error set. */
static ALWAYS_INLINE struct actor *allocate(ta_ctx *cx, const struct spawn_spec *spec)
{
    const ta_behavior *behavior = spec->behavior;
    if (unlikely(spec->state.construct || state_slack(behavior) > 0))
        return tai_object_new_actor(cx, behavior, spec->state);
    struct actor *actor = tai_alloc_zeroed(size_add(sizeof *actor, behavior->state_size));
    if (unlikely(!actor))
        tai_error_no_memory(&cx->error);
    else if (spec->state.from)
        memcpy(actor->state, spec->state.from, behavior->state_size);
    return actor;
}

/* `name` is 0 for an actor of this loop that needs no name. */
static ALWAYS_INLINE ta_handle spawn(ta_ctx *cx, const struct spawn_spec *spec, ta_handle name)
{
    const ta_behavior *behavior = spec->behavior;
    struct actor *actor = allocate(cx, spec);
    if (unlikely(!actor))
        return 0;
    actor->behavior = behavior;
    bool is_here = !name || loop_owns(cx, name);
    ta_handle handle = is_here ? tai_reference_open(cx, name, actor, NULL) : name;
    if (unlikely(!handle)) {
        tai_actor_free(cx, actor);
        tai_error_no_memory(&cx->error);
        return 0;
    }
    actor->handle = handle;
    actor->task.run = tai_actor_run;
    list_init(&actor->owned);

    bool is_known = !name || tai_names_record(cx, name, (uintptr_t)behavior) ||
                    !tai_error_no_memory(&cx->error);
    if (likely(is_known && configure(cx, actor, spec) && (is_here || send_to_loop(cx, actor)))) {
        if (is_here)
            schedule_start(cx, actor);
        return handle;
    }
    if (is_here)
        tai_reference_close(cx, handle);
    else
        tai_names_erase(cx, name);
    discard(cx, actor);
    return 0;
}

static NOINLINE ta_handle spawn_one(ta_ctx *cx, const struct spawn_spec *spec, ta_handle name)
{
    return spawn(cx, spec, name);
}

static ta_handle spawn_group(ta_ctx *cx, const struct spawn_spec *spec)
{
    ta_handle group = tai_group_new(cx, spec->options.group, spec->options.loop);
    if (!group)
        loop_fail(cx, TA_ELIMIT, "a runtime can start 33 million groups");
    for (unsigned i = 0; group && i < spec->options.group; i++) {
        if (spawn_one(cx, spec, tai_group_member(cx, group, i)))
            continue;
        while (i-- > 0)
            ta_raw_stop(cx, tai_group_member(cx, group, i));
        return 0;
    }
    return group;
}

static NOINLINE int check(ta_ctx *cx, struct spawn_spec *spec)
{
    const ta_method *start = spec->behavior->start;
    if (actor_loop(cx)->spawning.is_refused)
        return loop_fail(cx, TA_ENOACTOR, "the runtime is closing, and starts no more actors");
    if (turn_of(cx)->format_failed)
        return tai_turn_format_failure(cx);
    if (tai_options_choose_loop(cx, &spec->options.loop) != TA_OK)
        return TA_EINVAL;
    if (spec->options.group > MAX_GROUP || spec->options.restart > TA_RESTART_ALL)
        return loop_fail(cx, TA_EINVAL,
                         "a group has at most %d actors, and `restart` is a ta_restart", MAX_GROUP);
    if (start && (start->arguments->flags & TA_FLAG_STREAMS))
        return loop_fail(cx, TA_EINVAL, "a stream cannot be a start argument; send it in a call");
    if (!start || spec->arguments)
        return TA_OK;
    void *zeros = arena_alloc(&cx->arena, start->arguments->size);
    if (!zeros)
        return tai_error_no_memory(&cx->error);
    tai_type_zero(start->arguments, zeros);
    spec->arguments = zeros;
    return TA_OK;
}

static ALWAYS_INLINE ta_handle place(ta_ctx *cx, const ta_behavior *behavior,
                                     struct first_state state, const void *arguments,
                                     const ta_spawn_options *options)
{
    struct spawn_spec spec = {behavior, state, arguments, {0}};
    if (unlikely(behavior->durable)) {
        loop_fail(cx, TA_EINVAL, "%s is durable, so start it with ta_keyed", behavior->name);
        return 0;
    }
    if (options)
        spec.options = *options;
    if (unlikely(options || behavior->start || turn_of(cx)->format_failed ||
                 actor_loop(cx)->spawning.is_refused) &&
        check(cx, &spec) != TA_OK)
        return 0;
    if (unlikely(spec.options.group > 0))
        return spawn_group(cx, &spec);

    unsigned loop = spec.options.loop ? spec.options.loop - 1
                    : turn_of(cx)->actor
                        ? cx->number
                        : actor_loop(cx)->spawning.next_loop++ % cx->options.threads;
    bool needs_name = loop != cx->number || (cx->options.threads > 1 && !turn_of(cx)->actor);
    return spawn(cx, &spec, needs_name ? tai_names_new(cx, loop, NAME_PLACED) : 0);
}

struct actor *tai_spawn_here(ta_ctx *cx, const ta_behavior *behavior, struct first_state state)
{
    struct spawn_spec spec = {behavior, state, NULL, {0}};
    return check(cx, &spec) == TA_OK ? actor_find(cx, spawn_one(cx, &spec, 0)) : NULL;
}

ta_handle ta_raw_spawn(ta_ctx *cx, const ta_behavior *behavior, const void *state,
                       const void *arguments, const ta_spawn_options *options)
{
    return place(loop_of(cx), behavior, (struct first_state){NULL, state}, arguments, options);
}

ta_handle ta_raw_spawn_object(ta_ctx *cx, const ta_behavior *behavior, ta_constructor *construct,
                              const void *state, const void *arguments,
                              const ta_spawn_options *options)
{
    return place(loop_of(cx), behavior, (struct first_state){construct, state}, arguments, options);
}
