#include "actor/supervision.h"

#include "actor/core/coroutine.h"
#include "actor/core/keep.h"
#include "actor/core/keyed.h"
#include "actor/future/promise.h"
#include "actor/mailbox.h"
#include "actor/state.h"
#include "loop/bridge.h"

#include <tellask/actor.h>
#include <tellask/heap.h>
#include <tellask/value.h>

static struct supervision *supervision_of(const struct actor *actor)
{
    return actor->extras ? actor->extras->supervision : NULL;
}

static bool is_starting(const struct actor *actor)
{
    const struct message *first = records_first(&actor->mailbox);
    const struct coroutine *occupant = actor->extras->occupant;
    return (first && first->method == actor->behavior->start) ||
           (occupant && occupant->call.method == actor->behavior->start);
}

/* A keyed actor's mailbox stays open, for the actor that takes its place. */
static void pause_for(ta_ctx *cx, struct actor *actor, unsigned pause)
{
    if (unlikely(actor_keyed(actor))) {
        actor_keyed(actor)->fell_in_start |= is_starting(actor);
        pause = PAUSE_CRASHED;
    }
    actor->pauses |= pause;
    task_queue(&cx->tasks, &actor->task);
}

/* Stopping. */

static void on_told_to_stop(ta_ctx *cx, const struct loop_message *message)
{
    struct actor *actor = actor_find(cx, message->target);
    if (actor)
        pause_for(cx, actor, PAUSE_STOPPING);
}

/* Returns false if the handle is stale. */
static bool stop_one(ta_ctx *cx, ta_handle handle)
{
    struct loop_message message = {.handle = on_told_to_stop, .target = handle};
    if (!loop_owns(cx, handle))
        return tai_bridge_send(cx, message);
    on_told_to_stop(cx, &message);
    return reference_find(cx, handle) != NULL;
}

int ta_raw_stop(ta_ctx *cx, ta_handle handle)
{
    cx = loop_of(cx);
    const struct reference *reference = reference_find(cx, handle);
    if (handle_is_keyed(handle))
        return loop_fail(
            cx, TA_EINVAL,
            "ta_stop is not for a keyed reference; a keyed actor can stop its ta_self");
    if (handle_is_counted(handle) || (reference && !reference_actor(reference)))
        return loop_fail(cx, TA_EINVAL,
                         "ta_stop is for an actor of this runtime; see ta_disconnect");
    bool is_group = handle_is_name(handle, NAME_GROUP);
    bool found = !is_group && handle && stop_one(cx, handle);
    for (unsigned i = 0; is_group && i < tai_group_count(handle); i++)
        found |= stop_one(cx, tai_group_member(cx, handle, i));
    return found ? TA_OK : tai_reference_stale(cx, handle);
}

/* The parent's side. */

static void forget_child(ta_ctx *cx, struct child *child)
{
    list_remove(&child->owned.link);
    list_remove(&child->running);
    slots_release(&actor_loop(cx)->supervisor.children, &child->slot);
}

static void end_child(ta_ctx *cx, struct owned *owned, const ta_error *why)
{
    (void)why;
    struct child *child = container_of(owned, struct child, owned);
    if (child->parent)
        stop_one(cx, child->actor);
    forget_child(cx, child);
}

/* `pointer` is the child's behavior if the child has crashed too often, and otherwise NULL. */
static void on_child_gone(ta_ctx *cx, const struct loop_message *message)
{
    struct child *child = slots_find(&actor_loop(cx)->supervisor.children, message->target);
    const ta_behavior *behavior = message->pointer;
    if (child && child->parent && behavior) {
        struct error error;
        tai_error_set(&error, TA_EFAILED, "its child %s crashed too often (option max_restarts)",
                      behavior->name);
        tai_actor_crash(cx, child->parent, &error.view);
    }
    if (child)
        forget_child(cx, child);
}

static void restart_on_request(ta_ctx *cx, struct task *task)
{
    struct supervision *self = container_of(task, struct supervision, restart);
    if (self->actor->pauses & PAUSE_CRASHED)
        return;
    self->is_restart_requested = true;
    pause_for(cx, self->actor, PAUSE_CRASHED);
}

/*
 * If the actor has a turn queued, that runs first. Should it crash too, it then does so before this
 * restart, and does not cause a second one.
 */
static void on_told_to_restart(ta_ctx *cx, const struct loop_message *message)
{
    struct actor *actor = actor_find(cx, message->target);
    if (!actor || (actor->pauses & (PAUSE_CRASHED | PAUSE_BACKOFF)))
        return;
    struct supervision *self = supervision_of(actor);
    self->requested_delay_ms = (uint32_t)message->number;
    self->restart.run = restart_on_request;
    if (list_is_linked(&actor->task.link))
        task_queue(&cx->tasks, &self->restart);
    else
        restart_on_request(cx, &self->restart);
}

