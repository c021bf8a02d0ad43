#include "actor/keyed/pressure.h"

#include "actor/keyed/loaded.h"

enum {
    VISITS_IN_A_ROW = 256,
    VISITS_PER_MS_OF_REST = 1024, /* so that rounds which find little take a small share of time */
    WAKE_ALL_MS = 100,
    STUCK_MS = 1000,
};

static bool should_unload(const ta_ctx *cx)
{
    return cx->memory.loaded_bytes > keyed_loop(cx)->max_loaded_bytes / 4 * 3;
}

static bool may_load(const ta_ctx *cx, enum call_class call_class)
{
    size_t limit = keyed_loop(cx)->max_loaded_bytes;
    return cx->memory.loaded_bytes < (call_class == CALL_OWN_ASK ? limit : limit / 8 * 7);
}

static bool may_queue(const ta_ctx *cx, enum call_class call_class)
{
    return cx->memory.mailbox_bytes / (call_class == CALL_OWN_ASK ? 2 : 1) <=
           mailbox_bytes_limit(cx);
}

/* Relief. */

static struct shard *shard_with_oldest(const struct keyed_loop *state)
{
    struct shard *found = NULL;
    for (size_t i = 0; i < buffer_count(&state->shards, void *); i++) {
        struct shard *shard = buffer_items(&state->shards, void *)[i];
        if (shard && loaded_oldest(shard) &&
            (!found || loaded_oldest(shard)->used_at < loaded_oldest(found)->used_at))
            found = shard;
    }
    return found;
}

/* A round looks at each actor at most once. Returns true if it is not over yet. */
static bool unload_some(ta_ctx *cx, struct keyed_loop *state)
{
    struct pressure *pressure = &state->pressure;
    for (unsigned i = 0; pressure->unvisited > 0 && state->loaded_count > 0 && should_unload(cx);
         i++) {
        if (i == VISITS_IN_A_ROW)
            return true;
        pressure->unvisited--;
        if (tai_loaded_try_oldest(cx, shard_with_oldest(state)))
            pressure->stuck_since = 0;
    }
    return false;
}

static void begin_round(ta_ctx *cx, struct pressure *pressure);

/* Rounds go on only while calls lack room. */
static void end_rest(ta_ctx *cx, struct timer *timer)
{
    struct pressure *pressure = container_of(timer, struct pressure, rest);
    if (pressure->has_turned_away || !list_is_empty(&pressure->waiting))
        begin_round(cx, pressure);
    else
        pressure->stuck_since = 0;
}

/* A call may have become able to run for a reason of its own, so all are woken now and then. */
static void rest(ta_ctx *cx, struct keyed_loop *state, bool has_room)
{
    struct pressure *pressure = &state->pressure;
    uint64_t now = loop_now(cx);
    if (!has_room && !pressure->stuck_since)
        pressure->stuck_since = now;
    if (now - pressure->woken_at >= WAKE_ALL_MS * MILLISECOND) {
        pressure->woken_at = now;
        tai_loop_wake_all(cx, &pressure->waiting);
    }
    uint64_t rest_ms = 1 + (should_unload(cx) ? state->loaded_count / VISITS_PER_MS_OF_REST : 0);
    tai_timers_set(&cx->timers, &pressure->rest, now + rest_ms * MILLISECOND, end_rest);
}

static void relieve(ta_ctx *cx, struct task *task)
{
    struct keyed_loop *state = keyed_loop(cx);
    bool goes_on = unload_some(cx, state);
    bool has_room = may_load(cx, CALL_TELL) && may_queue(cx, CALL_TELL);
    if (has_room) {
        state->pressure.stuck_since = 0;
        goes_on |= tai_loop_wake_some(cx, &state->pressure.waiting);
    }
    if (goes_on)
        task_queue(&cx->tasks, task);
    else if (!has_room || should_unload(cx))
        rest(cx, state, has_room);
}

static void begin_round(ta_ctx *cx, struct pressure *pressure)
{
    pressure->has_turned_away = false;
    pressure->unvisited = keyed_loop(cx)->loaded_count;
    pressure->relief.run = relieve;
    task_queue(&cx->tasks, &pressure->relief);
}

void tai_pressure_relieve(ta_ctx *cx)
{
    struct pressure *pressure = &keyed_loop(cx)->pressure;
    if (pressure_is_high(cx) && !timer_is_set(&pressure->rest) &&
        !list_is_linked(&pressure->relief.link))
        begin_round(cx, pressure);
}

/* Admission. */

static COLD int refuse(ta_ctx *cx, bool is_for_actors)
{
    return loop_fail(cx, TA_ELIMIT,
                     is_for_actors
                         ? "no keyed actor is idle, so there is no room to load another "
                           "(limit max_loaded_bytes)"
                         : "too many calls wait for keyed actors (limit max_buffer_bytes)");
}

int tai_pressure_admit(ta_ctx *cx, ta_handle target, enum call_class call_class, struct task *task)
{
    struct pressure *pressure = &keyed_loop(cx)->pressure;
    tai_pressure_relieve(cx);
    const struct keyed_actor *keyed = loaded_first(cx, target);
    bool can_load = keyed || may_load(cx, call_class);
    bool runs_at_once = keyed && !keyed->actor->mailbox.first && !keyed->actor->pauses;
    if (can_load && (runs_at_once || may_queue(cx, call_class)))
        return TA_OK;
    pressure->has_turned_away = true;
    if (call_class != CALL_TELL && pressure->stuck_since &&
        loop_now(cx) - pressure->stuck_since >= STUCK_MS * MILLISECOND)
        return refuse(cx, !can_load);
    return wait_in(&pressure->waiting, task);
}
