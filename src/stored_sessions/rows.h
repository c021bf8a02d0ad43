/*
 * The table of rows, and their lists. The runtime must be locked for all but tai_row_digest.
 */
#ifndef STORED_SESSIONS_ROWS_H
#define STORED_SESSIONS_ROWS_H

#include "stored_sessions/state.h"

/* Returns the digest under which the session of this id is stored. */
struct secret tai_row_digest(const struct secret *id);

/* Adds a row without a session. Returns NULL if memory runs out. */
struct session_row *tai_row_add(ta_ctx *cx, struct stored_sessions *self,
                                const struct secret *digest, struct span kind, struct span key);

/* Returns NULL if there is none. */
struct session_row *tai_row_find(ta_ctx *cx, struct stored_sessions *self,
                                 const struct secret *digest);

void tai_row_free(ta_ctx *cx, struct stored_sessions *self, struct session_row *row);

/* Frees all rows. A session that still has one must be dormant, and is freed too. */
void tai_row_free_all(ta_ctx *cx, struct stored_sessions *self);

/* Has the row stored, or deleted if it has no session. */
void tai_row_note_change(struct stored_sessions *self, struct session_row *row);

/* Has the row's time of use stored, in a while. */
void tai_row_note_use(struct stored_sessions *self, struct session_row *row);

#endif
