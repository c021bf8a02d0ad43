/*
 * Restoring the sessions of a store that is being opened.
 *
 * A row that is not restored is deleted. Otherwise a revoke would miss it, and a later process
 * could restore it.
 */
#ifndef STORED_SESSIONS_RESTORE_H
#define STORED_SESSIONS_RESTORE_H

#include "stored_sessions/state.h"

/*
 * It blocks, and the runtime must be locked. `dropped` counts the rows that were not restored
 * although they may not have expired. On failure it sets ta_last_error, and the rows must be freed.
 */
int tai_sessions_restore(ta_ctx *cx, struct stored_sessions *self, size_t *dropped);

#endif
