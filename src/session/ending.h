/*
 * Ends sessions: by logout, revocation, expiry or shutdown.
 *
 * - These functions work on any loop, and take the runtime's lock themselves. `why` must be static.
 * - Each loop that has used a session sets a timer for the earliest expiry in the whole runtime.
 */
#ifndef SESSION_ENDING_H
#define SESSION_ENDING_H

#include "session/state.h"

/* Tells the members of an unregistered session that it has ended, and stops its actors. */
void tai_session_finish(ta_ctx *cx, struct session *session, const char *why);

/* Ends the record's session for the call of this serial, unless a later call has logged in. */
void tai_session_end_for(ta_ctx *cx, struct login_record *record, uint64_t serial, const char *why);

/* Ends the sessions at a shutdown. Stored sessions stay in the store. */
void tai_session_end_all(ta_ctx *cx);

/* Makes this loop look for expired sessions no later than `due`. UINT64_MAX is ignored. */
void tai_session_plan_sweep(ta_ctx *cx, uint64_t due);

#endif
