/*
 * The inbox: an actor's durable tells and timers, from the store to their handlers.
 *
 * The actor fetches some messages, and queues one call of tai_builtin_deliver for each. That runs
 * the handler, and adds the message's removal to the same open changes. The actor fetches again
 * only when those removals have been sealed, so no message is fetched twice.
 *
 * A message may crash its actor or the whole process, so its attempts are counted in the store:
 *
 * - A crash of the actor is counted afterwards.
 * - A message from before the store was opened may have ended the last process. So it is *marked*:
 *   its attempt is committed before it runs.
 * - A message with an attempt is a *suspect*. It is marked too, and runs while no other suspect of
 *   the runtime does. So only the one that is to blame gathers attempts, until it is set aside.
 *
 * Once a message is ready to run, and in its removal, `attempts` is 1 if it is marked and else 0.
 */
#ifndef DURABLE_INBOX_H
#define DURABLE_INBOX_H

#include "durable/worker.h"

static inline bool inbox_is_busy(const struct durable *self)
{
    const struct inbox_state *inbox = &self->inbox;
    return inbox->is_wanted || inbox->request || list_is_linked(&inbox->link) ||
           !list_is_empty(&inbox->messages);
}

/* Has the actor's messages fetched, if they are wanted and it is ready for them. */
void tai_inbox_plan_fetch(ta_ctx *cx, struct durable *self);

void tai_inbox_fetched(ta_ctx *cx, struct durable *self, struct request *request);

/* The hook `deliver`. */
int tai_inbox_deliver(void *state, ta_ctx *cx, ta_handle reply, const void *arguments);

/* The timer has been replaced or canceled, so it must not run even if it has been fetched. */
void tai_inbox_void_timer(struct durable *self, const char *name);

/* A commit with the actor's changes has succeeded. */
void tai_inbox_note_commit(ta_ctx *cx, struct durable *self);

/* The actor's open changes were dropped. With `blame`, its messages may be the cause. */
void tai_inbox_note_dropped(ta_ctx *cx, struct durable *self, const struct list *changes,
                            bool blame);

/* A commit of these changes has failed, through no fault of their messages. */
void tai_inbox_note_uncommitted(ta_ctx *cx, const struct list *changes);

/* Forgets what the actor has fetched or wanted. A later sweep must find it again. */
void tai_inbox_give_up(ta_ctx *cx, struct durable *self);

/* The actor is going. Any message that it leaves will load it again. */
void tai_inbox_close(ta_ctx *cx, struct durable *self);

#endif
