/*
 * Who is at the other end of a channel: its token, its session, and the limits that follow.
 */
#ifndef RPC_LOGIN_H
#define RPC_LOGIN_H

#include "rpc/channel.h"

enum { MAX_TOKEN_BYTES = 256 };

/* As a caller's `login` and `refuse_login`. */
int tai_login(void *owner, const struct login *login);
void tai_login_refuse(void *owner, const struct login *login);

/* Goes on with the session of this id, if there is one and the channel has none. */
void tai_login_present(struct channel *channel, struct span id);

/* Whether it could travel in a header. NULL is fine. */
SHARED int tai_login_check_token(const char *token, struct error *error);

/* Lets a locked channel run calls, if this is its listener's token. */
bool tai_login_unlock(struct channel *channel, struct span token);

/* Its session has ended: it takes no more calls, and closes. */
void tai_login_evict(struct channel *channel, const char *why);

/* Chooses the channel's limits. */
void tai_login_set_limits(struct channel *channel);

/* The session for an exchange to keep something in, which is begun if need be; or NULL. */
struct session *tai_login_need_session(struct channel *channel, struct error *error);

/* rpc.session and rpc.ticket; NULL for another name. */
const ta_method *tai_login_method(struct span name);

/* Answers one of those, or leaves the hub's error set. */
int tai_login_serve(struct channel *channel, const ta_method *method, uint64_t token);

#endif
