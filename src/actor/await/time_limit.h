/*
 * The time limit of a coroutine.
 *
 * Most coroutines end within the pass in which they began, and a timer would cost more than their
 * stack does. So a detached coroutine only joins a list of *untimed* ones. Those that are left get
 * their timers when the loop runs out of tasks, or after a few passes.
 */
#ifndef ACTOR_AWAIT_TIME_LIMIT_H
#define ACTOR_AWAIT_TIME_LIMIT_H

#include "actor/await/state.h"

void tai_time_limit_init(struct await_loop *state);

static ALWAYS_INLINE void time_limit_start(ta_ctx *cx, struct coroutine *coroutine)
{
    coroutine->time_limit = (struct timer){0};
    list_append(&await_loop(cx)->untimed, &coroutine->untimed);
    task_queue(&cx->flushes, &await_loop(cx)->timing);
}

static ALWAYS_INLINE void time_limit_stop(ta_ctx *cx, struct coroutine *coroutine)
{
    list_remove(&coroutine->untimed);
    if (!timer_is_set(&coroutine->time_limit))
        return;
    tai_timers_clear(&cx->timers, &coroutine->time_limit);
    tai_timers_unreserve(&cx->timers, 1);
}

/* Sets the error of an await that the limit has ended, and returns its code. */
COLD int tai_time_limit_error(const struct coroutine *coroutine, struct error *error);

#endif
