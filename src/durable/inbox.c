#include "durable/inbox.h"

#include "actor/handler.h"
#include "actor/mailbox.h"
#include "actor/supervision.h"
#include "actor/undelivered.h"
#include "durable/changes.h"
#include "durable/snapshot.h"
#include "durable/sweep.h"

#include <tellask/heap.h>

enum { MOST_ATTEMPTS = 5, SUSPECTS_POLL_MS = 2 };

void tai_inbox_plan_fetch(ta_ctx *cx, struct durable *self)
{
    struct inbox_state *inbox = &self->inbox;
    if (!inbox->is_wanted || !self->is_loaded || inbox->request || list_is_linked(&inbox->link) ||
        !list_is_empty(&inbox->messages) || cx->draining.has_begun ||
        actor_drops_steps(self->actor))
        return;
    inbox->is_wanted = false;
    list_append(&durable_loop(cx)->to_fetch, &inbox->link);
    exchange_plan(cx);
}

void tai_inbox_void_timer(struct durable *self, const char *name)
{
    list_each (link, &self->inbox.messages)
        if (message_in(link)->timer && strcmp(message_in(link)->timer, name) == 0)
            message_in(link)->method = NULL;
}

/* Ending a message. */

/* Without its removal, the message would run again. So the actor's changes must not be stored. */
static void end_message(ta_ctx *cx, struct durable *self, const struct stored_message *message,
                        const ta_error *error)
{
    struct error reason;
    struct change change = {error ? CHANGE_SET_ASIDE : CHANGE_END_MESSAGE,
                            .message = {.id = message->id, .attempts = message->attempts}};
    if (error) {
        struct actor_name to = name_of(self);
        tai_error_set(&reason, error->code, "%s: %s", error->name, error->message);
        change.reason = reason.view.message;
        ta_log(cx, "the durable %s %s to %s %s was set aside: %s",
               message->timer ? "timer" : "tell",
               tai_quote(message->method, strlen(message->method)).text, to.kind,
               tai_quote(to.key, strlen(to.key)).text, change.reason);
        tai_undelivered_count(cx, message->method, error);
    }
    if (tai_changes_add(cx, self, &change) != TA_OK) {
        tai_actor_crash(cx, self->actor, &cx->error.view);
        self->inbox.is_wanted = true;
    }
}

static bool is_removal(const struct change *change)
{
    return change->kind == CHANGE_END_MESSAGE || change->kind == CHANGE_SET_ASIDE;
}

/* A dropped change may also have voided a fetched timer, so the messages are wanted again. */
void tai_inbox_note_dropped(ta_ctx *cx, struct durable *self, const struct list *changes,
                            bool blame)
{
    self->inbox.is_wanted |= !list_is_empty(changes);
    list_each (link, changes)
        if (is_removal(&change_at(link)->change))
            tai_changes_add_attempts(cx, message_in(link)->id, blame - message_in(link)->attempts);
}

/* A mark has not been stored either. But a correction is still due. */
void tai_inbox_note_uncommitted(ta_ctx *cx, const struct list *changes)
{
    list_each (link, changes) {
        const struct change *change = &change_at(link)->change;
        if (is_removal(change))
            tai_changes_add_attempts(cx, change->message.id, -change->message.attempts);
        else if (change->kind == CHANGE_ADD_ATTEMPTS && change->message.attempts < 0)
            tai_changes_add_attempts(cx, change->message.id, change->message.attempts);
    }
}

/* Marking, and isolating suspects. */

static void post_all(ta_ctx *cx, struct durable *self)
{
    static const struct message head = {.method = &tai_builtin_deliver};
    list_each (link, &self->inbox.messages)
        if (actor_post(cx, self->actor, RECORDS_BACK, &head, &(uint64_t){0}) != TA_OK)
            tai_actor_crash(cx, self->actor, &cx->error.view);
}

static bool must_mark(const ta_ctx *cx, const struct stored_message *message)
{
    return message->attempts > 0 || message->id <= durable_loop(cx)->store->backend->last_old_id;
}

