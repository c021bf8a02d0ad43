/*
 * Holding an endpoint's output until the changes of sessions so far are stored.
 *
 * - Nothing is written to a held endpoint's peer, whatever its dialect and transport. Its calls run
 *   on, within the usual limit on unwritten output.
 * - It waits for all earlier changes, and not only for its own. So a logout that is repeated, and
 *   finds no session, is not answered before the first one is stored.
 * - If a commit fails meanwhile, the endpoint fails, and its output is never written.
 */
#ifndef STORED_SESSIONS_HOLD_H
#define STORED_SESSIONS_HOLD_H

#include "stored_sessions/state.h"

/* The hooks `hold` and `hold_answer`. */
void tai_session_hold_caller(ta_ctx *cx, ta_handle caller);
void tai_session_hold_answer(ta_ctx *cx);

/* Releases or fails this loop's held endpoints, and its waiting commit, after a commit. */
void tai_session_hold_on_commit(ta_ctx *cx, const struct loop_message *message);

#endif
