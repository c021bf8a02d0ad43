/*
 * The stopwatch times the turns of a loop. It logs turns that take over hog_ms, ends a slice so
 * that I/O and timers are served, and tells the counters which calls to count.
 *
 * Reading the clock costs more than a quick call. So the clock is read when the kind of turn
 * changes, and then at doubling intervals of up to 32 turns.
 */
#ifndef LOOP_STOPWATCH_H
#define LOOP_STOPWATCH_H

#include "loop/counters.h"

struct stopwatch {
    const void *key; /* a handler's method, or another turn's name; NULL between slices */
    const char *owner;
    const char *name;
    unsigned countdown;
    unsigned stride;
    unsigned ticks; /* how often the clock has moved in this slice */
    uint64_t read_at;
    uint64_t slice_began;
    struct timing timing; /* of the running tell, if that is timed; otherwise its weight is 0 */
    bool is_late;         /* the slice is over, so further calls are queued */
};

/* Logs the turns since the last reading if they took too long, and starts to time a new turn. */
void tai_stopwatch_read(ta_ctx *cx, const char *owner, const char *name);

/* Like tai_stopwatch_read, for a handler. Returns the call's weight if it must be timed, or 0. */
uint32_t tai_stopwatch_read_call(ta_ctx *cx, const ta_behavior *behavior, const ta_method *method);

static ALWAYS_INLINE bool stopwatch_is_due(struct stopwatch *watch, const void *key)
{
    return unlikely(--watch->countdown == 0 || key != watch->key);
}

/* Call this before the loop waits or polls, so that the wait is not charged to a turn. */
void tai_stopwatch_end_slice(ta_ctx *cx);

#endif
