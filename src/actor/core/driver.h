/*
 * The driver: the program's own code, such as main, which runs the loop by ta_wait or ta_poll.
 *
 * The driver has a turn too. That turn ends when the driver *yields*, by letting the loop run.
 * Until then, all that the driver has borrowed from the arena stays valid.
 */
#ifndef ACTOR_CORE_DRIVER_H
#define ACTOR_CORE_DRIVER_H

#include "actor/core/state.h"

/* Ends the driver's turn. Inside any other turn it fails, and the error names `function`. */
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
