/*
 * Who is at the other end of an endpoint: its token, its session, and the limits that follow.
 */
#ifndef RPC_LOGIN_H
#define RPC_LOGIN_H

#include "rpc/endpoint.h"

/* Sets up the login state and the limits of a new endpoint. */
void tai_login_init(struct endpoint *endpoint);

/* As a caller's `login` and `refuse_login`. */
int tai_login(void *owner, const struct login *login);
void tai_login_refuse(void *owner, const struct login *login);

/* Goes on with the session of this id, if there is one and the endpoint has none. */
void tai_login_present(struct endpoint *endpoint, struct span id);

/* Lets a locked endpoint run calls, if this is its listener's token. */
bool tai_login_unlock(struct endpoint *endpoint, struct span token);

/* rpc.session and rpc.ticket; NULL for another name. */
const ta_method *tai_login_method(struct span name);

/* Answers one of those, or leaves the hub's error set. */
int tai_login_serve(struct endpoint *endpoint, const ta_method *method, uint64_t token);

#endif
