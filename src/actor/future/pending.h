/*
 * Pending replies: the promises that another process or loop waits for. That side may cancel one or
 * grant it credit, and names it by its own token.
 *
 * Few are ever looked up. So a promise only joins a list, and the list is indexed at the next
 * lookup. Each promise is hashed at most once. The indexed promises come first in the list.
 */
#ifndef ACTOR_FUTURE_PENDING_H
#define ACTOR_FUTURE_PENDING_H

#include "base/list.h"
#include "base/table.h"

struct promise;

/* `promises` needs list_init. It links promises by their field `pending`. */
struct pending_replies {
    struct list promises;
    struct table index; /* by token */
};

/* `secret` must be the same in every call. Returns NULL if no promise has the token. */
struct promise *tai_pending_find(struct pending_replies *pending, uint64_t token, uint64_t secret);

/* Removes a promise with PROMISE_INDEXED from the index. */
void tai_pending_unindex(struct pending_replies *pending, struct promise *promise, uint64_t secret);

#endif
