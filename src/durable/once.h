/*
 * Running a call once: the calls that have an idempotency key, and the automatic retries.
 *
 * - Such a call is deferred while its name is looked up. If an answer is found, the handler does
 *   not run. Otherwise the call runs, and tracking.h stores its outcome.
 * - A retry is named after its first attempt, and also looks for that attempt's completion.
 * - A duplicate of a call that is under way gets a copy of that call's outcome. A retry is told at
 *   once that the call has begun, because the loss of its connection has canceled that call.
 */
#ifndef DURABLE_ONCE_H
#define DURABLE_ONCE_H

#include "durable/worker.h"

/* For the turn's call. Returns its handler, or a function that is to run in place of that. */
ta_handler *tai_once_begin(ta_ctx *cx, struct durable *self, ta_handler *handler);

/* Adds the lookups of actors whose changes are sealed; and takes one back afterwards. */
void tai_once_add_lookups(ta_ctx *cx, struct exchange *exchange);
void tai_once_looked_up(ta_ctx *cx, struct durable *self);

void tai_once_close(struct durable *self);

#endif
