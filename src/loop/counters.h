/*
 * Counters: what a loop counts of its calls, once the runtime has metrics.
 *
 * - Only the loop's own thread writes them, so they need no lock and no atomic addition. Any thread
 *   may read the atomic fields, even while the loop is stuck.
 * - A *run* is a series of calls to one method. Only its first call is counted as it begins. The
 *   others are taken from the stopwatch's countdown, when the run or the pass ends.
 * - Only a method whose handler has run gets counters, so a peer cannot make the table grow.
 */
#ifndef LOOP_COUNTERS_H
#define LOOP_COUNTERS_H

#include "base/table.h"

#include <stdatomic.h>
#include <tellask/types.h>

enum outcome { OUTCOME_ERROR, OUTCOME_CANCEL, OUTCOMES };
enum incident { INCIDENT_REFUSED, INCIDENT_DROPPED, INCIDENT_CRASH, INCIDENTS };

/* The upper bound of each histogram bucket, in nanoseconds. One more bucket takes the rest. */
enum { BUCKET_BOUNDS = 19 };
extern const uint64_t tai_counters_bucket_bounds[BUCKET_BOUNDS];

/* The counters of one method on one loop. They last as long as the loop. */
struct method_counters {
    const ta_method *method;
    const struct method_counters *older;
    _Atomic uint64_t calls;

    uint32_t repeats; /* deferred calls that will run again, and are already counted */

    /* Sampling. */
    uint64_t next_timed; /* the value of `calls` at which the next call is timed */
    uint64_t second;     /* the second in which the last timed call began */
    uint32_t gap;        /* the number of calls from that one to the next */
    uint32_t samples;    /* the number of timed calls in that second */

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
    struct method_counters *running; /* the method of the current run, or NULL */
    unsigned counted_to;             /* the countdown up to which the run is counted */
    uint64_t second;                 /* by the stopwatch's clock */
    uint64_t random_state;
    struct table by_method;
    struct recent_method recent[128]; /* a cache of this second's methods without repeats */

    _Atomic(const struct method_counters *) newest;
    _Atomic uint64_t busy_since;   /* the stopwatch's last reading; 0 while no turns run */
    _Atomic uint64_t queued_calls; /* as of the last pass */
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

/*
 * The method's entry in the cache, which may hold another method. A byte offset saves two shifts.
 */
static inline struct recent_method *counters_recent(struct counters *counters,
                                                    const ta_method *method)
{
    size_t offset = (uintptr_t)method & (sizeof counters->recent - sizeof *counters->recent);
    return (struct recent_method *)(void *)((char *)counters->recent + offset);
}

/* Counts a run of one call. Returns false if the call needs tai_counters_begin_run. */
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

/* `countdown` is the stopwatch's, at the run's last call. */
static inline void counters_end_run(struct counters *counters, unsigned countdown)
{
    if (likely(!counters->running))
        return;
    counter_add(&counters->running->calls, counters->counted_to - countdown);
    counters->running = NULL;
}

/*
 * Ends the last run at `countdown`, and counts the call for which the stopwatch has just been read.
 * Returns the call's weight if it must be timed, and otherwise 0.
 */
uint32_t tai_counters_begin_run(ta_ctx *cx, const ta_method *method, unsigned countdown);

/* Adds a timed call that has ended to the histogram. */
void tai_counters_record_time(ta_ctx *cx, const ta_method *method, struct timing timing);

/* A deferred call is about to run again, and must not be counted twice. */
void tai_counters_expect_repeat(struct counters *counters, const ta_method *method);

/* These two do nothing unless the runtime has metrics. */
void tai_counters_add_outcome(ta_ctx *cx, const ta_method *method, enum outcome outcome);
void tai_counters_add_incident(ta_ctx *cx, enum incident incident);

/* Call this when the stopwatch has a new reading. */
void tai_counters_note_time(struct counters *counters, uint64_t now);

/* Updates the counts that other threads read. Call this outside a turn. */
void tai_counters_publish(ta_ctx *cx);
void tai_counters_free(struct counters *counters);

#endif
