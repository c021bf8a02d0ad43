#include "actor/ledger.h"

#include "actor/builtins.h"
#include "actor/loop.h"

#include <tellask/heap.h>

/*
 * Two readings of the clock cost more than a quick call. So the mean gap between timed calls is 1
 * at the start of each second, and doubles after each so many of them, up to 1,024.
 */
enum { SAMPLES_A_DOUBLING = 128, MOST_DOUBLINGS = 10 };

#define MICROSECOND (MILLISECOND / 1000)

const uint64_t tai_bucket_bounds[BUCKET_BOUNDS] = {
    MICROSECOND,        10 * MICROSECOND,   100 * MICROSECOND, 250 * MICROSECOND, 500 * MICROSECOND,
    MILLISECOND,        2500 * MICROSECOND, 5 * MILLISECOND,   10 * MILLISECOND,  25 * MILLISECOND,
    50 * MILLISECOND,   100 * MILLISECOND,  250 * MILLISECOND, 500 * MILLISECOND, SECOND,
    2500 * MILLISECOND, 5 * SECOND,         10 * SECOND,       60 * SECOND};

/* NULL if memory runs out, and then the method's calls go uncounted. */
static struct tally *open_tally(struct ledger *ledger, const ta_method *method)
{
    struct tally *tally = tai_alloc_zeroed(sizeof *tally);
    if (!tally || !tai_table_set(&ledger->tallies, method, (uintptr_t)tally)) {
        ta_free(tally);
        return NULL;
    }
    tally->method = method;
    tally->gap = 1;
    tally->older = atomic_load_explicit(&ledger->newest, memory_order_relaxed);
    atomic_store_explicit(&ledger->newest, tally, memory_order_release);
    return tally;
}

/* Picks the next call to time, after the one that begins now, and gives this one's weight. */
static uint32_t sample(struct ledger *ledger, struct tally *tally)
{
    if (tally->second != ledger->second) {
        tally->second = ledger->second;
        tally->samples = 0;
        tally->gap = 1;
    }
    uint32_t weight = tally->gap;
    size_t doublings = size_min(++tally->samples / SAMPLES_A_DOUBLING, MOST_DOUBLINGS);

    /* At random, or a workload in which every so-manieth call is slow could fall into step. */
    ledger->dice = ledger->dice * 6364136223846793005U + 1442695040888963407U;
    tally->gap = 1 + (uint32_t)(ledger->dice >> 32) % ((2U << doublings) - 1);
    tally->next_timed = ledger_get(&tally->calls) + tally->gap;
    return weight;
}

uint32_t tai_ledger_begin_run(ta_ctx *cx, const ta_method *method, unsigned countdown)
{
    struct ledger *ledger = &cx->ledger;
    struct stopwatch *watch = &cx->stopwatch;
    ledger_end_run(ledger, countdown);
    struct tally *tally = table_get(&ledger->tallies, method);
    if (!tally && (!method_is_users(method) || !(tally = open_tally(ledger, method))))
        return 0;
    if (tally->repeats > 0) {
        tally->repeats--;
        watch->countdown = 1;
        return 0;
    }
    uint64_t calls = ledger_get(&tally->calls);
    bool is_timed = calls >= tally->next_timed || tally->second != ledger->second;
    uint32_t weight = is_timed ? sample(ledger, tally) : 0;
    ledger_set(&tally->calls, calls + 1);
    *ledger_recent(ledger, method) = (struct recent_tally){method, tally};

    /* The run ends where the next call to be timed comes, so that the stopwatch is read for it. */
    watch->countdown = (unsigned)size_min(watch->countdown, tally->next_timed - calls);
    ledger->counted_to = watch->countdown;
    ledger->running = watch->countdown > 1 ? tally : NULL;
    return weight;
}

void tai_ledger_record(ta_ctx *cx, const ta_method *method, struct timing timing)
{
    struct tally *tally = table_get(&cx->ledger.tallies, method);
    uint64_t took = loop_now(cx) - timing.began;
    size_t bucket = 0;
    while (bucket < BUCKET_BOUNDS && took > tai_bucket_bounds[bucket])
        bucket++;
    ledger_add(&tally->buckets[bucket], timing.weight);
    double seconds = atomic_load_explicit(&tally->seconds, memory_order_relaxed);
    atomic_store_explicit(&tally->seconds, seconds + (double)took * timing.weight / 1e9,
                          memory_order_relaxed);
}

void tai_ledger_repeat(struct ledger *ledger, const ta_method *method)
{
    struct tally *tally = table_get(&ledger->tallies, method);
    if (!tally)
        return;
    tally->repeats++;
    ledger_recent(ledger, method)->method = NULL;
}

/* The end of a stream is answered under a copy of its method. */
void tai_ledger_outcome(ta_ctx *cx, const ta_method *method, enum outcome outcome)
{
    struct tally *tally =
        loop_has_metrics(cx) && method_is_users(method)
            ? table_get(&cx->ledger.tallies, method->interface->methods[method->index])
            : NULL;
    if (tally)
        ledger_add(&tally->outcomes[outcome], 1);
}

void tai_ledger_mishap(ta_ctx *cx, enum mishap mishap)
{
    if (loop_has_metrics(cx))
        ledger_add(&cx->ledger.mishaps[mishap], 1);
}

void tai_ledger_note_time(struct ledger *ledger, uint64_t now)
{
    ledger_set(&ledger->busy_since, now);
    if (now / SECOND == ledger->second)
        return;
    ledger->second = now / SECOND;
    memset(ledger->recent, 0, sizeof ledger->recent);
}

void tai_ledger_publish(ta_ctx *cx)
{
    struct ledger *ledger = &cx->ledger;
    if (ledger->running)
        ledger_add(&ledger->running->calls, ledger->counted_to - cx->stopwatch.countdown);
    ledger->counted_to = cx->stopwatch.countdown;
    ledger_set(&ledger->mail, cx->mail);
}

void tai_ledger_free(struct ledger *ledger)
{
    table_each(entry, &ledger->tallies) ta_free(load_pointer(&entry->value));
    tai_table_free(&ledger->tallies);
}
