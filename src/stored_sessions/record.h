/*
 * A session's record: the state of its row in the store, as docs/formats.md specifies it.
 *
 * A record holds neither the session's id nor a token, and nothing by which to test a guess of one
 * without the id.
 */
#ifndef STORED_SESSIONS_RECORD_H
#define STORED_SESSIONS_RECORD_H

#include "stored_sessions/state.h"

enum { SESSION_RECORD_VERSION = 1 };

TA_STRUCT(session_record, (uint32_t, version), (ta_bytes, user, TA_REQUIRED),
          (ta_bytes, scope, TA_REQUIRED), (ta_bytes, kind), (ta_bytes, key), (int64_t, created_ms),
          (int64_t, used_ms), (int64_t, expires_ms));

/* Returns the time at which the session expires by this runtime's options, unless it is used. */
int64_t tai_record_expiry(const ta_ctx *cx, const session_record *record);

/*
 * Returns the change that stores the row, or deletes it if it has no session. Returns NULL if
 * memory runs out. The runtime must be locked.
 */
struct pending_change *tai_record_change(ta_ctx *cx, struct stored_sessions *self,
                                         const struct session_row *row);

/*
 * Returns TA_ENOMEM, or TA_EFORMAT for anything but a valid record of this version. The record is
 * valid until the next call.
 */
int tai_record_read(struct stored_sessions *self, struct span state, session_record *record);

#endif
