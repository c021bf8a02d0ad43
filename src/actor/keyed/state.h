/*
 * What this folder keeps for the runtime and for each loop.
 */
#ifndef ACTOR_KEYED_STATE_H
#define ACTOR_KEYED_STATE_H

#include "actor/keyed/key.h"
#include "actor/object.h"
#include "base/siphash.h"

#include <tellask/keyed.h>

/* A kind never changes, and lasts as long as its runtime. So any loop may read it. */
struct kind {
    unsigned number;
    char *name;
    const ta_behavior *behavior;
    ta_keyed_options options; /* without `by`; `loop` is the number plus 1, or 0 */
    struct siphash secret;
    struct key_place *places; /* of each method, one interface after another */
    struct first_state first; /* it points into `storage`, or is NULL */
    alignas(max_align_t) char storage[];
};

/* It is guarded by LOCK_TABLES. */
struct keyed_registry {
    struct buffer kinds;   /* pointers, by their number less 1 */
    struct table bindings; /* by handle */
};

/* One loop's part of a kind. */
struct shard {
    const struct kind *kind;
    struct list by_use; /* its loaded actors; the first has gone unused the longest */
    struct timer idle;  /* is set while it has any */
};

/* pressure.c writes this. */
struct pressure {
    struct task relief;   /* unloads idle actors, and then wakes the calls that wait */
    size_t unvisited;     /* how many actors its round has yet to look at */
    struct timer rest;    /* between rounds */
    uint64_t stuck_since; /* when the rounds began to find nothing; or 0 */
    uint64_t woken_at;    /* when all the calls that wait were last woken */
    bool has_turned_away; /* a call has found no room since the last round began */
    struct list waiting;
};

struct keyed_loop {
    struct buffer shards; /* pointers, by their kind's number; NULL until the loop has used it */
    struct table loaded;  /* the first keyed_actor of each target */
    size_t loaded_count;
    size_t max_loaded_bytes; /* this loop's share */
    struct pressure pressure;
    struct list watchers;  /* the promises of ta_watch */
    ta_handle full_target; /* as in an actor's extras, for code outside any actor */
};

static inline struct keyed_loop *keyed_loop(const ta_ctx *cx)
{
    return core_loop(cx)->keyed;
}

/* Returns NULL, with ta_last_error set, if there is no such kind or memory runs out. */
struct shard *tai_shard_open(ta_ctx *cx, unsigned number);

/* For a kind or a target. */
static inline struct shard *shard_of(ta_ctx *cx, ta_handle handle)
{
    const struct keyed_loop *state = keyed_loop(cx);
    unsigned number = keyed_number(handle);
    struct shard *shard = likely(state) && number < buffer_count(&state->shards, void *)
                              ? buffer_items(&state->shards, void *)[number]
                              : NULL;
    return likely(shard) ? shard : tai_shard_open(cx, number);
}

/* Returns NULL if there is no such kind. It takes the runtime's lock. */
const struct kind *tai_kind_find(ta_ctx *cx, unsigned number);

/* The same by name. The caller holds that lock. `registry` may be NULL. */
const struct kind *tai_kind_named(const struct keyed_registry *registry, const char *name);

/* Frees what the loop has. Its actors have stopped, and no timer or task will run again. */
void tai_shard_close_all(ta_ctx *cx);

#endif
