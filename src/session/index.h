/*
 * The index of live sessions in the registry: by id, by name, and by time of expiry.
 *
 * The runtime must be locked for all of these but tai_session_key.
 */
#ifndef SESSION_INDEX_H
#define SESSION_INDEX_H

#include "session/registry.h"
#include "session/state.h"

/*
 * Checks the limits, and gives the session its id. `replaces` says that another session is about to
 * end in its place.
 */
int tai_session_register(ta_ctx *cx, uint32_t quota, struct session *session, bool replaces,
                         struct error *error);

/*
 * Adds a dormant session, as the oldest of all. The caller must put it into `by_idle_time`. Returns
 * false if memory runs out.
 */
bool tai_session_register_dormant(ta_ctx *cx, struct registry *registry, struct session *session);

/* Marks the session as ended. The caller must unlock the runtime and call tai_session_finish. */
void tai_session_unregister(ta_ctx *cx, struct session *session);

/* Returns the key by which a login record names the session. */
uint64_t tai_session_key(const ta_ctx *cx, const struct session *session);

/* Returns the time at which the session expires, by age or by idleness. */
uint64_t tai_session_expiry(const ta_ctx *cx, const struct session *session);

/* These return NULL if there is none. The first does not find a session that has expired. */
struct session *tai_session_find(ta_ctx *cx, struct span id);
struct session *tai_session_find_by_name(ta_ctx *cx, const char *name);
struct session *tai_session_first_to_expire(const ta_ctx *cx);

#endif
