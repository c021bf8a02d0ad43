#include "durable/sweep.h"

#include "actor/keyed/loaded.h"
#include "actor/keyed/pressure.h"
#include "actor/keyed/route.h"
#include "actor/state.h"
#include "durable/changes.h"
#include "durable/inbox.h"
#include "loop/bridge.h"

enum {
    RESCAN_MS = 1000,
    LONGEST_SLEEP_MS = 60 * 1000, /* the time of day may be set forward meanwhile */
    WAKES_IN_A_ROW = 256,
};

static struct sweep *sweep_of(const ta_ctx *cx)
{
    return &durable_loop(cx)->sweep;
}

static void want(ta_ctx *cx, bool rewinds)
{
    sweep_of(cx)->is_wanted = true;
    sweep_of(cx)->must_rewind |= rewinds;
    exchange_plan(cx);
}

static void on_due(ta_ctx *cx, struct timer *timer)
{
    want(cx, timer == &sweep_of(cx)->rescan);
}

void tai_sweep_rescan_later(ta_ctx *cx)
{
    if (!timer_is_set(&sweep_of(cx)->rescan))
        tai_timers_set(&cx->timers, &sweep_of(cx)->rescan, tai_loop_later(cx, RESCAN_MS), on_due);
}

/* Other loops. */

/* `number` is 1 to rewind. */
static void on_told(ta_ctx *cx, const struct loop_message *message)
{
    if (tai_durable_loop_open(cx))
        want(cx, message->number);
    else
        ta_log(cx, "durable tells and timers will be late: out of memory");
}

static void tell_loop(ta_ctx *cx, unsigned loop, bool rewinds)
{
    tai_bridge_send(cx, (struct loop_message){
                            .handle = on_told, .target = loop_as_target(loop), .number = rewinds});
}

void tai_sweep_rescan_everywhere(ta_ctx *cx)
{
    for (unsigned loop = 0; loop < cx->options.threads; loop++)
        tell_loop(cx, loop, true);
}

/* Even a commit that has failed may have added its tells. */
void tai_sweep_note_commit(ta_ctx *cx, const struct list *changes, const ta_error *error)
{
    bool has_tells = false;
    list_each (link, changes)
        has_tells |= message_in(link)->from.key != NULL;
    for (unsigned loop = 0; has_tells && loop < cx->options.threads; loop++)
        if (loop != cx->number)
            tell_loop(cx, loop, false);
    if (error)
        tai_sweep_rescan_later(cx);
}

/* Waking. */

/*
 * Returns false if there is no room to load the actor. The task then runs when there may be. It
 * waits only as long as a peer's ask would, because the loaded receivers are waiting behind it.
 */
static bool wake(ta_ctx *cx, const struct kind *kind, const char *text, struct task *task)
{
    struct key key = {.text = text, .size = strlen(text)};
    tai_route_key(cx, kind, &key);
    if (!loop_owns(cx, key.target))
        return true;
    struct shard *shard = shard_of(cx, key.target);
    int status = shard && !tai_loaded_find(cx, &key)
                     ? pressure_admit(cx, key.target, CALL_PEERS_ASK, task)
                     : TA_OK;
    if (status == TA_LATER)
        return false;
    const struct actor *actor = shard && status == TA_OK ? tai_loaded_use(cx, shard, &key) : NULL;
    struct durable *self = actor ? actor->extras->keyed->durable : NULL;
    if (self) {
        self->inbox.is_wanted = true;
        tai_inbox_plan_fetch(cx, self);
    } else {
        tai_sweep_rescan_later(cx);
    }
    return true;
}

static const struct kind *durable_kind_named(ta_ctx *cx, const char *name)
{
    tai_runtime_lock(cx, true);
    const struct kind *kind = tai_kind_named(core_runtime(cx)->keyed, name);
    tai_runtime_lock(cx, false);
    return kind && kind->behavior->durable ? kind : NULL;
}

