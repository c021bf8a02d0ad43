/*
 * The life of a durable actor: its load, the end of each turn, its commits, and its unloading.
 *
 * - A crash or a failed commit drops the open changes and the held output. The actor stops, and the
 *   next call loads it again.
 * - An actor that stops for any other reason first waits until its changes are stored.
 */
#ifndef DURABLE_LIFE_H
#define DURABLE_LIFE_H

#include "durable/state.h"

/* These five are hooks: see actor/core/durable.h. */
void tai_life_attach(ta_ctx *cx, struct actor *actor);
bool tai_life_may_unload(ta_ctx *cx, struct actor *actor);
ta_handler *tai_life_begin_call(ta_ctx *cx, const ta_method *method, ta_handler *handler,
                                ta_handle reply);
void tai_life_end_turn(ta_ctx *cx);
void tai_life_note_change(ta_ctx *cx, const void *field, bool lends_pointer);

/* The outcome of the actor's load. `state` is NULL if it has none, and `error` if all went well. */
void tai_life_loaded(ta_ctx *cx, struct durable *self, const struct span *state,
                     const ta_error *error);

/* Moves the open changes to a commit. Returns their size, or 0 if the actor has failed instead. */
size_t tai_life_seal(ta_ctx *cx, struct durable *self, struct list *changes);

/* The outcome of the commit. `error` is NULL if it has succeeded. */
void tai_life_committed(ta_ctx *cx, struct durable *self, const ta_error *error);

#endif
