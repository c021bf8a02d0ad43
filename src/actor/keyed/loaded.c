#include "actor/keyed/loaded.h"

#include "actor/core/durable.h"
#include "actor/mailbox.h"
#include "actor/spawn.h"
#include "actor/state.h"
#include "actor/supervision.h"
#include "base/text.h"

#include <tellask/heap.h>

enum {
    UNLOADS_IN_A_ROW = 256,
    IDLE_CHECKS = 16, /* the most in one idle_ms, so that an idle loop wakes seldom */
};

/* The table. */

struct actor *tai_loaded_find(ta_ctx *cx, const struct key *key)
{
    for (struct keyed_actor *keyed = loaded_first(cx, key->target); keyed; keyed = keyed->next)
        if (keyed->key_size == key->size && bytes_equal(keyed->key, key->text, key->size))
            return keyed->actor;
    return NULL;
}

/* The table is between a quarter and a half full. */
static size_t weight_of(const struct keyed_actor *keyed)
{
    return sizeof *keyed + keyed->key_size + sizeof(struct actor) + sizeof(struct actor_extras) +
           sizeof(struct reference) + 3 * sizeof(struct table_entry) +
           keyed->actor->behavior->state_size;
}

static void mark_used(ta_ctx *cx, struct shard *shard, struct keyed_actor *keyed)
{
    keyed->used_at = cx->host->tick(cx->host);
    list_remove(&keyed->by_use);
    list_append(&shard->by_use, &keyed->by_use);
}

static void remove_from_table(ta_ctx *cx, const struct keyed_actor *keyed)
{
    struct table *loaded = &keyed_loop(cx)->loaded;
    size_t *first = table_find(loaded, keyed->target);
    struct keyed_actor *before = load_pointer(first);
    while (before != keyed && before->next != keyed)
        before = before->next;
    if (before != keyed)
        before->next = keyed->next;
    else if (keyed->next)
        *first = (uintptr_t)keyed->next;
    else
        tai_table_remove(loaded, keyed->target);
}

void tai_loaded_forget(ta_ctx *cx, struct keyed_actor *keyed)
{
    remove_from_table(cx, keyed);
    list_remove(&keyed->by_use);
    keyed_loop(cx)->loaded_count--;
    cx->memory.loaded_bytes -= weight_of(keyed);
    ta_free(keyed);
}

/* Unloading. */

static void drop_first_call(ta_ctx *cx, struct actor *actor, const ta_error *why)
{
    tai_message_drop(cx, records_first(&actor->mailbox), why);
    actor_remove_first(cx, actor);
}

/* Returns false, with ta_last_error set, on failure. */
static bool start_again(ta_ctx *cx, struct actor *actor)
{
    const ta_method *start = actor->behavior->start;
    struct first_state first = shard_of(cx, actor_keyed(actor)->target)->kind->first;
    if ((start && actor_post(cx, actor, RECORDS_FRONT, &(struct message){.method = start},
                             &(uint64_t){0}) != TA_OK) ||
        !tai_object_make(cx, actor->behavior, actor->state, first))
        return false;
    struct actor_extras *extras = actor->extras;
    tai_error_free(extras->crash);
    extras->crash = NULL;
    extras->retires_by = 0;
    extras->has_stop_queued = false;
    actor->has_object = first.construct != NULL;
    actor->pauses = 0;
    task_queue(&cx->tasks, &actor->task);
    if (actor->behavior->durable)
        durable_hooks(cx)->attach(cx, actor);
    return true;
}

