/*
 * What an endpoint forfeits when its peer logs in under another name: all that the first name got.
 *
 * - References that were handed over under that name, in either direction, are revoked.
 * - Its streams end, in both directions. Its asks that have begun or are in mailboxes have drain_ms
 * to be answered, as after a logout, but no answer hands out a reference. Those that wait in the
 * endpoint are refused.
 * - What the peer got as a guest, before any login, stays.
 */
#ifndef RPC_RELOGIN_H
#define RPC_RELOGIN_H

#include "rpc/endpoint.h"

/* For this login, which keeps its own call. The name that ends is that of `named_since`. */
void tai_relogin_revoke(struct endpoint *endpoint, const struct login *login);

#endif
