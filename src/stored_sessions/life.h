/*
 * The life of a stored session: its login, its return after a restart, and its end.
 *
 * A restored session is *dormant* until a peer shows its id, since only the id's digest was stored.
 * These functions are hooks: see session/store.h.
 */
#ifndef STORED_SESSIONS_LIFE_H
#define STORED_SESSIONS_LIFE_H

#include "stored_sessions/state.h"

int tai_stored_session_begin(ta_ctx *cx, struct session *session, struct session_scope *scope,
                             struct error *error);
void tai_stored_session_note_use(ta_ctx *cx, struct session *session);
void tai_stored_session_end(ta_ctx *cx, struct session *session);
struct session *tai_stored_session_wake(ta_ctx *cx, struct span text);
bool tai_stored_session_is_ending(ta_ctx *cx, struct span text);
void tai_stored_session_restore_actor(ta_ctx *cx, struct session *session);

#endif
