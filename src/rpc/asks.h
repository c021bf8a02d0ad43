/*
 * The table of one endpoint's asks in flight, by id. All zeros is an empty table.
 *
 * - Ids count up, and wrap at 2^32. The low bits of an id select its slot.
 * - An id whose slot is in use is skipped, so an id that is in flight is never issued again.
 */
#ifndef RPC_ASKS_H
#define RPC_ASKS_H

#include "actor/future/future.h"

struct ask {
    ta_handle future;       /* 0 if the slot is free */
    struct future *address; /* of the future; valid if the handle there still matches */
    uint64_t offset;        /* where its frame begins in the output */
    uint32_t id;
};

enum { ASKS_AHEAD = 4 };

struct asks {
    struct ask *slots; /* followed by ASKS_AHEAD more, which stay empty */
    uint32_t capacity;
    uint32_t count;
    uint32_t next_id;
};

bool tai_asks_grow(struct asks *asks);
void tai_asks_free(struct asks *asks);

/* Returns a free slot with its id set, for asks_commit to fill; or NULL if memory runs out. */
static ALWAYS_INLINE struct ask *asks_prepare(struct asks *asks)
{
    if (unlikely(2 * asks->count >= asks->capacity) && !tai_asks_grow(asks))
        return NULL;
    for (;; asks->next_id++) {
        struct ask *ask = &asks->slots[asks->next_id & (asks->capacity - 1)];
        if (likely(!ask->future)) {
            ask->id = asks->next_id;
            return ask;
        }
    }
}

static ALWAYS_INLINE void asks_commit(struct asks *asks, struct ask *ask, struct future *future)
{
    ask->future = future->slot.handle;
    ask->address = future;
    asks->count++;
    asks->next_id++;
}

/* Returns the ask's future if that is still pending; otherwise NULL. */
static ALWAYS_INLINE struct future *ask_pending(const struct ask *ask)
{
    struct future *future = ask->address;
    return likely(future->slot.handle == ask->future && future->state == FUTURE_PENDING) ? future
                                                                                         : NULL;
}

static inline struct ask *asks_find(const struct asks *asks, uint32_t id)
{
    if (unlikely(!asks->slots))
        return NULL;
    struct ask *ask = &asks->slots[id & (asks->capacity - 1)];
    return likely(ask->future && ask->id == id) ? ask : NULL;
}

/* Prefetches a later ask's future. Answers mostly come in order, when the future is not cached. */
static ALWAYS_INLINE void asks_prefetch_after(const struct ask *ask)
{
    __builtin_prefetch(ask[ASKS_AHEAD].address);
}

static inline void asks_remove(struct asks *asks, struct ask *ask)
{
    ask->future = 0;
    asks->count--;
}

/* Removes the ask and returns its future. Returns 0 if no such id is in flight. */
static inline ta_handle asks_take(struct asks *asks, uint32_t id)
{
    struct ask *ask = asks_find(asks, id);
    ta_handle future = ask ? ask->future : 0;
    if (ask)
        asks_remove(asks, ask);
    return future;
}

#endif
