/*
 * The output gate: it holds what a durable actor sends, until the actor's state is on disk.
 *
 * - An output is copied at once, and is sent later by the same function that the actor called.
 * - Outputs leave in order. Those of an actor that has nothing to store leave when the turn ends.
 * - For the actor, a held answer has ended its call. So a serial actor goes on to the next call.
 */
#ifndef DURABLE_GATE_H
#define DURABLE_GATE_H

#include "durable/state.h"

/* These two are as the hooks `hold` and `wait_if_full`. */
int tai_gate_hold(ta_ctx *cx, const struct output *output);
bool tai_gate_wait_if_full(ta_ctx *cx, struct task *task);

/* Holds a call that is not a durable tell. Returns as a send does. */
int tai_gate_hold_call(ta_ctx *cx, ta_handle to, const struct outgoing_call *outgoing);

/* Returns TA_EFULL, with ta_last_error set, if the actor holds all that it may. */
int tai_gate_check_room(ta_ctx *cx, const struct durable *self);

/* Whether the actor should take no further call until its next commit. */
bool tai_gate_is_crowded(const ta_ctx *cx, const struct durable *self);

/* The outcome of the turn's call must wait for a commit. */
void tai_gate_keep_call(ta_ctx *cx, struct durable *self);

#endif
