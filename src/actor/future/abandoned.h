/*
 * Abandoned calls: calls that were canceled after their handler began, and are still unanswered.
 *
 * Their timers keep running, so that work is not left half done, but no caller is charged for them.
 * So the loop counts their memory. Over an eighth of max_buffer_bytes, it ends the oldest.
 */
#ifndef ACTOR_FUTURE_ABANDONED_H
#define ACTOR_FUTURE_ABANDONED_H

#include "actor/future/future.h"
#include "actor/future/promise.h"

void tai_abandoned_add(ta_ctx *cx, struct promise *call);

/* Records that the future's new step serves the call. */
void tai_abandoned_note_step(ta_ctx *cx, struct promise *call, struct future *future);

/* Call this when the promise is released. Its remaining steps become background steps. */
void tai_abandoned_forget(ta_ctx *cx, struct promise *call);

#endif