/* The messages of a kind that the program has not made wait until it does. */
static void wake_receivers(ta_ctx *cx, struct task *task)
{
    struct sweep *sweep = sweep_of(cx);
    const struct kind *kind = NULL;
    if (cx->draining.has_begun || actor_loop(cx)->spawning.is_refused) {
        sweep->woken = sweep->receivers.size;
        tai_sweep_rescan_later(cx);
    }
    for (unsigned i = 0; sweep->woken < sweep->receivers.size; i++) {
        const char *name = (const char *)sweep->receivers.bytes + sweep->woken;
        const char *key = name + strlen(name) + 1;
        if (!kind || strcmp(kind->name, name) != 0)
            kind = durable_kind_named(cx, name);
        if (i == WAKES_IN_A_ROW)
            task_queue(&cx->tasks, task);
        if (i == WAKES_IN_A_ROW || (kind && !wake(cx, kind, key, task)))
            return;
        sweep->woken += (size_t)(key - name) + strlen(key) + 1;
    }
    tai_buffer_free(&sweep->receivers);
    sweep->woken = 0;
    exchange_plan(cx);
}

static void add_receivers(ta_ctx *cx, const struct span *parts, size_t count)
{
    struct sweep *sweep = sweep_of(cx);
    size_t size = tai_spans_size(parts, count, SIZE_MAX);
    uint8_t *out = size > 0 ? buffer_extend(&sweep->receivers, size) : NULL;
    if (out) {
        tai_spans_gather(parts, count, 0, out, size);
        sweep->wake.run = wake_receivers;
        task_queue(&cx->tasks, &sweep->wake);
    } else if (size > 0) {
        tai_sweep_rescan_later(cx);
    }
}

void tai_sweep_wake_again(ta_ctx *cx, struct actor_name name)
{
    struct span parts[] = {{name.kind, strlen(name.kind) + 1}, {name.key, strlen(name.key) + 1}};
    add_receivers(cx, parts, count_of(parts));
}

/* Sweeping. */

/* A new timer is behind the cursor if the time of day has been set back. */
void tai_sweep_begin(ta_ctx *cx, struct exchange *exchange)
{
    struct sweep *sweep = sweep_of(cx);
    struct sweep_cursor *cursor = &sweep->cursor;
    list_each (link, &exchange->changes) {
        const struct change *change = &change_at(link)->change;
        sweep->is_wanted |= change->kind == CHANGE_ADD_MESSAGE;
        if (change->message.due_ms > 0 && change->message.due_ms < cursor->timer_ms)
            *cursor = (struct sweep_cursor){cursor->tell_id, change->message.due_ms, 0};
    }
    if (sweep->is_wanted && cx->draining.has_begun) {
        sweep->is_wanted = false;
        tai_sweep_rescan_later(cx);
    }
    exchange->sweeps = sweep_is_due(sweep);
    if (!exchange->sweeps)
        return;
    exchange->cursor = sweep->must_rewind ? (struct sweep_cursor){0} : *cursor;
    sweep->is_wanted = sweep->must_rewind = false;
}

void tai_sweep_finish(ta_ctx *cx, struct exchange *exchange)
{
    struct sweep *sweep = sweep_of(cx);
    if (exchange->sweep_failure.view.code != TA_OK) {
        ta_log(cx, "a read failed: %s", exchange->sweep_failure.view.message);
        tai_sweep_rescan_later(cx);
        return;
    }
    sweep->cursor = exchange->cursor;
    add_receivers(cx, &(struct span){exchange->receivers.bytes, exchange->receivers.size}, 1);
    tai_timers_clear(&cx->timers, &sweep->next);
    int64_t now = cx->host->date(cx->host);
    if (exchange->next_ms <= now) {
        sweep->is_wanted = true;
    } else if (exchange->next_ms < INT64_MAX) {
        uint64_t delay = u64_min((uint64_t)(exchange->next_ms - now), LONGEST_SLEEP_MS);
        tai_timers_set(&cx->timers, &sweep->next, tai_loop_later(cx, delay), on_due);
    }
}