static struct list *restart_set_of(ta_ctx *cx, const struct child *child)
{
    return child->parent ? &child->parent->extras->restart_set
                         : &actor_loop(cx)->supervisor.restart_set;
}

/* Each sibling is told once, however many others crash before it has restarted. */
static void on_child_restarts_all(ta_ctx *cx, const struct loop_message *message)
{
    struct child *crashed = slots_find(&actor_loop(cx)->supervisor.children, message->target);
    if (!crashed)
        return;
    struct list *set = restart_set_of(cx, crashed);
    list_remove(&crashed->running);
    for (struct list *node; (node = list_take(set));)
        tai_bridge_send(
            cx, (struct loop_message){.handle = on_told_to_restart,
                                      .target = container_of(node, struct child, running)->actor,
                                      .number = message->number});
}

static void on_child_restarted(ta_ctx *cx, const struct loop_message *message)
{
    struct child *child = slots_find(&actor_loop(cx)->supervisor.children, message->target);
    if (child && !list_is_linked(&child->running))
        list_append(restart_set_of(cx, child), &child->running);
}

static uint32_t or_default(uint32_t given, uint32_t usual)
{
    return given ? given : usual;
}

bool tai_supervision_add_child(ta_ctx *cx, struct actor *actor, const ta_spawn_options *options,
                               struct first_state first, const void *arguments)
{
    const ta_behavior *behavior = actor->behavior;
    bool keeps_state = options->restart && first.from;
    size_t state_size = keeps_state ? size_add(behavior->state_size, state_slack(behavior)) : 0;
    struct supervision *self =
        tai_actor_extras(actor) ? tai_alloc_zeroed(size_add(sizeof *self, state_size)) : NULL;
    bool has_set = options->restart != TA_RESTART_ALL || !turn_of(cx)->actor ||
                   tai_actor_extras(turn_of(cx)->actor);
    struct child *child = self && has_set ? slots_take(&actor_loop(cx)->supervisor.children) : NULL;
    if (!child) {
        ta_free(self);
        return !tai_error_no_memory(&cx->error);
    }
    *child = (struct child){.slot = child->slot,
                            .owned.end = end_child,
                            .parent = turn_of(cx)->actor,
                            .actor = actor->handle};
    if (options->restart == TA_RESTART_ALL)
        list_append(restart_set_of(cx, child), &child->running);
    owned_give(cx, turn_of(cx)->actor, &child->owned);

    actor->extras->supervision = self;
    self->actor = actor;
    self->child = child->slot.handle;
    self->options = *options;
    self->options.max_restarts = or_default(options->max_restarts, 5);
    self->options.steady_ms = or_default(options->steady_ms, 10000);
    self->options.backoff_ms = or_default(options->backoff_ms, 10);
    self->options.max_backoff_ms = or_default(options->max_backoff_ms, 10000);
    self->started_at = loop_now(cx);
    self->first.construct = first.construct;
    if (keeps_state && !(self->first.from = tai_object_keep(cx, behavior, self->storage, first)))
        return false;
    if (!options->restart || !behavior->start)
        return true;
    self->arguments = tai_keep(cx, behavior->start->arguments, arguments, SIZE_MAX, &cx->error);
    return self->arguments != NULL;
}

/* The actor's own side. */

void tai_actor_crash(ta_ctx *cx, struct actor *actor, const ta_error *error)
{
    /* A durable actor that is only stopping would still store its changes. */
    unsigned crashed = actor->is_durable && !actor->extras->crash ? 0 : PAUSE_CRASHED;
    if (actor->pauses & (PAUSE_STOPPING | crashed | PAUSE_BACKOFF))
        return;
    tai_counters_add_incident(cx, INCIDENT_CRASH);
    const struct keyed_actor *keyed = actor_keyed(actor);
    ta_log(cx, "the actor %s%s%s crashed: %s: %s", actor->behavior->name, keyed ? " " : "",
           keyed ? tai_quote(keyed->key, strlen(keyed->key)).text : "", error->name,
           error->message);
    if (tai_actor_extras(actor))
        actor->extras->crash = tai_error_copy(error);
    pause_for(cx, actor, actor->extras ? PAUSE_CRASHED : PAUSE_STOPPING);
}

static void destroy_first_state(ta_ctx *cx, struct supervision *self)
{
    if (self->first.construct && self->first.from)
        object_destroy(cx, self->actor->behavior, (void *)self->first.from);
    self->first.from = NULL;
}

