/*
 * Opens runtimes and loops that can run actors. It sets up the state of all four actor folders, and
 * registers the hooks by which each calls those above it.
 */
#ifndef ACTOR_SETUP_H
#define ACTOR_SETUP_H

#include "actor/state.h"

/* Returns a runtime without loops, or NULL if memory runs out. */
struct runtime *tai_actors_new_runtime(const ta_options *options);

/* Its loops must have been closed. */
void tai_actors_free_runtime(struct runtime *runtime);

/* Returns NULL on failure. The caller still owns the host. tai_loop_close frees the loop. */
ta_ctx *tai_actors_open_loop(struct runtime *runtime, unsigned number, struct host *host);

/* Ends all that is left once the loop's actors have stopped: streams, promises, futures, calls. */
void tai_actors_end_unowned(ta_ctx *cx);

#endif
