#include "loop/counters.h"

#include "loop/loop.h"

#include <tellask/heap.h>

/*
 * Two clock readings cost more than a quick call, so only some calls are timed. The mean gap
 * between them is 1 at the start of each second. It doubles after every 128 samples, up to 1,024.
 */
enum { SAMPLES_PER_DOUBLING = 128, MOST_DOUBLINGS = 10 };

#define MICROSECOND (MILLISECOND / 1000)

const uint64_t tai_counters_bucket_bounds[BUCKET_BOUNDS] = {
    MICROSECOND,        10 * MICROSECOND,   100 * MICROSECOND, 250 * MICROSECOND, 500 * MICROSECOND,
    MILLISECOND,        2500 * MICROSECOND, 5 * MILLISECOND,   10 * MILLISECOND,  25 * MILLISECOND,
    50 * MILLISECOND,   100 * MILLISECOND,  250 * MILLISECOND, 500 * MILLISECOND, SECOND,
    2500 * MILLISECOND, 5 * SECOND,         10 * SECOND,       60 * SECOND};

/* Start functions and the runtime's built-in methods are listed in no interface. */
static bool is_counted(const ta_method *method)
{
    return method->interface && method->interface->methods;
}

/* Returns NULL if memory runs out. The method's calls are then not counted. */
static struct method_counters *add_method(struct counters *counters, const ta_method *method)
{
    struct method_counters *counted = tai_alloc_zeroed(sizeof *counted);
    if (!counted || !tai_table_set(&counters->by_method, (uintptr_t)method, (uintptr_t)counted)) {
        ta_free(counted);
        return NULL;
    }
    counted->method = method;
    counted->gap = 1;
    counted->older = atomic_load_explicit(&counters->newest, memory_order_relaxed);
    atomic_store_explicit(&counters->newest, counted, memory_order_release);
    return counted;
}

/* Picks the next call to time, and returns the weight of the call that begins now. */
static uint32_t sample(struct counters *counters, struct method_counters *counted)
{
    if (counted->second != counters->second) {
        counted->second = counters->second;
        counted->samples = 0;
        counted->gap = 1;
    }
    uint32_t weight = counted->gap;
    size_t doublings = size_min(++counted->samples / SAMPLES_PER_DOUBLING, MOST_DOUBLINGS);

    /* The gap is random, so that it cannot fall into step with a periodic workload. */
    counters->random_state = counters->random_state * 6364136223846793005U + 1442695040888963407U;
    counted->gap = 1 + (uint32_t)(counters->random_state >> 32) % ((2U << doublings) - 1);
    counted->next_timed = counter_get(&counted->calls) + counted->gap;
    return weight;
}

uint32_t tai_counters_begin_run(ta_ctx *cx, const ta_method *method, unsigned countdown)
{
    struct counters *counters = &cx->counters;
    struct stopwatch *watch = &cx->stopwatch;
    counters_end_run(counters, countdown);
    struct method_counters *counted = table_get(&counters->by_method, (uintptr_t)method);
    if (!counted && (!is_counted(method) || !(counted = add_method(counters, method))))
        return 0;
    if (counted->repeats > 0) {
        counted->repeats--;
        watch->countdown = 1;
        return 0;
    }
    uint64_t calls = counter_get(&counted->calls);
    bool is_timed = calls >= counted->next_timed || counted->second != counters->second;
    uint32_t weight = is_timed ? sample(counters, counted) : 0;
    counter_set(&counted->calls, calls + 1);
    *counters_recent(counters, method) = (struct recent_method){method, counted};

    /* End the run at the next call to be timed, so that the stopwatch is read for that call. */
    watch->countdown = (unsigned)u64_min(watch->countdown, counted->next_timed - calls);
    counters->counted_to = watch->countdown;
    counters->running = watch->countdown > 1 ? counted : NULL;
    return weight;
}

void tai_counters_record_time(ta_ctx *cx, const ta_method *method, struct timing timing)
{
    struct method_counters *counted = table_get(&cx->counters.by_method, (uintptr_t)method);
    uint64_t took = loop_now(cx) - timing.began;
    size_t bucket = 0;
    while (bucket < BUCKET_BOUNDS && took > tai_counters_bucket_bounds[bucket])
        bucket++;
    counter_add(&counted->buckets[bucket], timing.weight);
    double seconds = atomic_load_explicit(&counted->seconds, memory_order_relaxed);
    atomic_store_explicit(&counted->seconds, seconds + (double)took * timing.weight / 1e9,
                          memory_order_relaxed);
}

void tai_counters_expect_repeat(struct counters *counters, const ta_method *method)
{
    struct method_counters *counted = table_get(&counters->by_method, (uintptr_t)method);
    if (!counted)
        return;
    counted->repeats++;
    counters_recent(counters, method)->method = NULL;
}

/* A stream is ended under a copy of its method, so look up the original. */
void tai_counters_add_outcome(ta_ctx *cx, const ta_method *method, enum outcome outcome)
{
    struct method_counters *counted =
        loop_has_metrics(cx) && is_counted(method)
            ? table_get(&cx->counters.by_method,
                        (uintptr_t)method->interface->methods[method->index])
            : NULL;
    if (counted)
        counter_add(&counted->outcomes[outcome], 1);
}

void tai_counters_add_incident(ta_ctx *cx, enum incident incident)
{
    if (loop_has_metrics(cx))
        counter_add(&cx->counters.incidents[incident], 1);
}

void tai_counters_note_time(struct counters *counters, uint64_t now)
{
    counter_set(&counters->busy_since, now);
    if (now / SECOND == counters->second)
        return;
    counters->second = now / SECOND;
    memset(counters->recent, 0, sizeof counters->recent);
}

void tai_counters_publish(ta_ctx *cx)
{
    struct counters *counters = &cx->counters;
    if (counters->running)
        counter_add(&counters->running->calls, counters->counted_to - cx->stopwatch.countdown);
    counters->counted_to = cx->stopwatch.countdown;
    counter_set(&counters->queued_calls, cx->memory.queued_calls);
}

void tai_counters_free(struct counters *counters)
{
    table_each(entry, &counters->by_method) ta_free(load_pointer(&entry->value));
    tai_table_free(&counters->by_method);
}
