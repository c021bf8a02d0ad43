/*
 * Deadlines: the futures that must end by a certain time. Most end long before it, so setting and
 * clearing one must be cheap.
 *
 * Calls with the same timeout fall due in the order in which they were made. So each timeout has a
 * queue, and only a queue has a place in the heap of timers. A deadline that would break the order
 * of its queue gets a timer of its own.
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
    struct timer timer; /* set, for no later than the first is due, while there is one */
};

struct future;

/* Has the future aborted when that is due. If memory runs out, it fails now. */
void tai_deadline_set(ta_ctx *cx, struct future *future, struct deadline deadline);

#endif
