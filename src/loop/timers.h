/*
 * Timers: a binary heap of due times.
 *
 * - All zeros is an empty heap, and a timer that is not set.
 * - A timer's owner reserves its room in the heap in advance, so setting a timer cannot fail.
 */
#ifndef LOOP_TIMERS_H
#define LOOP_TIMERS_H

#include "base/buffer.h"

#include <tellask/types.h>

#define MILLISECOND ((uint64_t)1000000)
#define SECOND (1000 * MILLISECOND)

struct timer {
    uint32_t position : 31; /* in the heap, from 1 */
    uint32_t is_weak : 1;   /* it does not keep the loop alive; change it only while unset */
};

typedef void timer_fn(ta_ctx *cx, struct timer *timer);

struct timers {
    struct buffer heap;
    size_t reserved;   /* entries for which the heap has room reserved */
    size_t weak_count; /* how many of the set timers are weak */
    uint64_t serial;   /* makes timers with one due time fire in the order they were set */
};

static inline bool timer_is_set(const struct timer *timer)
{
    return timer->position != 0;
}

/* Reserves room for so many timers, until tai_timers_unreserve. Returns false if memory runs out.
 */
SHARED bool tai_timers_reserve(struct timers *timers, size_t count);
SHARED void tai_timers_unreserve(struct timers *timers, size_t count);

/* Sets or moves a timer. Room must have been reserved for it. */
SHARED void tai_timers_set(struct timers *timers, struct timer *timer, uint64_t due,
                           timer_fn *fire);
SHARED void tai_timers_clear(struct timers *timers, struct timer *timer);

size_t tai_timers_count(const struct timers *timers);

/* The timer must be set. */
uint64_t tai_timers_due(const struct timers *timers, const struct timer *timer);

/* Returns the earliest due time, or UINT64_MAX if no timer is set. */
uint64_t tai_timers_next(const struct timers *timers);

/* Fires the timers that are due and were set before this call. */
void tai_timers_fire(struct timers *timers, ta_ctx *cx, uint64_t now);

#endif
