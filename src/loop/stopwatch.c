#include "loop/stopwatch.h"

#include "loop/loop.h"

enum { LONGEST_STRIDE = 32 };

/* The loop checks for I/O and timers after turns have run for hog_ms divided by this. */
enum { SLICES_PER_HOG_MS = 50 };

/* Called when the coarse clock has moved, or a slice begins. */
static NOINLINE void note_time(ta_ctx *cx, uint64_t now)
{
    struct stopwatch *watch = &cx->stopwatch;
    uint64_t took = now - watch->read_at;
    watch->ticks = watch->key ? watch->ticks + 1 : 0;
    if (!watch->key)
        watch->slice_began = now;
    else if (unlikely(took > cx->options.hog_ms * MILLISECOND))
        ta_log(cx, "%s%s%s held its loop for %llu ms (option hog_ms); use ta_offload for long work",
               watch->owner, *watch->owner ? "." : "", watch->name,
               (unsigned long long)(took / MILLISECOND));

    /* The clock is coarse, so a single tick does not show how much time has passed. */
    watch->is_late = watch->ticks > 1 && now - watch->slice_began >
                                             cx->options.hog_ms * (MILLISECOND / SLICES_PER_HOG_MS);
    watch->read_at = now;
    if (loop_has_metrics(cx))
        tai_counters_note_time(&cx->counters, now);
}

/* Starts a new countdown, and returns what was left of the old one. */
static ALWAYS_INLINE unsigned begin_run(ta_ctx *cx, const void *key)
{
    struct stopwatch *watch = &cx->stopwatch;
    uint64_t now = cx->host->tick(cx->host);
    unsigned stride = 1;
    if (unlikely(now != watch->read_at || !watch->key))
        note_time(cx, now);
    else if (key == watch->key)
        stride = (unsigned)size_min((size_t)watch->stride * 2, LONGEST_STRIDE);
    unsigned left = watch->countdown;
    watch->countdown = watch->stride = stride;
    watch->key = key;
    return left;
}

void tai_stopwatch_read(ta_ctx *cx, const char *owner, const char *name)
{
    unsigned left = begin_run(cx, name);
    cx->stopwatch.owner = owner;
    cx->stopwatch.name = name;

    /* A new turn has already decremented the countdown. The end of a slice has not. */
    counters_end_run(&cx->counters, left + (name != NULL));
    if (!name)
        counter_set(&cx->counters.busy_since, 0);
}

uint32_t tai_stopwatch_read_call(ta_ctx *cx, const ta_behavior *behavior, const ta_method *method)
{
    struct stopwatch *watch = &cx->stopwatch;
    unsigned left = begin_run(cx, method);
    bool is_lone = watch->stride == 1;
    watch->owner = behavior->name;
    watch->name = method->name;
    if (!loop_has_metrics(cx) || (is_lone && counters_count_quickly(&cx->counters, method)))
        return 0;
    return tai_counters_begin_run(cx, method, left + 1);
}

void tai_stopwatch_end_slice(ta_ctx *cx)
{
    if (cx->stopwatch.key)
        tai_stopwatch_read(cx, NULL, NULL);
    if (likely(!cx->stopwatch.is_late))
        return;
    cx->polling.quick_passes = MAX_QUICK_PASSES;
    cx->stopwatch.is_late = false;
}
