/*
 * An endpoint's login: the listener's token, the peer's session, and the limits that follow from
 * them.
 */
#ifndef RPC_LOGIN_H
#define RPC_LOGIN_H

#include "rpc/endpoint.h"

/* Sets up the login state and the limits of a new endpoint. */
void tai_login_init(struct endpoint *endpoint);

/* These implement a caller's `login` and `refuse_login`. */
int tai_login(void *owner, const struct login *login);
void tai_login_refuse(void *owner, const struct login *login);

/* Joins the session of this id, if it exists and the endpoint has no session yet. */
void tai_login_join_session(struct endpoint *endpoint, struct span id);

/* Unlocks the endpoint if this is its listener's token. Returns whether it is unlocked. */
bool tai_login_unlock(struct endpoint *endpoint, struct span token);

/* Returns the method rpc.session or rpc.ticket; or NULL for any other name. */
const ta_method *tai_login_method(struct span name);

/* Answers one of those methods. A failure sets rpc_loop's error. */
int tai_login_serve(struct endpoint *endpoint, const ta_method *method, uint64_t token);

#endif
