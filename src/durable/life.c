#include "durable/life.h"

#include "actor/core/coroutine.h"
#include "actor/supervision.h"
#include "durable/changes.h"
#include "durable/completions.h"
#include "durable/gate.h"
#include "durable/inbox.h"
#include "durable/once.h"
#include "durable/outbox.h"
#include "durable/release.h"
#include "durable/snapshot.h"
#include "durable/tracking.h"

#include <tellask/heap.h>
#include <tellask/store.h>

/* Failing. */

/* `blame` is true if the messages that it has run may be the cause. */
static void drop_open(ta_ctx *cx, struct durable *self, const ta_error *why, bool blame)
{
    struct list dropped;
    list_init(&dropped);
    tai_changes_take(cx, self, &dropped);
    tai_inbox_note_dropped(cx, self, &dropped, blame);
    tai_changes_free(&dropped);
    tai_completions_discard(self);
    self->has_changed = false;
    list_remove(&self->link);
    tai_release_drop(cx, self, self->gate.sealed, why);
}

static void drop_after_crash(ta_ctx *cx, struct durable *self)
{
    ta_error why = error_of(TA_ENOTSENT, "the actor crashed before the call's changes were stored");
    drop_open(cx, self, &why, false);
}

/* The store has logged its own failure, so this is a crash without a line for each actor. */
static void fail_quietly(ta_ctx *cx, struct durable *self, const ta_error *error)
{
    struct actor *actor = self->actor;
    if (!actor->extras->crash)
        actor->extras->crash = tai_error_copy(error);
    actor->pauses |= PAUSE_CRASHED;
    task_queue(&cx->tasks, &actor->task);
}

/* Loading and unloading. */

static size_t weight_of(const ta_behavior *behavior)
{
    return sizeof(struct durable) + behavior->durable->type->size;
}

static bool is_in_use(const struct passive_owned *passive)
{
    const struct durable *self = container_of(passive, struct durable, passive);
    return durable_is_dirty(self) || durable_is_committing(self) || inbox_is_busy(self);
}

/* Only a shutdown that has run out of time leaves anything to drop here. */
static void detach(ta_ctx *cx, struct passive_owned *passive, const ta_error *why)
{
    (void)why;
    struct durable *self = container_of(passive, struct durable, passive);
    ta_error unstored =
        error_of(TA_ENOTSENT, "the runtime closed before the call's changes were stored");
    ta_error unknown =
        error_of(TA_ELOST, "the runtime closed while the call's changes were being stored");
    drop_open(cx, self, &unstored, false);
    tai_release_drop(cx, self, 0, &unknown);
    list_remove(&self->in_commit);
    request_disown(&self->request);
    tai_inbox_close(cx, self);
    tai_outbox_close(self);
    tai_once_close(self);
    tai_tracking_close(cx, self);
    tai_snapshot_forget(cx, self);

    struct actor *actor = self->actor;
    cx->memory.loaded_bytes -= weight_of(actor->behavior);
    actor->is_durable = false;
    actor->extras->keyed->durable = NULL;
    list_remove(&passive->owned.link);
    ta_free(self);
}

/* With PAUSE_BACKOFF, an actor has no state yet, so its stop function does not run. */
void tai_life_attach(ta_ctx *cx, struct actor *actor)
{
    static const struct passive_ops ops = {detach, is_in_use};
    struct keyed_actor *keyed = actor->extras->keyed;
    struct durable_loop *state = tai_durable_loop_open(cx);
    struct durable *self = state ? tai_alloc_zeroed(weight_of(actor->behavior)) : NULL;
    if (!self) {
        tai_actor_crash(cx, actor, &tai_out_of_memory);
        keyed->fell_in_start = true;
        actor->pauses |= PAUSE_BACKOFF;
        return;
    }
    actor->pauses |= PAUSE_STORING | PAUSE_BACKOFF;
    actor->is_durable = true;
    keyed->durable = self;
    self->actor = actor;
    self->kind = shard_of(cx, keyed->target)->kind;
    list_init(&self->changes);
    list_init(&self->completions);
    list_init(&self->tracking.calls);
    list_init(&self->tracking.ended);
    list_init(&self->gate.waiting);
    list_init(&self->inbox.messages);
    tai_passive_give(cx, &self->passive, &ops);
    owned_give(cx, actor, &self->passive.owned);
    cx->memory.loaded_bytes += weight_of(actor->behavior);
    list_append(&state->to_load, &self->link);
    exchange_plan(cx);
}

