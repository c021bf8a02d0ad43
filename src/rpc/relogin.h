/*
 * When a peer logs in under another name, it loses all that it obtained under the first.
 *
 * - References that were passed under the first name, in either direction, are revoked.
 * - Its streams end, in both directions.
 * - Its asks that have begun, or are in mailboxes, have drain_ms to be answered, as after a logout.
 *   Their answers cannot contain references. Asks that wait in the endpoint are refused.
 * - What the peer obtained as a guest, before any login, stays.
 */
#ifndef RPC_RELOGIN_H
#define RPC_RELOGIN_H

#include "rpc/endpoint.h"

/* Revokes what was obtained since `named_since`. The login's own call goes on. */
void tai_relogin_revoke(struct endpoint *endpoint, const struct login *login);

#endif