/* An actor still has objects here only if it never started. */
void tai_actor_free(ta_ctx *cx, struct actor *actor)
{
    struct supervision *self = supervision_of(actor);
    if (unlikely(actor->has_object))
        object_destroy(cx, actor->behavior, actor->state);
    if (self) {
        destroy_first_state(cx, self);
        bool gave_up = self->restarts > self->options.max_restarts;
        tai_bridge_send(cx, (struct loop_message){.handle = on_child_gone,
                                                  .target = self->child,
                                                  .pointer = gave_up ? actor->behavior : NULL});
        list_remove(&self->restart.link);
        ta_drop(cx, self->arguments);
        ta_free(self);
    }
    if (actor->extras) {
        if (actor->extras->keyed)
            keyed_hooks(cx)->forget(cx, actor->extras->keyed);
        tai_error_free(actor->extras->crash);
        list_remove(&actor->extras->blocked.link);
    }
    ta_free(actor->extras);
    ta_free(actor_block(actor));
}

static bool is_yet_to_start(const struct actor *actor)
{
    const struct message *first = records_first(&actor->mailbox);
    return first && first->method == actor->behavior->start && !(actor->pauses & PAUSE_DEFERRED);
}

void tai_actor_tear_down(ta_ctx *cx, struct actor *actor, const ta_error *why)
{
    const ta_behavior *behavior = actor->behavior;
    const struct supervision *self = supervision_of(actor);
    bool has_state =
        self && self->first.construct ? actor->has_object : !(actor->pauses & PAUSE_BACKOFF);
    tai_coroutine_unwind_all(cx, &actor->owned);
    if (behavior->on_stop && has_state && !is_yet_to_start(actor)) {
        turn_begin(cx, actor, TURN_OTHER, behavior->name, "on_stop");
        behavior->on_stop(actor->state, cx);
        turn_end(cx);
    }
    if (actor->has_object) {
        turn_begin(cx, actor, TURN_OTHER, behavior->name, "the destructor");
        actor->has_object = false;
        object_destroy(cx, behavior, actor->state);
        turn_end(cx);
    }
    tai_owned_end_all(cx, &actor->owned, why);
}

static void tell_watchers(ta_ctx *cx, struct actor_extras *extras)
{
    while (!list_is_empty(&extras->watchers)) {
        struct promise *promise = container_of(extras->watchers.next, struct promise, owned.link);
        if (extras->crash)
            tai_promise_fail(cx, promise, extras->crash);
        else
            tai_promise_answer(cx, promise, NULL);
    }
    tai_loop_wake_all(cx, &extras->waiting);
}

static NOINLINE void end_all_work(ta_ctx *cx, struct actor *actor)
{
    struct error stopped;
    tai_error_set(&stopped, TA_ENOACTOR, "the actor %s has stopped", actor->behavior->name);
    tai_actor_tear_down(cx, actor, &stopped.view);
    size_t dropped = 0;
    for (const struct message *message; (message = records_first(&actor->mailbox));) {
        dropped += !message->promise && message->method->interface &&
                   message->method != &tai_builtin_stop && message->method != &tai_builtin_deliver;
        tai_message_drop(cx, message, &stopped.view);
        actor_remove_first(cx, actor);
    }
    if (dropped > 0)
        ta_log(cx, "%s; tells in its mailbox that did not run: %zu", stopped.view.message, dropped);

    struct supervision *self = supervision_of(actor);
    if (self && timer_is_set(&self->backoff)) {
        tai_timers_clear(&cx->timers, &self->backoff);
        tai_timers_unreserve(&cx->timers, 1);
    }
    if (self && self->first.construct) {
        turn_begin(cx, NULL, TURN_OTHER, actor->behavior->name, "the destructor");
        destroy_first_state(cx, self);
        turn_end(cx);
    }
    if (actor->extras)
        tell_watchers(cx, actor->extras);
}

void tai_actor_stop_now(ta_ctx *cx, struct actor *actor)
{
    actor->pauses |= PAUSE_STOPPING;
    if (actor->behavior->on_stop || actor->has_object || actor->mailbox.first || actor->extras ||
        !list_is_empty(&actor->owned))
        end_all_work(cx, actor);
    list_remove(&actor->task.link);
    tai_reference_close(cx, actor->handle);
    tai_actor_free(cx, actor);
}

/* The message is flushed at once, so that no crash caused by the new start can overtake it. */
static void report_restart(ta_ctx *cx, const struct supervision *self)
{
    if (tai_bridge_send(
            cx, (struct loop_message){.handle = on_child_restarted, .target = self->child}) &&
        !loop_owns(cx, self->child))
        tai_bridge_flush(cx, handle_loop(self->child));
}

