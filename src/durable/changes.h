/*
 * Pending changes: copies of what is to be committed, which a worker thread can read.
 */
#ifndef DURABLE_CHANGES_H
#define DURABLE_CHANGES_H

#include "durable/state.h"

/* Copies the change, with all that it points to. Returns NULL if memory runs out. */
struct pending_change *tai_change_new(const struct change *change);

static inline struct pending_change *change_at(const struct list *link)
{
    return container_of(link, struct pending_change, link);
}

static inline struct stored_message *message_in(const struct list *link)
{
    return &change_at(link)->change.message;
}

void tai_changes_free(struct list *changes);

/* Adds an open change to the actor. On failure it sets ta_last_error. */
int tai_changes_add(ta_ctx *cx, struct durable *self, const struct change *change);

/* Moves the actor's open changes to the end of `to`. Returns their size. */
size_t tai_changes_take(ta_ctx *cx, struct durable *self, struct list *to);

/* Corrects a message's count of attempts in the loop's next commit, if there is memory for that. */
void tai_changes_add_attempts(ta_ctx *cx, int64_t id, int more);

#endif
