/*
 * Logins and ties: the changes that a handler makes to its caller.
 *
 * - The handler may run on another loop than its caller. The change then travels to the caller's
 *   loop as a message, and a logout of that user can still revoke it on the way.
 * - A durable actor's change is *held* with its other output, until the actor's state is stored.
 * - The turn goes on with a new context, which shows the caller as the change has left it.
 */
#ifndef ACTOR_LOGIN_H
#define ACTOR_LOGIN_H

#include "actor/future/caller.h"

/* Stores the caller of the turn's call, which may be 0. Fails in a turn that serves no call. */
int tai_login_need_caller(ta_ctx *cx, ta_handle *caller);

/* Revokes this user's logins that have not reached their callers' loops yet. */
void tai_login_revoke_in_transit(ta_ctx *cx, const char *name);

/* Revokes the held logins that this call of this caller has made. */
void tai_login_revoke_held(ta_ctx *cx, ta_handle caller, uint64_t serial);

/* Each held change gets one of these two. The first sets ta_last_error on failure. */
int tai_login_release(ta_ctx *cx, uint64_t held);
void tai_login_drop(ta_ctx *cx, uint64_t held);

/* Sets the error for a relayed call that tries to change its connection's session. */
COLD int tai_login_refuse_relayed(struct error *error);

#endif
