/*
 * Futures: where an answer waits for ta_wait, or the step that waits for the answer.
 *
 * - A future ends once. Whoever would end it looks it up by handle first, and finds nothing if it
 *   has ended or been consumed.
 * - A value lies in the future itself or in the arena, under the future's hold.
 */
#ifndef ACTOR_FUTURE_H
#define ACTOR_FUTURE_H

#include "actor/loop.h"

enum future_state { FUTURE_PENDING, FUTURE_DONE, FUTURE_FAILED };

/* A value of up to 16 bytes, or a pointer to a larger one. */
union cell {
    uint64_t words[2];
    void *pointer;
    const ta_error *error;
};

struct future {
    struct slot slot;
    uint8_t state; /* a future_state */
    bool captures_on_heap;
    struct timer timer;
    const ta_type *type;
    union cell result;
    struct hold hold;

    const ta_step *step; /* NULL until ta_then */
    void *self;
    struct actor *owner;
    union cell captures;
    struct list owned; /* in the turn's unused futures, or in its owner's */
    struct task task;  /* waits for room at a target, or runs the step */
};

/* The future of a call that could not even be given one. It has failed with TA_ENOMEM. */
#define FUTURE_OF_NO_MEMORY ((ta_handle)2)

struct future *tai_future_set_deadline(ta_ctx *cx, struct future *future);

/* NULL if memory runs out. It takes the deadline that ta_within left. */
static ALWAYS_INLINE struct future *future_new(ta_ctx *cx, const ta_type *type)
{
    struct future *future = slots_take(&cx->futures);
    if (unlikely(!future)) {
        cx->turn.timeout_ms = 0;
        cx->turn.expands_next = false;
        return NULL;
    }
    future->state = FUTURE_PENDING;
    future->timer.position = 0;
    future->type = type;
    future->hold.count = 0;
    future->step = NULL;
    future->owned.next = NULL;
    future->task.link.next = NULL;
    if (cx->turn.actor)
        list_append(&cx->turn.unused, &future->owned);
    return likely(cx->turn.timeout_ms == 0) ? future : tai_future_set_deadline(cx, future);
}

static inline bool future_needs_hold(const struct future *future)
{
    return future->type->size > sizeof(union cell) || (future->type->flags & TA_FLAG_DEEP);
}

void tai_future_clear_timer(ta_ctx *cx, struct future *future);

static inline struct future *future_pending(const ta_ctx *cx, ta_handle handle)
{
    struct future *future = slots_find(&cx->futures, handle);
    return future && future->state == FUTURE_PENDING ? future : NULL;
}

/* Where the value is to be written; NULL if memory runs out. */
static inline void *future_place(ta_ctx *cx, struct future *future)
{
    if (likely(future->type->size <= sizeof(union cell)))
        return &future->result;
    return future->result.pointer = arena_alloc(&cx->arena, future->type->size);
}

/* These copy what they are given, and leave the step to a task. A failed copy fails the future. */
int tai_future_resolve(ta_ctx *cx, struct future *future, const void *value);
void tai_future_fail(ta_ctx *cx, struct future *future, const ta_error *error);

/* Fails the future if it is still pending. */
void tai_future_fail_handle(ta_ctx *cx, ta_handle handle, const ta_error *error);

/* Fails the futures whose tasks are in this list. */
void tai_future_fail_waiting(ta_ctx *cx, struct list *waiting, const ta_error *error);

void tai_future_discard(ta_ctx *cx, struct future *future);
void tai_future_discard_all(ta_ctx *cx);

COLD void tai_future_unclaimable(ta_ctx *cx, ta_handle handle);

/* The future, if it can still be consumed; otherwise NULL, with ta_last_error set. */
static ALWAYS_INLINE struct future *future_claim(ta_ctx *cx, ta_handle handle)
{
    struct future *future = slots_find_again(&cx->futures, handle);
    if (likely(future && !future->step))
        return future;
    tai_future_unclaimable(cx, handle);
    return NULL;
}

#endif