/* The turn is only there to own the memory, so it is not gated. */
static int restore(ta_ctx *cx, struct durable *self, struct span state)
{
    turn_begin(cx, self->actor, TURN_OTHER, self->actor->behavior->name, "loading its state");
    turn_of(cx)->is_gated = false;
    int status = tai_snapshot_restore(cx, self, state);
    turn_end(cx);
    if (status == TA_OK)
        return TA_OK;
    struct actor_name name = name_of(self);
    tai_error_prefix(&cx->error, "the stored state of %s %s cannot be read", name.kind,
                     tai_quote(name.key, strlen(name.key)).text);
    ta_log(cx, "%s", cx->error.view.message);
    return status;
}

void tai_life_loaded(ta_ctx *cx, struct durable *self, const struct span *state,
                     const ta_error *error)
{
    struct actor *actor = self->actor;
    if (!error && state && restore(cx, self, *state) != TA_OK)
        error = &cx->error.view;
    if (error) {
        actor->extras->keyed->fell_in_start = true;
        fail_quietly(cx, self, error);
        return;
    }
    self->is_loaded = true;
    memcpy(self->shadow, stored_part(self), stored_type(self)->size);
    actor->pauses &= ~(unsigned)(PAUSE_STORING | PAUSE_BACKOFF);
    task_queue(&cx->tasks, &actor->task);
    tai_inbox_plan_fetch(cx, self);
}

bool tai_life_may_unload(ta_ctx *cx, struct actor *actor)
{
    struct durable *self = actor->extras->keyed->durable;
    if (durable_has_crashed(self))
        drop_after_crash(cx, self);
    self->is_closing = !durable_is_dirty(self) && !durable_is_committing(self);
    return self->is_closing;
}

int ta_delete_self(ta_ctx *cx)
{
    cx = loop_of(cx);
    struct durable *self = durable_need_running(cx, "ta_delete_self");
    if (!self ||
        tai_changes_add(
            cx, self, &(struct change){CHANGE_DELETE_ACTOR, .message.to = name_of(self)}) != TA_OK)
        return cx->error.view.code;
    self->is_deleted = true;
    ta_raw_stop(cx, self->actor->handle);
    return TA_OK;
}

/* Turns. */

ta_handler *tai_life_begin_call(ta_ctx *cx, const ta_method *method, ta_handler *handler,
                                ta_handle reply)
{
    struct durable *self = durable_running(cx);
    turn_set_gated(cx);
    self->method = method;
    self->reply = reply;
    self->has_served |= method != self->actor->behavior->start;
    return tai_once_begin(cx, self, handler);
}

/* An item can be changed only through a pointer that a function on its container has lent. */
void tai_life_note_change(ta_ctx *cx, const void *field, bool lends_pointer)
{
    struct durable *self = durable_running(cx);
    if (field && (uintptr_t)field - (uintptr_t)stored_part(self) >= stored_type(self)->size)
        return;
    self->was_edited = true;
    if (lends_pointer && coroutine_running(cx))
        coroutine_running(cx)->flags |= COROUTINE_EDITS;
}

static bool detect_change(struct durable *self)
{
    size_t size = stored_type(self)->size;
    bool has_changed = memcmp(self->shadow, stored_part(self), size) != 0 || self->was_edited;
    if (has_changed)
        memcpy(self->shadow, stored_part(self), size);
    self->was_edited = false;
    return has_changed;
}

