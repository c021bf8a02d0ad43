#include "actor/keyed/state.h"

#include <tellask/heap.h>

const struct kind *tai_kind_find(ta_ctx *cx, unsigned number)
{
    tai_runtime_lock(cx, true);
    const struct buffer *kinds = &core_runtime(cx)->keyed->kinds;
    const struct kind *kind = number > 0 && number <= buffer_count(kinds, void *)
                                  ? buffer_items(kinds, void *)[number - 1]
                                  : NULL;
    tai_runtime_lock(cx, false);
    return kind;
}

const struct kind *tai_kind_named(const struct keyed_registry *registry, const char *name)
{
    for (size_t i = 0; registry && i < buffer_count(&registry->kinds, void *); i++) {
        const struct kind *kind = buffer_items(&registry->kinds, void *)[i];
        if (strcmp(kind->name, name) == 0)
            return kind;
    }
    return NULL;
}

static bool open_loop(ta_ctx *cx)
{
    struct keyed_loop *state = tai_alloc_zeroed(sizeof *state);
    if (!state || !tai_timers_reserve(&cx->timers, 1)) {
        ta_free(state);
        return false;
    }
    state->max_loaded_bytes = cx->options.limits.max_loaded_bytes / cx->options.threads;
    list_init(&state->pressure.waiting);
    list_init(&state->watchers);
    core_loop(cx)->keyed = state;
    return true;
}

static struct shard *add_shard(ta_ctx *cx, const struct kind *kind)
{
    struct buffer *shards = &keyed_loop(cx)->shards;
    while (buffer_count(shards, void *) <= kind->number)
        if (!tai_buffer_append(shards, (const void *)&(void *){NULL}, sizeof(void *)))
            return NULL;
    struct shard *shard = ta_alloc(sizeof *shard);
    if (!shard || !tai_timers_reserve(&cx->timers, 1)) {
        ta_free(shard);
        return NULL;
    }
    *shard = (struct shard){.kind = kind, .idle.is_weak = true};
    list_init(&shard->by_use);
    buffer_items(shards, void *)[kind->number] = shard;
    return shard;
}

struct shard *tai_shard_open(ta_ctx *cx, unsigned number)
{
    const struct kind *kind = tai_kind_find(cx, number);
    struct shard *shard = kind && (keyed_loop(cx) || open_loop(cx)) ? add_shard(cx, kind) : NULL;
    if (!kind)
        loop_fail(cx, TA_ESTALE, "the keyed reference is of another runtime");
    else if (!shard)
        tai_error_no_memory(&cx->error);
    return shard;
}

void tai_shard_close_all(ta_ctx *cx)
{
    struct keyed_loop *state = keyed_loop(cx);
    if (!state)
        return;
    for (size_t i = 0; i < buffer_count(&state->shards, void *); i++)
        ta_free(buffer_items(&state->shards, void *)[i]);
    tai_buffer_free(&state->shards);
    tai_table_free(&state->loaded);
    ta_free(state);
    core_loop(cx)->keyed = NULL;
}
