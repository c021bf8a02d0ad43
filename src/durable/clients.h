/*
 * The clients that retry by themselves: one for each such connection, for as long as any of its
 * calls exists.
 *
 * A first attempt runs without a lookup. So it must not begin once its retry has looked for it, and
 * each retry first marks the first attempt's client as *replaced*. The two attempts have the same
 * key, so they meet on one loop.
 */
#ifndef DURABLE_CLIENTS_H
#define DURABLE_CLIENTS_H

#include "durable/state.h"

/* The hooks `open_client` and `leave_client`. */
struct durable_client *tai_clients_open(ta_ctx *cx, ta_handle kind, uint64_t first_serial);
void tai_clients_leave(ta_ctx *cx, struct durable_client *client);

/* An id that this runtime does not know is ignored. */
void tai_clients_replace(struct store *store, const char *id);

#endif
