/*
 * Fibers: functions that run on pooled stacks of their own, and can be suspended.
 *
 * - One thread at a time uses a pool, and a fiber stays on the thread that first resumed it.
 * - Fibers never nest. Only the thread's own stack resumes one.
 * - A fiber's record lies at the top of its stack, so a fiber that waits needs only one page.
 * - There is a guard of at least 64 KiB below each stack.
 * - The processor mispredicts the return of each function that was entered before a switch, on
 *   either side. So keep few frames around fiber_resume and fiber_suspend.
 */
#ifndef FIBER_FIBER_H
#define FIBER_FIBER_H

#include "fiber/fcontext.h"
#include "fiber/stacks.h"

enum { FIBER_DATA_BYTES = 448 };

struct fiber {
    void *context; /* of the side that is not running: the fiber, or the thread */
    struct fiber *next_idle;
    struct fiber_pool *pool;
    struct fiber_tools *tools; /* NULL unless each switch must be announced; see tools.h */
    struct stack stack;
    _Alignas(64) unsigned char data[FIBER_DATA_BYTES];
};

struct fiber_pool {
    struct fiber *recent; /* idle fibers that were given back since the last trim */
    struct fiber *aged;   /* the other idle fibers */
    bool is_behind;       /* the last trim left some of `aged` for the next */
    void (*entry)(struct fiber *fiber);
    struct stacks stacks;
};

/* Returns NULL on failure. It maps no stack yet. */
struct fiber_pool *tai_fiber_pool_new(size_t stack_bytes, void (*entry)(struct fiber *fiber),
                                      struct error *error);

/* All fibers must have been given back. `pool` may be NULL. */
void tai_fiber_pool_free(struct fiber_pool *pool);

/*
 * Returns how many such stacks the whole process can have at once without starving the rest of it,
 * and names what limits that. It reads /proc, so keep the result.
 */
size_t tai_fiber_pool_capacity(const struct fiber_pool *pool, const char **limit_name);

/* The least resident bytes of a fiber that waits: a page, and its share of the page tables. */
size_t tai_fiber_pool_weight(const struct fiber_pool *pool);

/*
 * Returns to the system the stacks that were not used since the last trim. Call it about once a
 * second while it returns true, which means that idle stacks are left.
 */
bool tai_fiber_pool_trim(struct fiber_pool *pool);

/* One trim does a bounded amount of work. While this is true, trim again without the pause. */
static inline bool fiber_pool_trim_is_behind(const struct fiber_pool *pool)
{
    return pool->is_behind;
}

/* Gives back a suspended fiber that will never be resumed. Nothing on its stack is unwound. */
void tai_fiber_abandon(struct fiber_pool *pool, struct fiber *fiber);

/* For the inline functions below. */
struct fiber *tai_fiber_take_slowly(struct fiber_pool *pool, struct error *error);
void tai_fiber_resume_with_tools(struct fiber *fiber);

/* Goes to the side that is not running, and returns when that side switches back. */
static ALWAYS_INLINE void fiber_switch(struct fiber *fiber)
{
    fiber->context = fcontext_jump(fiber->context, fiber);
}

/* Returns NULL with TA_ENOMEM if there is no stack to be had. */
static inline struct fiber *fiber_take(struct fiber_pool *pool, struct error *error)
{
    struct fiber *fiber = pool->recent;
    if (unlikely(!fiber))
        return tai_fiber_take_slowly(pool, error);
    pool->recent = fiber->next_idle;
    return fiber;
}

/* FIBER_DATA_BYTES for the fiber's owner. They are aligned to 16, and are not zeroed. */
static inline void *fiber_data(struct fiber *fiber)
{
    return fiber->data;
}

/*
 * Runs the fiber until it suspends or the pool's entry function returns. The first resume after
 * fiber_take calls that function.
 */
static ALWAYS_INLINE void fiber_resume(struct fiber *fiber)
{
    if (unlikely(fiber->tools))
        tai_fiber_resume_with_tools(fiber);
    else
        fiber_switch(fiber);
}

/* Call this on the fiber. It returns when the fiber is resumed. */
static ALWAYS_INLINE void fiber_suspend(struct fiber *fiber)
{
    fiber_switch(fiber);
}

/* The entry function must have returned, or never have been called. */
static inline void fiber_give(struct fiber_pool *pool, struct fiber *fiber)
{
    fiber->next_idle = pool->recent;
    pool->recent = fiber;
}

#endif
