#include "actor/loop.h"

/* A loop's state is these, and above them a count of its rests. It is 0 in them while it works. */
enum { RESTING = 1, IDLE = 2, DONE = 4, ONE_REST = 8 };

enum { SPIN_NS = 100000, LOOKS_A_READING = 32, SPINS_SKIPPED = 8 };

void tai_runtime_lock(ta_ctx *cx, bool is_locked)
{
    cx->host->lock(cx->host, LOCK_TABLES, is_locked);
}

static void tell_first(ta_ctx *cx)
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

static bool has_new_order(ta_ctx *cx)
{
    return is_own_thread(cx) && atomic_load(&cx->runtime->order) != atomic_load(&cx->door.obeyed);
}

uint64_t tai_runtime_rest(ta_ctx *cx)
{
    const struct stage *stage = is_own_thread(cx) ? atomic_load(&cx->runtime->stage) : NULL;
    bool is_done = stage && !has_new_order(cx) && stage->is_done(cx);
    tai_loop_flush(cx);
    if (!list_is_empty(&cx->tasks) || has_new_order(cx))
        return 0;
    atomic_store(&cx->door.is_asleep, true);
    if (atomic_load(&cx->door.inbox) || atomic_load(&cx->door.lost_mail))
        return 0;
    if (!cx->post.is_resting) {
        cx->post.is_resting = true;
        atomic_fetch_or(&cx->door.state,
                        RESTING | (loop_has_prospects(cx) ? 0U : IDLE) | (is_done ? DONE : 0U));
        tell_first(cx);
    }
    return cx->host->is_eager(cx->host) ? 0 : tai_timers_next(&cx->timers);
}

void tai_runtime_rouse(ta_ctx *cx)
{
    if (atomic_load_explicit(&cx->door.is_asleep, memory_order_relaxed))
        atomic_store_explicit(&cx->door.is_asleep, false, memory_order_relaxed);
    if (!cx->post.is_resting)
        return;
    cx->post.is_resting = false;
    atomic_store(&cx->door.state, (atomic_load(&cx->door.state) | (ONE_REST - 1)) + 1);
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
    struct post *post = &cx->post;
    if (!post->expects_mail || !cx->host->may_spin)
        return false;
    post->expects_mail = false;
    if (post->spins_to_skip > 0) {
        post->spins_to_skip--;
        return false;
    }
    for (uint64_t end = 0;;) {
        for (int i = 0; i < LOOKS_A_READING; i++, relax())
            if (door_has_mail(&cx->door))
                return true;
        uint64_t now = loop_now(cx);
        end = end ? end : now + SPIN_NS;
        post->spins_to_skip = now >= end ? SPINS_SKIPPED : 0;
        if (now >= end || now >= until)
            return false;
    }
}

void tai_runtime_tend_parked(struct runtime *runtime)
{
    for (bool had_work = true; had_work;) {
        had_work = false;
        for (unsigned i = runtime->options.threads; runtime_loop(runtime, i); i++) {
            ta_ctx *parked = runtime->loops[i];
            if (!atomic_load(&parked->door.is_parked) ||
                (!atomic_load(&parked->door.inbox) && list_is_empty(&parked->tasks)))
                continue;
            tai_loop_run_tasks(parked);
            had_work = true;
        }
    }
}

void tai_runtime_notify(ta_ctx *cx, ta_ctx *other)
{
    struct door *door = &other->door;
    if (atomic_load(&door->is_asleep) && atomic_exchange(&door->is_asleep, false))
        other->host->wake(other->host);
    if (likely(!atomic_load(&door->is_parked)) || atomic_load(&cx->door.is_parked))
        return;
    cx->host->lock(cx->host, LOCK_PARKED, true);
    tai_runtime_tend_parked(cx->runtime);
    cx->host->lock(cx->host, LOCK_PARKED, false);
}

void tai_runtime_order(ta_ctx *cx, const struct stage *stage)
{
    struct runtime *runtime = cx->runtime;
    atomic_store(&runtime->stage, stage);
    atomic_fetch_add(&runtime->order, 1);
    for (unsigned i = 1; i < cx->options.threads && runtime_loop(runtime, i); i++)
        runtime->loops[i]->host->wake(runtime->loops[i]->host);
}

bool tai_runtime_pass(struct runner *runner, bool may_wait)
{
    ta_ctx *cx = container_of(runner, ta_ctx, runner);
    if (has_new_order(cx)) {
        unsigned order = atomic_load(&cx->runtime->order);
        const struct stage *stage = atomic_load(&cx->runtime->stage);
        if (atomic_load(&cx->runtime->is_closing))
            return false;
        tai_runtime_rouse(cx);
        if (stage)
            stage->enter(cx);
        atomic_store(&cx->door.obeyed, order);
        tell_first(cx);
    }
    tai_loop_pass(cx, may_wait ? UINT64_MAX : 0);
    return true;
}

bool tai_runtime_others_obeyed(ta_ctx *cx)
{
    atomic_store(&cx->runtime->first_watches, true);
    for (unsigned i = 1; i < cx->options.threads; i++)
        if (has_new_order(cx->runtime->loops[i]))
            return false;
    return true;
}

/* One that has worked between two looks has another count, so two that agree are of one moment. */
static bool others_are(ta_ctx *cx, unsigned wanted)
{
    if (cx->options.threads == 1)
        return true;
    for (uint64_t last = 0;;) {
        uint64_t sum = 0;
        if (!tai_runtime_others_obeyed(cx))
            return false;
        for (unsigned i = 1; i < cx->options.threads; i++) {
            struct door *door = &cx->runtime->loops[i]->door;
            bool has_mail = atomic_load(&door->inbox);
            unsigned state = atomic_load(&door->state);
            if (has_mail || !(state & wanted))
                return false;
            sum += state;
        }
        if (sum == last)
            return !atomic_load(&cx->door.inbox);
        last = sum;
    }
}

bool tai_runtime_others_are_done(ta_ctx *cx)
{
    return others_are(cx, DONE);
}

bool tai_runtime_others_are_idle(ta_ctx *cx)
{
    atomic_store(&cx->runtime->first_watches, true);
    return atomic_load(&cx->runtime->attached) == 0 && others_are(cx, IDLE) &&
           !atomic_load(&cx->door.inbox);
}

void ta_quit(ta_ctx *cx, int status)
{
    cx = loop_of(cx);
    struct host *first = cx->runtime->loops[0]->host;
    atomic_store(&cx->runtime->exit_status, status);
    atomic_store(&cx->runtime->quitting, true);
    if (cx->number > 0)
        first->wake(first);
}

uint32_t ta_loop(const ta_ctx *cx)
{
    return loop_of(cx)->number;
}