/* What is sent from here on is not the turn's, and takes none of its options. */
static void leave_turn(ta_ctx *cx, struct durable *self)
{
    memset(turn_of(cx), 0, offsetof(struct turn, context.serial));
    turn_of(cx)->kind = TURN_OTHER;
    self->method = NULL;
    if (unlikely(!list_is_empty(&durable_loop(cx)->timers)))
        tai_changes_free(&durable_loop(cx)->timers);
}

/* A turn of a teardown stores nothing. So its output may leave only if it shows nothing new. */
static NOINLINE void end_last_turn(ta_ctx *cx, struct durable *self, bool has_changed)
{
    bool is_stored =
        !durable_is_dirty(self) && !durable_is_committing(self) && !durable_has_crashed(self);
    self->has_diverged |= has_changed;
    ta_error why = error_of(TA_ENOACTOR, "the durable actor has stopped, and stores nothing more");
    if (is_stored && !self->has_diverged)
        tai_release_send(cx, self, self->gate.count);
    else
        tai_release_drop(cx, self, self->gate.settled, &why);
}

void tai_life_end_turn(ta_ctx *cx)
{
    struct durable *self = durable_running(cx);
    struct gate *gate = &self->gate;
    bool has_changed = detect_change(self);
    bool is_last = self->is_closing || (self->actor->pauses & PAUSE_STOPPING);
    self->has_changed |= has_changed && !is_last;
    if (tracking_is_active(self))
        tai_tracking_end_turn(cx, self, has_changed, is_last);
    self->has_sent = false;
    bool must_wait = durable_is_dirty(self) || durable_is_committing(self);
    if (must_wait && self->method && !(self->actor->pauses & PAUSE_DEFERRED))
        tai_gate_keep_call(cx, self);
    leave_turn(cx, self);
    if (unlikely(is_last))
        end_last_turn(cx, self, has_changed);
    else if (unlikely(durable_has_crashed(self)))
        drop_after_crash(cx, self);
    else if (!must_wait)
        tai_release_send(cx, self, gate->count);
    else if (durable_is_dirty(self))
        durable_plan_commit(cx, self);
    else
        gate->sealed = gate->count;
    gate->settled = gate->count;
    if (must_wait && unlikely(tai_gate_is_crowded(cx, self)))
        self->actor->pauses |= PAUSE_STORING;
}

/* Commits. */

size_t tai_life_seal(ta_ctx *cx, struct durable *self, struct list *changes)
{
    if (durable_has_crashed(self)) {
        drop_after_crash(cx, self);
        return 0;
    }
    if (self->has_changed && !self->is_deleted && tai_snapshot_take(cx, self) != TA_OK) {
        struct actor_name name = name_of(self);
        struct error error;
        tai_error_set(&error, cx->error.view.code, "the state of %s %s was not stored: %s",
                      name.kind, tai_quote(name.key, strlen(name.key)).text,
                      cx->error.view.message);
        tai_actor_crash(cx, self->actor, &error.view);
        drop_open(cx, self, &error.view, true);
        return 0;
    }
    self->has_changed = false;
    self->gate.sealed = self->gate.count;
    self->outbox.open = 0;
    tai_completions_seal(cx, self);
    return size_max(tai_changes_take(cx, self, changes), 1);
}

void tai_life_committed(ta_ctx *cx, struct durable *self, const ta_error *error)
{
    struct actor *actor = self->actor;
    if (error) {
        ta_error unstored = error_of(TA_ENOTSENT, error->message);
        drop_open(cx, self, &unstored, false);
        tai_release_drop(cx, self, 0, error);
        fail_quietly(cx, self, error);
        tai_inbox_give_up(cx, self);
        return;
    }
    if (durable_has_crashed(self))
        drop_after_crash(cx, self);
    tai_release_send(cx, self, durable_is_dirty(self) ? self->gate.sealed : self->gate.count);
    tai_inbox_note_commit(cx, self);
    if (!durable_is_dirty(self) || !tai_gate_is_crowded(cx, self))
        actor->pauses &= ~(unsigned)PAUSE_STORING;
    if (actor->mailbox.first || actor->pauses)
        task_queue(&cx->tasks, &actor->task);
}
