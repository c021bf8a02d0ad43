/*
 * Deadlines of futures. Most futures end long before theirs, so setting and clearing one must be
 * cheap.
 *
 * Calls with the same timeout fall due in the order in which they were made. So each timeout has a
 * queue, and each queue has one timer. A deadline that would break the order of its queue gets a
 * timer of its own.
 */
#ifndef ACTOR_FUTURE_DEADLINES_H
#define ACTOR_FUTURE_DEADLINES_H

#include "actor/core/call.h"
#include "base/list.h"
#include "loop/timers.h"

enum { DEADLINE_QUEUES = 8 };

struct deadline_queue {
    struct list futures;
    uint64_t last_due;
    struct timer timer; /* set while the queue has futures, for no later than the first is due */
};

struct future;

/* Aborts the future when the deadline passes. If memory runs out, the future fails now. */
void tai_deadline_set(ta_ctx *cx, struct future *future, struct deadline deadline);

#endif
