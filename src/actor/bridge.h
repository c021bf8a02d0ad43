/*
 * Bridges: what one loop sends to another, as parcels in batches, in order.
 *
 * - Calls need credit for the bridge, which comes back as they are opened. Nothing else does.
 * - A call whose target is full waits in an inlet, and its sender is told to pause for that target
 *   alone. So a slow actor stalls no neighbour, and an inlet holds one bridge's credit at most.
 *   An inlet for a proxy holds as much again before the pause.
 * - If a parcel cannot be made for want of memory, the other loop fails all its calls that cross.
 */
#ifndef ACTOR_BRIDGE_H
#define ACTOR_BRIDGE_H

#include "actor/actor.h"
#include "base/credit.h"

/* A value may follow it. `open` runs on the target's loop, outside a turn. */
struct parcel {
    struct record record;
    void (*open)(ta_ctx *cx, const struct parcel *parcel);
    ta_handle target;
    const void *table;
    uint64_t number;
};

struct bridge {
    unsigned to;
    struct mailbox out;
    struct task flush;

    /* What we may send. */
    struct credit credit;
    struct table paused;
    struct list waiting; /* for credit */
    struct task admit;

    /* What the other loop has sent. */
    struct credit received;
    struct table inlets;
};

/* NULL, with ta_last_error set, if memory runs out or there is no such loop. */
struct bridge *tai_bridge_to(ta_ctx *cx, unsigned loop);

/* A head to fill in, but for its record; NULL, with ta_last_error set, on failure. */
void *tai_bridge_put(ta_ctx *cx, struct bridge *bridge, size_t head_size, const ta_type *type,
                     const void *value);

/* To the loop of its target, even if that is this one. False if it was lost. */
bool tai_bridge_errand(ta_ctx *cx, struct parcel errand);

/* A target that only names a loop. */
static inline ta_handle loop_as_target(unsigned loop)
{
    return handle_prefix(loop, HANDLE_REFERENCE);
}

void tai_bridge_flush(ta_ctx *cx, unsigned loop);

/* Opens all that has come. */
void tai_bridge_receive(ta_ctx *cx);
void tai_bridge_free_all(ta_ctx *cx);

/* Answers, to a future or a promise of another loop. They return as ta_reply does. */
int tai_bridge_answer(ta_ctx *cx, ta_handle target, const ta_type *type, const void *value);
int tai_bridge_fail(ta_ctx *cx, ta_handle target, const ta_error *error);

/* As a caller's `item` and `publication`. */
ptrdiff_t tai_bridge_item(ta_ctx *cx, ta_handle future, const ta_type *type, const void *value);
struct publication;
ptrdiff_t tai_bridge_publication(ta_ctx *cx, ta_handle future, struct publication *publication);
void tai_bridge_signal(ta_ctx *cx, ta_handle callee, ta_handle future, size_t credit);

/* In crossing.c: calls. These are as a proxy's `send` and `readiness`. */
int tai_bridge_call(ta_ctx *cx, ta_handle to, const struct request *request);
int tai_bridge_readiness(ta_ctx *cx, ta_handle to, struct task *task);

/* Forgets them all, and wakes those that waited. */
void tai_bridge_lift_pauses(ta_ctx *cx, struct bridge *bridge);

/* Fails the calls that wait in the loop's inlets. */
void tai_bridge_close_inlets(ta_ctx *cx, const ta_error *why);

#endif
