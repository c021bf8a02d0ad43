/*
 * Logins and ties: the changes that a handler makes to its caller.
 *
 * - The handler may run on another loop than its caller. The change then travels to the caller's
 *   loop as a message, and a logout of that user can still revoke it on the way.
 * - The turn goes on with a new context, which shows the caller as the change has left it.
 */
#ifndef ACTOR_LOGIN_H
#define ACTOR_LOGIN_H

#include "actor/future/caller.h"

/* The caller of the turn's call, or 0. It fails in a turn that serves no call at all. */
int tai_login_need_caller(ta_ctx *cx, ta_handle *caller);

/* Marks the logins under this name that have yet to reach their callers' loops. */
void tai_login_revoke_in_transit(ta_ctx *cx, const char *name);

/* For a relayed call that would touch its connection's session. */
COLD int tai_login_refuse_relayed(struct error *error);

#endif
