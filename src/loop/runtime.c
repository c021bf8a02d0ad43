#include "loop/runtime.h"

#include "loop/loop.h"

enum { SPIN_NS = 100000, POLLS_PER_CLOCK_READ = 32, SPINS_SKIPPED = 8 };

void tai_runtime_init(struct runtime *runtime, const ta_options *options)
{
    runtime->options = *options;
    list_init(&runtime->overdue_offloads);
}

void tai_runtime_lock(ta_ctx *cx, bool is_locked)
{
    cx->host->lock(cx->host, LOCK_TABLES, is_locked);
}

static void wake_first_loop(ta_ctx *cx)
{
    struct runtime *runtime = cx->runtime;
    struct host *host = runtime->loops[0]->host;
    if (cx->number > 0 && atomic_load(&runtime->first_watches) &&
        atomic_exchange(&runtime->first_watches, false))
        host->wake(host);
}

static bool is_own_thread(const ta_ctx *cx)
{
    return cx->number > 0 && cx->number < cx->options.threads;
}

static bool has_new_stage(ta_ctx *cx)
{
    return is_own_thread(cx) && atomic_load(&cx->runtime->shutdown.stage_serial) !=
                                    atomic_load(&cx->inbox.entered_stage);
}

uint64_t tai_runtime_rest(ta_ctx *cx)
{
    const struct shutdown_stage *stage =
        is_own_thread(cx) ? atomic_load(&cx->runtime->shutdown.stage) : NULL;
    bool is_done = stage && !has_new_stage(cx) && stage->is_done(cx);
    tai_loop_flush(cx);
    if (!list_is_empty(&cx->tasks) || has_new_stage(cx))
        return 0;
    atomic_store(&cx->inbox.is_asleep, true);
    if (atomic_load(&cx->inbox.newest) || atomic_load(&cx->inbox.has_lost_message))
        return 0;
    if (!cx->polling.is_resting) {
        cx->polling.is_resting = true;
        atomic_fetch_or(&cx->inbox.idle_state, LOOP_RESTING |
                                                   (loop_expects_work(cx) ? 0U : LOOP_IDLE) |
                                                   (is_done ? LOOP_DONE : 0U));
        wake_first_loop(cx);
    }
    return cx->host->is_eager(cx->host) ? 0 : tai_timers_next(&cx->timers);
}

static void relax(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

bool tai_runtime_spin(ta_ctx *cx, uint64_t until)
{
    struct polling *polling = &cx->polling;
    if (!polling->expects_messages || !cx->host->may_spin)
        return false;
    polling->expects_messages = false;
    if (polling->spins_to_skip > 0) {
        polling->spins_to_skip--;
        return false;
    }
    for (uint64_t end = 0;;) {
        for (int i = 0; i < POLLS_PER_CLOCK_READ; i++, relax())
            if (inbox_has_messages(&cx->inbox))
                return true;
        uint64_t now = loop_now(cx);
        end = end ? end : now + SPIN_NS;
        polling->spins_to_skip = now >= end ? SPINS_SKIPPED : 0;
        if (now >= end || now >= until)
            return false;
    }
}

void tai_runtime_run_parked(struct runtime *runtime)
{
    for (bool had_work = true; had_work;) {
        had_work = false;
        for (unsigned i = runtime->options.threads; runtime_loop(runtime, i); i++) {
            ta_ctx *parked = runtime->loops[i];
            if (!atomic_load(&parked->inbox.is_parked) ||
                (!atomic_load(&parked->inbox.newest) && list_is_empty(&parked->tasks)))
                continue;
            tai_loop_run_tasks(parked);
            had_work = true;
        }
    }
}

void tai_runtime_notify(ta_ctx *cx, ta_ctx *other)
{
    struct inbox *inbox = &other->inbox;
    if (atomic_load(&inbox->is_asleep) && atomic_exchange(&inbox->is_asleep, false))
        other->host->wake(other->host);
    if (likely(!atomic_load(&inbox->is_parked)) || atomic_load(&cx->inbox.is_parked))
        return;
    cx->host->lock(cx->host, LOCK_PARKED, true);
    tai_runtime_run_parked(cx->runtime);
    cx->host->lock(cx->host, LOCK_PARKED, false);
}

void tai_runtime_set_stage(ta_ctx *cx, const struct shutdown_stage *stage)
{
    struct runtime *runtime = cx->runtime;
    atomic_store(&runtime->shutdown.stage, stage);
    atomic_fetch_add(&runtime->shutdown.stage_serial, 1);
    for (unsigned i = 1; i < cx->options.threads && runtime_loop(runtime, i); i++)
        runtime->loops[i]->host->wake(runtime->loops[i]->host);
}

bool tai_runtime_follow_stage(ta_ctx *cx)
{
    if (!has_new_stage(cx))
        return true;
    unsigned serial = atomic_load(&cx->runtime->shutdown.stage_serial);
    const struct shutdown_stage *stage = atomic_load(&cx->runtime->shutdown.stage);
    if (atomic_load(&cx->runtime->shutdown.ends_threads))
        return false;
    tai_inbox_mark_awake(cx);
    if (stage)
        stage->enter(cx);
    atomic_store(&cx->inbox.entered_stage, serial);
    wake_first_loop(cx);
    return true;
}

bool tai_runtime_others_entered(ta_ctx *cx)
{
    atomic_store(&cx->runtime->first_watches, true);
    for (unsigned i = 1; i < cx->options.threads; i++)
        if (has_new_stage(cx->runtime->loops[i]))
            return false;
    return true;
}

/*
 * Reads all states until two readings agree. A loop that worked in between has another count of
 * sleeps, so two equal readings describe one moment.
 */
static bool others_are(ta_ctx *cx, unsigned wanted)
{
    if (cx->options.threads == 1)
        return true;
    for (uint64_t last = 0;;) {
        uint64_t sum = 0;
        if (!tai_runtime_others_entered(cx))
            return false;
        for (unsigned i = 1; i < cx->options.threads; i++) {
            struct inbox *inbox = &cx->runtime->loops[i]->inbox;
            bool has_messages = atomic_load(&inbox->newest);
            unsigned state = atomic_load(&inbox->idle_state);
            if (has_messages || !(state & wanted))
                return false;
            sum += state;
        }
        if (sum == last)
            return !atomic_load(&cx->inbox.newest);
        last = sum;
    }
}

bool tai_runtime_others_are_done(ta_ctx *cx)
{
    return others_are(cx, LOOP_DONE);
}

bool tai_runtime_others_are_idle(ta_ctx *cx)
{
    atomic_store(&cx->runtime->first_watches, true);
    return atomic_load(&cx->runtime->attached) == 0 && others_are(cx, LOOP_IDLE) &&
           !atomic_load(&cx->inbox.newest);
}

void ta_quit(ta_ctx *cx, int status)
{
    cx = loop_of(cx);
    struct host *first = cx->runtime->loops[0]->host;
    atomic_store(&cx->runtime->shutdown.exit_status, status);
    atomic_store(&cx->runtime->shutdown.is_quitting, true);
    if (cx->number > 0)
        first->wake(first);
}

uint32_t ta_loop(const ta_ctx *cx)
{
    return loop_of(cx)->number;
}
