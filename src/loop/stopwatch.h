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

/* Times the turns. It reads the clock when their key changes, and then ever more seldom. */
struct stopwatch {
    const void *key; /* a handler's method, or another turn's name; NULL between slices */
    const char *owner;
    const char *name;
    unsigned countdown;
    unsigned stride;
    unsigned ticks; /* readings of this slice that differed from the one before */
    uint64_t read_at;
    uint64_t slice_began;
    struct timing timing; /* of a tell whose handler is running; otherwise its weight is 0 */
    bool is_late;         /* the slice is spent, so nothing more is run at once */
};

/* Reports the turns since the last reading if they took too long, and times those of this name. */
void tai_stopwatch_read(ta_ctx *cx, const char *owner, const char *name);

/* The same for a handler. Gives the weight of a call that is to be timed, and otherwise 0. */
uint32_t tai_stopwatch_read_call(ta_ctx *cx, const ta_behavior *behavior, const ta_method *method);

static ALWAYS_INLINE bool stopwatch_is_due(struct stopwatch *watch, const void *key)
{
    return unlikely(--watch->countdown == 0 || key != watch->key);
}

/* Call this before the loop waits or polls, so that the wait is not charged to a turn. */
void tai_stopwatch_end_slice(ta_ctx *cx);

#endif
