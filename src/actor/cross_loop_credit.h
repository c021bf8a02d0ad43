/*
 * Flow control for calls between loops.
 *
 * - A call needs credit for its bridge. The credit comes back when the other loop has taken the
 *   call from its inbox. No other message needs credit.
 * - If the target is full, the other loop tells the sender to *pause* for that target alone. So a
 *   slow actor does not stall calls to its neighbors.
 * - Keyed targets are countless. If too many of their calls wait, all of them are paused at once.
 */
#ifndef ACTOR_CROSS_LOOP_CREDIT_H
#define ACTOR_CROSS_LOOP_CREDIT_H

#include "base/credit.h"
#include "base/table.h"
#include "loop/bridge.h"

/* A bridge, with the state of the calls in both directions. */
struct call_bridge {
    struct bridge bridge;

    /* Calls to the other loop. */
    struct credit credit;
    struct table paused; /* by target */
    struct list waiting; /* tasks that wait for credit */
    struct task admit;   /* wakes them, a few at a time */
    size_t overfill;     /* the sum of that of the pauses */

    /* Calls from the other loop. */
    struct credit received;
    struct table overflows; /* by target: see cross_loop.h */
    size_t keyed_bytes;     /* in the overflow queues of keyed targets */
    bool has_paused_keyed;
};

/* Returns NULL, with ta_last_error set, if memory runs out or there is no such loop. */
static inline struct call_bridge *call_bridge_to(ta_ctx *cx, unsigned loop)
{
    return (struct call_bridge *)tai_bridge_to(cx, loop);
}

/* The `init_bridge` hook. */
void tai_cross_loop_init_bridge(ta_ctx *cx, struct bridge *base);

/* Frees what the bridges hold for calls. Their overflow queues must be empty. */
void tai_cross_loop_close_bridges(ta_ctx *cx);

/* After a lost message, which may have been a grant: restores all credit and lifts all pauses. */
COLD void tai_cross_loop_reset_credit(ta_ctx *cx);

/* The sender's side. */

/* A pause for one target. It is freed once it has been lifted and no task waits in it. */
struct target_pause {
    struct task admit;
    struct call_bridge *bridge;
    ta_handle target;
    struct list waiting;
    size_t overfill; /* the bytes that coroutines have sent in spite of the pause */
    bool is_lifted;
};

/* Returns the pause that holds for the target, or NULL. */
struct target_pause *tai_cross_loop_pause_of(const struct call_bridge *bridge, ta_handle to);

/* Returns the list in which a sender to this target must wait, or NULL if it may send now. */
static inline struct list *call_bridge_blocker(struct call_bridge *bridge, ta_handle to)
{
    struct target_pause *pause =
        likely(bridge->paused.count == 0) ? NULL : tai_cross_loop_pause_of(bridge, to);
    if (pause)
        return &pause->waiting;
    return credit_is_available(&bridge->credit) ? NULL : &bridge->waiting;
}

/* The bytes that have been sent without credit, or in spite of a pause that still holds. */
static inline size_t call_bridge_excess(const struct call_bridge *bridge)
{
    return bridge->overfill + (bridge->credit.balance < 0 ? (size_t)-bridge->credit.balance : 0);
}

/* A call of this cost has been sent although call_bridge_blocker had found a reason to wait. */
void tai_cross_loop_note_overfill(struct call_bridge *bridge, ta_handle to, size_t cost);

/* tai_readiness, for an actor on another loop. */
int tai_cross_loop_readiness(ta_ctx *cx, ta_handle to, struct task *task);

/* The receiver's side. */

/* Grants credit to the loop whose message is being handled. */
void tai_cross_loop_grant(ta_ctx *cx, size_t credit);

/* Tells a loop to pause or resume its calls to the target. */
void tai_cross_loop_set_paused(ta_ctx *cx, unsigned loop, ta_handle target, bool is_paused);

#endif
