/*
 * ta_await: suspending a coroutine until a future has ended.
 *
 * - A coroutine that cannot wait any more fails each await at once. The call that it wanted to
 *   await runs on, because that may be its cleanup.
 * - A coroutine that ignores those failures for too long is abandoned, so that it cannot hold the
 *   loop for ever.
 */
#ifndef ACTOR_AWAIT_AWAIT_H
#define ACTOR_AWAIT_AWAIT_H

#include "actor/await/state.h"

/* Returns TA_OK, or the reason why an activity must not begin. That is also ta_last_error. */
int tai_await_check_start(ta_ctx *cx, struct coroutine *coroutine);

#endif
