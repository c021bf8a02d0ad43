/*
 * Abandoned calls: those that were canceled after they had begun, and have not been answered.
 *
 * No caller is charged for them any more, and their timers go on so that work is not left half
 * done. So the loop counts them, and past an eighth of max_buffer_bytes it ends the oldest.
 */
#ifndef ACTOR_FUTURE_ABANDONED_H
#define ACTOR_FUTURE_ABANDONED_H

#include "actor/future/future.h"
#include "actor/future/promise.h"

void tai_abandoned_add(ta_ctx *cx, struct promise *call);

/* The future has been given a step that serves the call. */
void tai_abandoned_note_step(ta_ctx *cx, struct promise *call, struct future *future);

/* For a promise that is being released. */
void tai_abandoned_forget(ta_ctx *cx, struct promise *call);

#endif
