/*
 * Who an endpoint's peer is: the context that its calls run in, and the session that it is in.
 * login.h decides when these change.
 */
#ifndef RPC_IDENTITY_H
#define RPC_IDENTITY_H

#include "rpc/endpoint.h"

/* Makes the context of the peer's calls anew. If memory runs out, the endpoint fails. */
bool tai_identity_renew_context(struct endpoint *endpoint);

/* Gives all the peer's calls this metadata, which has been checked. It fails in the same way. */
bool tai_identity_set_metadata(struct endpoint *endpoint, struct span metadata);

/* Joins the session of this id. Returns false if there is none. */
bool tai_identity_join_session(struct endpoint *endpoint, struct span id);

/* Moves to a new session. A failure changes nothing. */
int tai_identity_begin_session(struct endpoint *endpoint, const struct login *login,
                               struct error *error);

/* For an HTTP request that must keep something: its session, begun if need be. NULL on failure. */
struct session *tai_identity_need_session(struct endpoint *endpoint, struct error *error);

#endif
