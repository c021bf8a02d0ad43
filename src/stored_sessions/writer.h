/*
 * The writer: it commits the rows that have changed, and then those whose time of use is stale.
 *
 * - It runs on one loop, and has one commit under way at a time. So no write of a row can overtake
 *   that row's deletion.
 * - A change stays in its list until it is stored, and is tried again after a failure.
 * - A failure ends each session whose login is not stored yet. Its client has not been told the id.
 */
#ifndef STORED_SESSIONS_WRITER_H
#define STORED_SESSIONS_WRITER_H

#include "stored_sessions/state.h"

/* The first loop runs only while the program lets it, so another is better. */
static inline unsigned session_writer_loop(const ta_ctx *cx)
{
    return cx->options.threads > 1;
}

/* Has the writer begin a commit, from any loop. Returns false if memory runs out. */
bool tai_session_writer_call(ta_ctx *cx);

/* The hooks `drain` and `is_busy`. */
void tai_session_writer_drain(ta_ctx *cx);
bool tai_session_writer_is_busy(ta_ctx *cx);

/* Commits a list of pending changes, and blocks. The caller has entered the backend. */
int tai_session_writer_commit(struct backend *backend, const struct list *changes,
                              struct error *error);

#endif
