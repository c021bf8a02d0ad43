/*
 * Pending replies: the promises that another process or loop waits for, and may yet cancel or give
 * credit to by its own token.
 *
 * Few are ever looked for. So a promise only joins a list, and the list is indexed when a search
 * comes: each promise is hashed once at most. Those that are indexed stand before the others.
 */
#ifndef ACTOR_FUTURE_PENDING_H
#define ACTOR_FUTURE_PENDING_H

#include "base/list.h"
#include "base/table.h"

struct promise;

/* `promises` needs list_init. A promise's `pending` is its link there. */
struct pending_replies {
    struct list promises;
    struct table index; /* by token */
};

/* `secret` is the same in each call. NULL if there is none. */
struct promise *tai_pending_find(struct pending_replies *pending, uint64_t token, uint64_t secret);

/* For a promise with PROMISE_INDEXED. */
void tai_pending_unindex(struct pending_replies *pending, struct promise *promise, uint64_t secret);

#endif
