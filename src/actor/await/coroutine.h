/*
 * The life of a coroutine: its start, its slices, and its end.
 *
 * - A handler's first slice runs inside the handler's own turn. If it returns there, the call ends
 *   as that of any other handler does. Otherwise the coroutine is *detached*, and the handler
 *   returns TA_LATER.
 * - Each later slice is the step of the future that the coroutine awaited.
 * - An actor owns its detached coroutines, and unwinds them before it gives up its state.
 */
#ifndef ACTOR_AWAIT_COROUTINE_H
#define ACTOR_AWAIT_COROUTINE_H

#include "actor/await/state.h"

/* Takes a stack and copies the arguments. Returns NULL, with ta_last_error set, on failure. */
struct coroutine *tai_coroutine_new(ta_ctx *cx, struct tier *tier,
                                    const struct coroutine_call *call, unsigned flags);

/* Gives the coroutine to its actor, and to its promise if that is still open. */
void tai_coroutine_detach(ta_ctx *cx, struct coroutine *coroutine);

/* The step that runs a slice. Its `self` is the coroutine. */
extern const ta_step tai_coroutine_step;

/* What each stack runs. */
void tai_coroutine_main(struct fiber *fiber);

/* The `unwind` hook. */
void tai_coroutine_unwind(ta_ctx *cx, struct owned *owned, const ta_error *why);

#endif
