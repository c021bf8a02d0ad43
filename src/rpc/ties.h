/*
 * Ties: actors that stop when their caller can no longer reach them.
 *
 * - Without a session a tie is the endpoint's, and ends with it.
 * - In a session, the endpoints that were handed its actor share it. It ends when the last of those
 *   lets go or closes, and at the latest with the session.
 */
#ifndef RPC_TIES_H
#define RPC_TIES_H

#include "rpc/endpoint.h"

/* As a caller's `tie`. */
int tai_ties_add(void *owner, const struct login *tie);

/* The endpoint is being handed this reference. */
void tai_ties_share(struct endpoint *endpoint, ta_handle handle);

/* The peer no longer has this export, which is in no table of handles any more. */
void tai_ties_release(struct endpoint *endpoint, const struct export *export);

/* The endpoint's new session has the ties of its old one, whose other endpoints are closing. */
void tai_ties_inherit(struct endpoint *endpoint);

/* The endpoint has left a session, which has stopped its own. */
void tai_ties_forget_session(struct endpoint *endpoint);

/* The endpoint ends. It still has its exports. */
void tai_ties_end(struct endpoint *endpoint);

#endif
