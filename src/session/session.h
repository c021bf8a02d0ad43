/*
 * Sessions: a peer's identity, with an id, an expiry, and the actors that belong to it.
 *
 * - A session belongs to the runtime. Any loop can use it, under the runtime's lock.
 * - Its id and name never change. A login begins a new session, so the old id becomes useless.
 * - A session that has ended is in no table. It stays in memory until its last member has left.
 * - A session keeps no endpoint alive. It lists the references of its HTTP requests by number.
 */
#ifndef SESSION_SESSION_H
#define SESSION_SESSION_H

#include "session/registry.h"
#include "session/state.h"

/* What was obtained behind a token or an interceptor is useless at a listener without them. */
static inline bool access_admits(uint32_t issuer_hash, uint32_t access_hash)
{
    return issuer_hash == 0 || issuer_hash == access_hash;
}

/*
 * These put the member into a session, and store that in its login record, which may be NULL. A
 * failure changes nothing.
 */
bool tai_session_join(ta_ctx *cx, struct session_member *member, struct login_record *record,
                      struct span id);
int tai_session_begin(ta_ctx *cx, struct session_member *member, struct login_record *record,
                      const struct login *login, struct error *error);

bool tai_session_exists(ta_ctx *cx, struct span id);

/* Whether this is the id of a session that has ended, but would return after a crash. */
bool tai_session_is_ending(ta_ctx *cx, struct span id);

void tai_session_leave(ta_ctx *cx, struct session_member *member);

/* Returns the actor of the login; or 0 if it has none, or the session has ended. */
ta_handle tai_session_actor(ta_ctx *cx, struct session *session);

#endif
