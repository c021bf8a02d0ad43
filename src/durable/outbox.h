/*
 * The outbox: an actor's durable tells and timers, which are stored with its state.
 *
 * A receiver removes a tell from the store without telling its sender. So the sender knows only an
 * upper bound of its outbox, and has it counted again while that is over half the limit.
 */
#ifndef DURABLE_OUTBOX_H
#define DURABLE_OUTBOX_H

#include "durable/worker.h"

/* The hook `hold_call`. A call that is neither a durable tell nor a timer goes to the gate. */
int tai_outbox_send(ta_ctx *cx, ta_handle to, const struct key *key,
                    const struct outgoing_call *outgoing);

/* The outcome of a count or a load. */
void tai_outbox_counted(ta_ctx *cx, struct durable *self, const struct request *request);

void tai_outbox_close(struct durable *self);

#endif
