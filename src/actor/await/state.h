/*
 * What this folder keeps for each loop. It is allocated when the loop first needs a stack.
 */
#ifndef ACTOR_AWAIT_STATE_H
#define ACTOR_AWAIT_STATE_H

#include "actor/core/coroutine.h"
#include "actor/future/state.h"

/* Tier 0 is for any call. The others are the reserve. */
enum { RESERVE_TIERS = 8 };

/* How many coroutines a tier may hold, and how many bytes. */
struct tier_quota {
    size_t count;
    size_t bytes;
};

struct await_loop {
    struct fiber_pool *stacks;
    size_t stack_weight;
    struct timer trimming;

    /* admission.c writes these. */
    struct tier tiers[1 + RESERVE_TIERS];
    struct tier_quota quota;         /* of tier 0 */
    struct tier_quota reserve_quota; /* of each other tier */
    const char *limit_name;          /* of the limit that `quota.count` comes from */
    size_t endless;                  /* how many coroutines have COROUTINE_ENDLESS */

    /* time_limit.c writes these. */
    struct list untimed;
    struct task timing;
    unsigned busy_passes;
};

/* NULL until tai_await_open has succeeded. */
static ALWAYS_INLINE struct await_loop *await_loop(const ta_ctx *cx)
{
    return core_loop(cx)->await;
}

/* Returns false, with ta_last_error set, on failure. */
bool tai_await_open(ta_ctx *cx);

static ALWAYS_INLINE bool await_is_open(ta_ctx *cx)
{
    return likely(await_loop(cx)) || tai_await_open(cx);
}

/* A stack has become idle. Idle stacks go back to the system after a second or two. */
void tai_await_trim_later(ta_ctx *cx);

#endif
