/*
 * Who an endpoint's peer is: the context that its calls run in, and the session that it is in.
 * login.h decides when these change.
 */
#ifndef RPC_IDENTITY_H
#define RPC_IDENTITY_H

#include "rpc/endpoint.h"

/* Creates a new context for the peer's calls. If memory runs out, the endpoint fails. */
bool tai_identity_renew_context(struct endpoint *endpoint);

/* Sets checked metadata for all the peer's calls. If memory runs out, the endpoint fails. */
bool tai_identity_set_metadata(struct endpoint *endpoint, struct span metadata);

/* Joins the session of this id. Returns false if there is none. */
bool tai_identity_join_session(struct endpoint *endpoint, struct span id);

/* Moves to a new session. A failure changes nothing. */
int tai_identity_begin_session(struct endpoint *endpoint, const struct login *login,
                               struct error *error);

/*
 * Returns the session, and begins one if there is none; or NULL on failure. An HTTP request needs
 * one to keep references or ties.
 */
struct session *tai_identity_need_session(struct endpoint *endpoint, struct error *error);

#endif
