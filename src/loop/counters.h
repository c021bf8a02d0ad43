/*
 * The ledger: what a loop counts of its calls, once the runtime has metrics.
 *
 * - Only the loop's own thread writes, so a count needs no lock and no atomic addition. Any thread
 *   may read the atomics, even while the loop is stuck.
 * - Only the first of a run of calls to one method is counted as it begins. The stopwatch counts
 *   down the others anyway, and the ledger takes them in at the run's end, and at the pass's.
 * - Tallies are of the methods whose handlers ran, so no peer can make one.
 */
#ifndef LOOP_COUNTERS_H
#define LOOP_COUNTERS_H

#include "base/table.h"

#include <stdatomic.h>
#include <tellask/types.h>

enum outcome { OUTCOME_ERROR, OUTCOME_CANCEL, OUTCOMES };
enum incident { INCIDENT_REFUSED, INCIDENT_DROPPED, INCIDENT_CRASH, INCIDENTS };

/* In nanoseconds: the longest that each bucket takes. One more bucket takes the rest. */
enum { BUCKET_BOUNDS = 19 };
extern const uint64_t tai_counters_bucket_bounds[BUCKET_BOUNDS];

/* One method on one loop. It lasts as long as the loop. */
struct method_counters {
    const ta_method *method;
    const struct method_counters *older;
    _Atomic uint64_t calls;

    uint32_t repeats; /* deferred calls that are about to run again, and have been counted */

    /* Which calls are timed. */
    uint64_t next_timed; /* the one that has so many before it */
    uint64_t second;     /* the ledger's, when the last began */
    uint32_t gap;        /* from the last to the next */
    uint32_t samples;    /* in that second */

    _Atomic uint64_t outcomes[OUTCOMES];
    _Atomic uint64_t buckets[BUCKET_BOUNDS + 1];
    _Atomic double seconds;
};

/* A call that is being timed, and how many calls it stands for. */
struct timing {
    uint64_t began;
    uint32_t weight;
};

struct recent_method {
    const ta_method *method;
    struct method_counters *counted;
};

struct counters {
    struct method_counters
        *running;        /* whose further calls the stopwatch is counting down; or NULL */
    unsigned counted_to; /* the countdown of the last of them that is in it */
    uint64_t second;     /* of the stopwatch's clock */
    uint64_t random_state;
    struct table by_method;           /* by method */
    struct recent_method recent[128]; /* of this second, and without repeats */

    _Atomic(const struct method_counters *) newest;
    _Atomic uint64_t busy_since;   /* the stopwatch's last reading; 0 while no turns run */
    _Atomic uint64_t queued_calls; /* as the last pass left it */
    _Atomic uint64_t channels;
    _Atomic uint64_t incidents[INCIDENTS];
};

static inline uint64_t counter_get(const _Atomic uint64_t *count)
{
    return atomic_load_explicit(count, memory_order_relaxed);
}

static inline void counter_set(_Atomic uint64_t *count, uint64_t value)
{
    atomic_store_explicit(count, value, memory_order_relaxed);
}

static inline void counter_add(_Atomic uint64_t *count, int64_t more)
{
    counter_set(count, counter_get(count) + (uint64_t)more);
}

/* Where the method's tally is, if no other has taken the place. An index would cost two shifts. */
static inline struct recent_method *counters_recent(struct counters *counters,
                                                    const ta_method *method)
{
    size_t offset = (uintptr_t)method & (sizeof counters->recent - sizeof *counters->recent);
    return (struct recent_method *)(void *)((char *)counters->recent + offset);
}

/* For the call that begins a run of one. False if it needs tai_counters_begin_run. */
static ALWAYS_INLINE bool counters_count_quickly(struct counters *counters, const ta_method *method)
{
    const struct recent_method *recent = counters_recent(counters, method);
    if (unlikely(counters->running || recent->method != method))
        return false;
    struct method_counters *counted = recent->counted;
    uint64_t calls = counter_get(&counted->calls);
    if (unlikely(calls >= counted->next_timed))
        return false;
    counter_set(&counted->calls, calls + 1);
    return true;
}

/* `countdown` is that of the run's last call. */
static inline void counters_end_run(struct counters *counters, unsigned countdown)
{
    if (likely(!counters->running))
        return;
    counter_add(&counters->running->calls, counters->counted_to - countdown);
    counters->running = NULL;
}

/*
 * Ends the last run at that countdown, and counts the call for which the stopwatch has just been
 * read. Gives its weight if it is to be timed, and otherwise 0.
 */
uint32_t tai_counters_begin_run(ta_ctx *cx, const ta_method *method, unsigned countdown);

/* The call that was being timed has ended. */
void tai_counters_record_time(ta_ctx *cx, const ta_method *method, struct timing timing);

/* A call that was deferred is about to run again. */
void tai_counters_expect_repeat(struct counters *counters, const ta_method *method);

/* These two do nothing unless the runtime has metrics. */
void tai_counters_add_outcome(ta_ctx *cx, const ta_method *method, enum outcome outcome);
void tai_counters_add_incident(ta_ctx *cx, enum incident incident);

/* The stopwatch has a new reading. */
void tai_counters_note_time(struct counters *counters, uint64_t now);

/* Outside a turn: brings what other threads read up to date. */
void tai_counters_publish(ta_ctx *cx);
void tai_counters_free(struct counters *counters);

#endif
