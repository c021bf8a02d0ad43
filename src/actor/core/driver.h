/*
 * The driver: the program's own code, such as main, which runs the loop by ta_wait or ta_poll.
 *
 * The driver has a turn too. That turn ends when the driver *yields*, by letting the loop run.
 * Until then, all that the driver has borrowed from the arena stays valid.
 */
#ifndef ACTOR_CORE_DRIVER_H
#define ACTOR_CORE_DRIVER_H

#include "actor/core/state.h"

COLD int tai_driver_recover(ta_ctx *cx, bool may_wait);

/* Fails in a forked child that cannot use the runtime. `may_wait` is as for the host's `recover`.
 */
static inline int driver_recover(ta_ctx *cx, bool may_wait)
{
    return likely(atomic_load_explicit(&cx->host->fork_role, memory_order_relaxed) == FORK_NONE)
               ? TA_OK
               : tai_driver_recover(cx, may_wait);
}

/*
 * Ends the driver's turn. Inside any other turn it fails, and the error names `function`. It also
 * fails as driver_recover does.
 */
int tai_driver_yield(ta_ctx *cx, const char *function);

/* Keeps the driver's memory valid while other turns run. Returns false if memory runs out. */
bool tai_driver_keep_borrowed(ta_ctx *cx);

/* Passes the memory of a future's result to the driver. `references` may be NULL. */
static inline void driver_borrow_result(ta_ctx *cx, struct hold hold, const void *references)
{
    core_loop(cx)->borrowed.result = hold;
    core_loop(cx)->borrowed.references = references;
}

/* Releases all that the driver has borrowed. */
void tai_driver_release_borrowed(ta_ctx *cx);

#endif
