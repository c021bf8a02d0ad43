/*
 * The stored scope of a session: a digest of its id and of what guarded the listener of its login.
 *
 * - A listener's `access_hash` is salted, and is made of addresses, so it is never stored.
 * - The id is not in the store. So whoever reads the store cannot test guesses of a token.
 * - The runtime must be locked.
 */
#ifndef STORED_SESSIONS_SCOPE_H
#define STORED_SESSIONS_SCOPE_H

#include "session/state.h"

/* Returns false if another process could not recognize the interceptor. */
bool tai_scope_seal(struct session_scope *scope, const struct secret *id, struct secret *sealed);

/*
 * Returns the `access_hash` of the listeners that have this stored scope. Returns 0 if there are
 * none, or if they differ in it.
 */
uint32_t tai_scope_find(const ta_ctx *cx, const struct secret *id, const struct secret *sealed);

#endif
