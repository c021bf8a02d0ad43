#include "actor/future/pending.h"

#include "actor/future/promise.h"

static struct promise *promise_at(struct list *link)
{
    return container_of(link, struct promise, pending);
}

/* If the index cannot grow, the remaining promises are searched one by one. */
struct promise *tai_pending_find(struct pending_replies *pending, uint64_t token, uint64_t secret)
{
    struct list *head = &pending->promises;
    struct list *link = head;
    while (link->previous != head && !(promise_at(link->previous)->flags & PROMISE_INDEXED))
        link = link->previous;
    for (bool has_room = true; link != head; link = link->next) {
        struct promise *promise = promise_at(link);
        uint64_t key = table_secret_key(promise->origin.token, secret);
        has_room = has_room && tai_table_set(&pending->index, key, (uintptr_t)promise);
        if (has_room)
            promise->flags |= PROMISE_INDEXED;
        else if (promise->origin.token == token)
            return promise;
    }
    return table_get(&pending->index, table_secret_key(token, secret));
}

/* A peer may have used one token twice, so the index may hold another promise for it. */
void tai_pending_unindex(struct pending_replies *pending, struct promise *promise, uint64_t secret)
{
    uint64_t key = table_secret_key(promise->origin.token, secret);
    promise->flags &= ~(unsigned)PROMISE_INDEXED;
    if (table_get(&pending->index, key) == promise)
        tai_table_remove(&pending->index, key);
}
