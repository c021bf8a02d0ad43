/*
 * Ties: actors that stop when their caller can no longer reach them.
 *
 * - Without a session, a tie belongs to the endpoint, and ends with it.
 * - In a session, a tie is shared by the endpoints that have exported its actor. It ends when the
 *   last of those releases the actor or closes, and at the latest with the session.
 */
#ifndef RPC_TIES_H
#define RPC_TIES_H

#include "rpc/endpoint.h"

/* Implements a caller's `tie`. */
int tai_ties_add(void *owner, const struct login *tie);

/* Call this when the endpoint exports a handle. It then shares the session's tie, if any. */
void tai_ties_share(struct endpoint *endpoint, ta_handle handle);

/* Call this when the peer has lost an export, and that is out of the table of handles. */
void tai_ties_remove_export(struct endpoint *endpoint, const struct export *export);

/*
 * Call this when a new session has inherited the ties of the old one. The old session's other
 * endpoints are closing, so actors that only they shared are stopped.
 */
void tai_ties_inherit(struct endpoint *endpoint);

/* Forgets the ties of a session that the endpoint has left. That session has stopped them. */
void tai_ties_forget_session(struct endpoint *endpoint);

/* Ends the endpoint's ties. Call it before the exports are freed. */
void tai_ties_end(struct endpoint *endpoint);

#endif