/* A deferred call is dropped, because it may be what crashes the actor each time. */
void tai_loaded_unload(ta_ctx *cx, struct actor *actor)
{
    if (actor->is_durable && !durable_hooks(cx)->may_unload(cx, actor))
        return;
    const ta_error stopped = error_of(TA_ENOACTOR, "the keyed actor has stopped");
    const ta_error *why = actor->extras->crash ? actor->extras->crash : &stopped;
    bool has_deferred = actor->pauses & PAUSE_DEFERRED;
    tai_actor_tear_down(cx, actor, &stopped);
    actor->pauses = PAUSE_BACKOFF;
    if (has_deferred)
        drop_first_call(cx, actor, why);
    if (actor->mailbox.first && !actor_keyed(actor)->fell_in_start &&
        !actor_loop(cx)->spawning.is_refused) {
        if (start_again(cx, actor))
            return;
        tai_error_free(actor->extras->crash);
        why = actor->extras->crash = tai_error_copy(&cx->error.view);
    }
    while (actor->mailbox.first)
        drop_first_call(cx, actor, why);
    tai_actor_stop_now(cx, actor);
}

bool tai_loaded_try_oldest(ta_ctx *cx, struct shard *shard)
{
    struct keyed_actor *keyed = loaded_oldest(shard);
    mark_used(cx, shard, keyed);
    if (!tai_actor_is_at_rest(keyed->actor))
        return false;
    keyed->actor->pauses |= PAUSE_CRASHED;
    tai_loaded_unload(cx, keyed->actor);
    return true;
}

static uint64_t idle_time(const struct shard *shard)
{
    return shard->kind->options.idle_ms * MILLISECOND;
}

static void unload_idle(ta_ctx *cx, struct timer *timer)
{
    struct shard *shard = container_of(timer, struct shard, idle);
    uint64_t now = cx->host->tick(cx->host);
    for (unsigned i = 0; loaded_oldest(shard); i++) {
        uint64_t due = loaded_oldest(shard)->used_at + idle_time(shard);
        if (due > now || i == UNLOADS_IN_A_ROW) {
            uint64_t delay = due > now ? u64_max(due - now, idle_time(shard) / IDLE_CHECKS) : 0;
            tai_timers_set(&cx->timers, timer, loop_now(cx) + delay, unload_idle);
            return;
        }
        tai_loaded_try_oldest(cx, shard);
    }
}

/* Loading. */

/* The spawn comes last, because it cannot be undone without running the actor's stop function. */
static NOINLINE struct actor *load(ta_ctx *cx, struct shard *shard, const struct key *key)
{
    if (cx->draining.has_stopped_actors) {
        loop_fail(cx, TA_ENOACTOR, "the runtime is closing, and loads no more keyed actors");
        return NULL;
    }
    struct keyed_loop *state = keyed_loop(cx);
    struct keyed_actor *keyed = ta_alloc(sizeof *keyed + key->size + 1);
    struct actor_extras *extras = tai_actor_extras_new();
    if (keyed) {
        *keyed = (struct keyed_actor){
            .target = key->target, .next = loaded_first(cx, key->target), .key_size = key->size};
        memcpy(keyed->key, key->text, key->size + 1);
    }
    bool is_listed =
        keyed && extras && tai_table_set(&state->loaded, key->target, (uintptr_t)keyed);
    struct actor *actor =
        is_listed ? tai_spawn_here(cx, shard->kind->behavior, shard->kind->first) : NULL;
    if (!actor) {
        if (is_listed)
            remove_from_table(cx, keyed);
        else
            tai_error_no_memory(&cx->error);
        ta_free(extras);
        ta_free(keyed);
        return NULL;
    }
    keyed->actor = actor;
    actor->extras = extras;
    extras->keyed = keyed;
    extras->is_serial = !shard->kind->options.concurrent;
    state->loaded_count++;
    cx->memory.loaded_bytes += weight_of(keyed);
    if (!timer_is_set(&shard->idle))
        tai_timers_set(&cx->timers, &shard->idle, loop_now(cx) + idle_time(shard), unload_idle);
    if (actor->behavior->durable)
        durable_hooks(cx)->attach(cx, actor);
    return actor;
}

struct actor *tai_loaded_use(ta_ctx *cx, struct shard *shard, const struct key *key)
{
    struct actor *actor = tai_loaded_find(cx, key);
    if (unlikely(!actor) && !(actor = load(cx, shard, key)))
        return NULL;
    mark_used(cx, shard, actor->extras->keyed);
    return actor;
}