/* A constructor that fails is one more crash. */
static void renew_state(ta_ctx *cx, struct actor *actor, struct first_state first)
{
    if (!first.construct) {
        tai_object_make(cx, actor->behavior, actor->state, first);
        return;
    }
    turn_begin(cx, actor, TURN_OTHER, actor->behavior->name, "the constructor");
    if (tai_object_make(cx, actor->behavior, actor->state, first))
        actor->has_object = true;
    else
        tai_actor_crash(cx, actor, &cx->error.view);
    turn_end(cx);
}

static void on_backoff_over(ta_ctx *cx, struct timer *timer)
{
    struct supervision *self = container_of(timer, struct supervision, backoff);
    struct actor *actor = self->actor;
    const ta_method *start = actor->behavior->start;
    tai_timers_unreserve(&cx->timers, 1);
    if (start && !is_yet_to_start(actor) &&
        actor_post(cx, actor, RECORDS_FRONT, &(struct message){.method = start}, self->arguments) !=
            TA_OK) {
        actor->extras->crash = tai_error_copy(&cx->error.view);
        pause_for(cx, actor, PAUSE_STOPPING);
        return;
    }
    self->started_at = loop_now(cx);
    if (self->options.restart == TA_RESTART_ALL)
        report_restart(cx, self);
    actor->pauses &= ~(unsigned)PAUSE_BACKOFF;
    renew_state(cx, actor, self->first);
    group_note_change(cx, actor->handle);
    task_queue(&cx->tasks, &actor->task);
}

/* Computes the backoff. Returns false if the actor has crashed too often. */
static bool count_crash(ta_ctx *cx, struct supervision *self, uint64_t *delay_ms)
{
    const ta_spawn_options *options = &self->options;
    if (loop_now(cx) - self->started_at >= options->steady_ms * MILLISECOND)
        self->restarts = 0;
    uint64_t doubled = (uint64_t)options->backoff_ms << size_min(self->restarts, 31);
    *delay_ms = u64_min(doubled, options->max_backoff_ms);
    if (++self->restarts > options->max_restarts)
        return false;
    if (options->restart == TA_RESTART_ALL)
        tai_bridge_send(cx, (struct loop_message){.handle = on_child_restarts_all,
                                                  .target = self->child,
                                                  .number = *delay_ms});
    return true;
}

void tai_actor_stop_or_restart(ta_ctx *cx, struct actor *actor)
{
    if (unlikely(actor_keyed(actor))) {
        keyed_hooks(cx)->unload(cx, actor);
        return;
    }
    struct supervision *self = supervision_of(actor);
    uint64_t delay_ms = self ? self->requested_delay_ms : 0;
    if ((actor->pauses & PAUSE_STOPPING) || !self || !self->options.restart ||
        (!self->is_restart_requested && !count_crash(cx, self, &delay_ms)) ||
        !tai_timers_reserve(&cx->timers, 1)) {
        tai_actor_stop_now(cx, actor);
        return;
    }
    struct error restarted;
    tai_error_set(&restarted, TA_ENOACTOR, "the actor %s has been restarted",
                  actor->behavior->name);
    tai_actor_tear_down(cx, actor, &restarted.view);
    tai_error_free(actor->extras->crash);
    actor->extras->crash = NULL;
    self->is_restart_requested = false;
    list_remove(&self->restart.link);
    actor->pauses = (actor->pauses & PAUSE_STOPPING) | PAUSE_BACKOFF;
    group_note_change(cx, actor->handle);
    tai_timers_set(&cx->timers, &self->backoff, tai_loop_later(cx, delay_ms), on_backoff_over);
}

void tai_actor_stop_all(ta_ctx *cx)
{
    bool was_stopping = actor_loop(cx)->spawning.is_refused;
    actor_loop(cx)->spawning.is_refused = true;
    tai_coroutine_unwind_all(cx, &core_loop(cx)->unowned);
    for (size_t i = 0; i < core_loop(cx)->references.slots.capacity; i++) {
        struct reference *reference =
            (struct reference *)slots_at(&core_loop(cx)->references.slots, i);
        if (slot_is_used(&reference->slot) && reference_actor(reference))
            tai_actor_stop_now(cx, reference_actor(reference));
    }
    if (core_loop(cx)->keyed)
        keyed_hooks(cx)->end_watches(cx);
    actor_loop(cx)->spawning.is_refused = was_stopping;
}

int ta_crash(ta_ctx *cx, const char *name, const char *format, ...)
{
    cx = loop_of(cx);
    if (!turn_of(cx)->actor)
        return loop_fail(cx, TA_EINVAL, "ta_crash is for an actor's own turn");
    va_list arguments;
    va_start(arguments, format);
    ta_error error = tai_turn_error(cx, name, format, arguments);
    va_end(arguments);
    tai_actor_crash(cx, turn_of(cx)->actor, &error);
    return tai_loop_adopt_error(cx, &error);
}
