/*
 * Loaded actors: finding, starting and unloading the actor of a key, on that key's loop.
 *
 * - A key's actor stays in the table until its stop function has returned. So a key never has two.
 * - A call that comes while an actor is being unloaded waits in its mailbox. The actor then starts
 *   again in the same place, with a new state.
 * - An actor that cannot start fails the calls that wait for it. The next call tries again.
 */
#ifndef ACTOR_KEYED_LOADED_H
#define ACTOR_KEYED_LOADED_H

#include "actor/keyed/state.h"

static inline struct keyed_actor *loaded_first(const ta_ctx *cx, ta_handle target)
{
    return table_get(&keyed_loop(cx)->loaded, target);
}

/* These three are the hooks `find`, `unload` and `forget`. */
struct actor *tai_loaded_find(ta_ctx *cx, const struct key *key);
void tai_loaded_unload(ta_ctx *cx, struct actor *actor);
void tai_loaded_forget(ta_ctx *cx, struct keyed_actor *keyed);

/* Finds or starts the actor for a call. Returns NULL, with ta_last_error set, on failure. */
struct actor *tai_loaded_use(ta_ctx *cx, struct shard *shard, const struct key *key);

/* The actor that has gone unused the longest, or NULL. */
static inline struct keyed_actor *loaded_oldest(const struct shard *shard)
{
    return list_is_empty(&shard->by_use)
               ? NULL
               : container_of(shard->by_use.next, struct keyed_actor, by_use);
}

/*
 * Unloads the shard's oldest actor and returns true, if that is idle. Otherwise the actor counts as
 * just used. Call this outside a turn.
 */
bool tai_loaded_try_oldest(ta_ctx *cx, struct shard *shard);

#endif