static void mark_and_post(ta_ctx *cx, struct durable *self)
{
    list_each (link, &self->inbox.messages) {
        struct stored_message *message = message_in(link);
        struct change mark = {CHANGE_ADD_ATTEMPTS, .message = {.id = message->id, .attempts = 1}};
        message->attempts = must_mark(cx, message) && tai_changes_add(cx, self, &mark) == TA_OK;
        self->inbox.is_marking |= message->attempts;
    }
    if (self->inbox.is_marking)
        durable_plan_commit(cx, self);
    else
        post_all(cx, self);
}

/* The marks may have been added while that commit was under way. */
void tai_inbox_note_commit(ta_ctx *cx, struct durable *self)
{
    if (!self->inbox.is_marking || durable_has_crashed(self))
        return;
    list_each (link, &self->changes)
        if (change_at(link)->change.kind == CHANGE_ADD_ATTEMPTS)
            return;
    self->inbox.is_marking = false;
    post_all(cx, self);
}

static void admit_suspect(ta_ctx *cx, struct timer *timer)
{
    struct durable_loop *state = container_of(timer, struct durable_loop, suspects_turn);
    if (list_is_empty(&state->suspects) || cx->draining.has_begun)
        return;
    if (atomic_exchange(&state->store->has_suspect, true)) {
        tai_timers_set(&cx->timers, timer, tai_loop_later(cx, SUSPECTS_POLL_MS), admit_suspect);
        return;
    }
    struct durable *self = container_of(list_take(&state->suspects), struct durable, inbox.link);
    self->inbox.is_isolated = true;
    mark_and_post(cx, self);
}

static void plan_suspect(ta_ctx *cx)
{
    tai_timers_set(&cx->timers, &durable_loop(cx)->suspects_turn, loop_now(cx), admit_suspect);
}

static void end_isolation(ta_ctx *cx, struct durable *self)
{
    if (!self->inbox.is_isolated)
        return;
    self->inbox.is_isolated = false;
    atomic_store(&durable_loop(cx)->store->has_suspect, false);
    plan_suspect(cx);
}

/* Running. */

static const ta_method *method_of(const struct durable *self, const struct stored_message *message)
{
    const ta_method *method =
        tai_behavior_method(self->actor->behavior, message->method, strlen(message->method));
    return method && method->kind == TA_METHOD_TELL ? method : NULL;
}

/* The turn is not a handler's, so the handler can neither await nor defer. */
static void run_message(ta_ctx *cx, struct durable *self, const struct stored_message *message)
{
    const ta_method *method = method_of(self, message);
    ta_handler *handler = entry_of(self->actor->behavior, method).handler;
    turn_of(cx)->kind = TURN_OTHER;
    const void *arguments = tai_snapshot_decode(cx, method->arguments, message->arguments);
    int status = arguments ? handler(self->actor->state, cx, 0, arguments) : cx->error.view.code;
    ta_error error = tai_error_of_status(cx, status);
    if (status == TA_ENOMEM)
        tai_actor_crash(cx, self->actor, &error);
    if (durable_has_crashed(self)) {
        tai_changes_add_attempts(cx, message->id, 1 - message->attempts);
        self->inbox.is_wanted = true;
    } else {
        end_message(cx, self, message, status < 0 ? &error : NULL);
    }
}

/* A call that was queued for an earlier actor of the key may find nothing to run. */
int tai_inbox_deliver(void *state, ta_ctx *cx, ta_handle reply, const void *arguments)
{
    (void)state, (void)reply, (void)arguments;
    struct durable *self = durable_running(cx);
    struct inbox_state *inbox = &self->inbox;
    struct list *link =
        inbox->is_marking || list_is_linked(&inbox->link) ? NULL : list_take(&inbox->messages);
    if (!link)
        return TA_OK;
    if (message_in(link)->method)
        run_message(cx, self, message_in(link));
    ta_free(change_at(link));
    end_isolation(cx, self);
    tai_inbox_plan_fetch(cx, self);
    return TA_OK;
}

