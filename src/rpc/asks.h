/*
 * Asks in flight on one endpoint, by id. All zeros is none.
 *
 * Ids count up and wrap at 2^32. An id's place is its low bits, and an id whose place is taken is
 * skipped, so one that is still in flight is never given again.
 */
#ifndef RPC_ASKS_H
#define RPC_ASKS_H

#include "actor/future/future.h"
struct ask {
    ta_handle future;     /* 0 if the place is free */
    struct future *place; /* where that lay, and still does if the handle there is the same */
    uint64_t offset;      /* where its frame begins in the output */
    uint32_t id;
};

enum { ASKS_AHEAD = 4 };

struct asks {
    struct ask *places; /* and ASKS_AHEAD more, which stay empty */
    uint32_t capacity;
    uint32_t count;
    uint32_t next_id;
};

bool tai_asks_grow(struct asks *asks);
void tai_asks_free(struct asks *asks);

/* A free place with its id set, which asks_commit fills; NULL if memory runs out. */
static ALWAYS_INLINE struct ask *asks_prepare(struct asks *asks)
{
    if (unlikely(asks->count >= asks->capacity / 2) && !tai_asks_grow(asks))
        return NULL;
    for (;; asks->next_id++) {
        struct ask *ask = &asks->places[asks->next_id & (asks->capacity - 1)];
        if (likely(!ask->future)) {
            ask->id = asks->next_id;
            return ask;
        }
    }
}

static ALWAYS_INLINE void asks_commit(struct asks *asks, struct ask *ask, struct future *future)
{
    ask->future = future->slot.handle;
    ask->place = future;
    asks->count++;
    asks->next_id++;
}

/* Its future, if that is still pending. */
static ALWAYS_INLINE struct future *ask_pending(const struct ask *ask)
{
    struct future *future = ask->place;
    return likely(future->slot.handle == ask->future && future->state == FUTURE_PENDING) ? future
                                                                                         : NULL;
}

static inline struct ask *asks_find(const struct asks *asks, uint32_t id)
{
    if (unlikely(!asks->places))
        return NULL;
    struct ask *ask = &asks->places[id & (asks->capacity - 1)];
    return likely(ask->future && ask->id == id) ? ask : NULL;
}

/* Answers mostly come in order, and by then their futures have left the processor's cache. */
static ALWAYS_INLINE void asks_fetch_after(const struct ask *ask)
{
    __builtin_prefetch(ask[ASKS_AHEAD].place);
}

static inline void asks_remove(struct asks *asks, struct ask *ask)
{
    ask->future = 0;
    asks->count--;
}

/* Ends the ask and gives its future; 0 if no such id is in flight. */
static inline ta_handle asks_take(struct asks *asks, uint32_t id)
{
    struct ask *ask = asks_find(asks, id);
    ta_handle future = ask ? ask->future : 0;
    if (ask)
        asks_remove(asks, ask);
    return future;
}

#endif
