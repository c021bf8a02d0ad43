/*
 * Admission: which calls get a stack when stacks are scarce.
 *
 * A loop's stacks are in *tiers*. Any call may use tier 0, which holds max_waiting_handlers. When
 * that is full, an ask that coroutines are waiting for may use the tier above theirs: see depth.h.
 * So a coroutine never waits for a stack of its own tier or a lower one, and the limit cannot
 * deadlock. An ask that would need a tier above the last is refused.
 *
 * A call that finds no room is deferred, and its actor is *stalled*. An ask that coroutines wait
 * for may then be queued behind it. The loop reviews the mailbox for those:
 *
 * - Such an ask overtakes the calls of peers.
 * - It does not overtake calls from this runtime, which must keep their order. They may use its
 *   tier.
 * - If it waits outside a full mailbox, it is refused.
 */
#ifndef ACTOR_AWAIT_ADMISSION_H
#define ACTOR_AWAIT_ADMISSION_H

#include "actor/await/state.h"

void tai_admission_init(ta_ctx *cx, struct await_loop *state);

static ALWAYS_INLINE bool tier_has_room(const struct await_loop *state, const struct tier *tier)
{
    const struct tier_quota *quota = tier == state->tiers ? &state->quota : &state->reserve_quota;
    return tier->count < quota->count && tier->bytes < quota->bytes;
}

/*
 * For the handler that is about to run. Returns TA_OK and sets `*tier`; or TA_LATER, if the call
 * has been deferred; or an error for the handler to return.
 */
int tai_admission_choose(ta_ctx *cx, const ta_method *method, ta_handle reply, struct tier **tier);

/* An activity never waits. It uses tier 0, and may overfill it by half. Sets ta_last_error. */
int tai_admission_check_activity(ta_ctx *cx);

/* The `review` hook. */
size_t tai_admission_review(ta_ctx *cx, struct actor *actor);

#endif