/* Accepting what was fetched. */

/* Whether a change since the fetch began has replaced or canceled the timer. */
static bool is_superseded(const struct durable *self, const struct stored_message *message)
{
    list_each (link, &self->changes)
        if (message_in(link)->timer && strcmp(message->timer, message_in(link)->timer) == 0)
            return true;
    return false;
}

enum verdict { ACCEPT, SKIP, STOP };

/* A message whose method is missing waits for another version, and later tells wait behind it. */
static enum verdict judge(ta_ctx *cx, struct durable *self, struct stored_message *message)
{
    const struct list *accepted = &self->inbox.messages;
    if (message->timer && is_superseded(self, message))
        return SKIP;
    if (!method_of(self, message)) {
        ta_log(cx, "a durable message waits, because %s has no tell %s",
               self->actor->behavior->name,
               tai_quote(message->method, strlen(message->method)).text);
        return message->timer ? SKIP : STOP;
    }
    if (!list_is_empty(accepted) &&
        (message->attempts > 0 || message_in(accepted->next)->attempts > 0)) {
        self->inbox.is_wanted = true;
        return STOP;
    }
    if (message->attempts < MOST_ATTEMPTS)
        return ACCEPT;
    ta_error poison =
        error_of(TA_EFAILED, "each attempt ended in a crash of its actor or the process, "
                             "or in a state that could not be stored");
    message->attempts = 0;
    end_message(cx, self, message, &poison);
    durable_plan_commit(cx, self);
    return SKIP;
}

void tai_inbox_fetched(ta_ctx *cx, struct durable *self, struct request *request)
{
    struct inbox_state *inbox = &self->inbox;
    inbox->request = NULL;
    if (request->error) {
        tai_sweep_rescan_later(cx);
        return;
    }
    if (!request->was_run || actor_drops_steps(self->actor)) {
        inbox->is_wanted = true;
        tai_inbox_plan_fetch(cx, self);
        return;
    }
    enum verdict verdict = ACCEPT;
    for (struct list *link; verdict != STOP && (link = list_take(&request->found));) {
        if ((verdict = judge(cx, self, message_in(link))) == ACCEPT)
            list_append(&inbox->messages, link);
        else
            ta_free(change_at(link));
    }
    bool has_advanced = !list_is_empty(&inbox->messages) || durable_is_dirty(self);
    inbox->is_wanted |= request->is_cut && verdict != STOP && has_advanced;
    if (list_is_empty(&inbox->messages)) {
        tai_inbox_plan_fetch(cx, self);
    } else if (message_in(inbox->messages.next)->attempts > 0) {
        list_append(&durable_loop(cx)->suspects, &inbox->link);
        plan_suspect(cx);
    } else {
        mark_and_post(cx, self);
    }
}

/* Closing. */

/* Messages that wait for their marks or for their turn as a suspect have no mark to take back. */
void tai_inbox_give_up(ta_ctx *cx, struct durable *self)
{
    struct inbox_state *inbox = &self->inbox;
    if (!inbox->is_marking && !list_is_linked(&inbox->link))
        list_each (link, &inbox->messages)
            tai_changes_add_attempts(cx, message_in(link)->id, -message_in(link)->attempts);
    tai_changes_free(&inbox->messages);
    request_disown(&inbox->request);
    list_remove(&inbox->link);
    inbox->is_wanted = inbox->is_marking = false;
    end_isolation(cx, self);
}

/* An actor that went without serving any call might do the same again at once. */
void tai_inbox_close(ta_ctx *cx, struct durable *self)
{
    bool has_messages = inbox_is_busy(self);
    tai_inbox_give_up(cx, self);
    if (has_messages && !self->has_served)
        tai_sweep_rescan_later(cx);
    else if (has_messages)
        tai_sweep_wake_again(cx, name_of(self));
}
