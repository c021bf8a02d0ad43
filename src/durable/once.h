/*
 * Running a call once: the calls that have an idempotency key.
 *
 * - Such a call is deferred while its key is looked up. If an answer is found, the handler does not
 *   run.
 * - Its key is stored in the same commit as its first effect: a change of state, or a call that it
 *   sends. Until its answer replaces that record, the record says that the call was interrupted.
 * - Any effect of the actor counts for each of its calls that are under way.
 * - A duplicate of a call that is under way gets a copy of that call's outcome.
 */
#ifndef DURABLE_ONCE_H
#define DURABLE_ONCE_H

#include "durable/worker.h"

/* Whether the turn's call has a key of its own, and a method that takes one. */
bool tai_once_applies(ta_ctx *cx, const ta_method *method);

/* Runs in place of the handler of such a call. */
int tai_once_run(void *state, ta_ctx *cx, ta_handle reply, const void *arguments);

/* The hook `hold`. It notes the outcome of such a call, and passes the output to the gate. */
int tai_once_hold(ta_ctx *cx, const struct output *output);

/* Adds the records of the calls that the turn has affected to the open changes. */
void tai_once_end_turn(ta_ctx *cx, struct durable *self, bool has_changed);

/* Adds the lookups of actors whose changes are sealed; and takes one back afterwards. */
void tai_once_add_lookups(ta_ctx *cx, struct exchange *exchange);
void tai_once_looked_up(ta_ctx *cx, struct durable *self);

void tai_once_close(struct durable *self);

#endif
