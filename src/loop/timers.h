/*
 * Timers: a binary heap of due times. All zeros is an empty heap, and a timer that is not set.
 */
#ifndef LOOP_TIMERS_H
#define LOOP_TIMERS_H

#include "base/buffer.h"

#include <tellask/types.h>

#define MILLISECOND ((uint64_t)1000000)
#define SECOND (1000 * MILLISECOND)

struct timer {
    uint32_t position : 31; /* in the heap, from 1 */
    uint32_t is_weak : 1;   /* it keeps no loop alive; change this only while it is not set */
};

typedef void timer_fn(ta_ctx *cx, struct timer *timer);

struct timers {
    struct buffer heap;
    size_t reserved;   /* places promised to those who cannot cope with failure */
    size_t weak_count; /* how many of those that are set are such */
    uint64_t serial;   /* keeps timers that are due together in the order set */
};

static inline bool timer_is_set(const struct timer *timer)
{
    return timer->position != 0;
}

/* Promises one place until tai_timers_unreserve. False if memory runs out. */
SHARED bool tai_timers_reserve(struct timers *timers);
SHARED void tai_timers_unreserve(struct timers *timers);

/* Sets or moves a timer, which must have a place reserved. */
SHARED void tai_timers_set(struct timers *timers, struct timer *timer, uint64_t due,
                           timer_fn *fire);
SHARED void tai_timers_clear(struct timers *timers, struct timer *timer);

size_t tai_timers_count(const struct timers *timers);

/* UINT64_MAX if none is set. */
uint64_t tai_timers_next(const struct timers *timers);

/* Fires those that are due and were set before this call. */
void tai_timers_fire(struct timers *timers, ta_ctx *cx, uint64_t now);

#endif
