/*
 * The barrier: a durable actor's changes are stored only after the logouts and revokes that it
 * made.
 *
 * Otherwise a crash could keep the removal of a durable tell, or the answer to an idempotency key,
 * and lose the revoke. The handler would then never run again, and the session would be back.
 *
 * The loop's whole commit waits, and fails if the sessions cannot be stored.
 */
#ifndef STORED_SESSIONS_BARRIER_H
#define STORED_SESSIONS_BARRIER_H

#include "stored_sessions/state.h"

/* The hook `precede_commit`. */
void tai_session_barrier_raise(ta_ctx *cx);

/* Lets this loop's waiting commit proceed or fail, if it has one and the outcome is known. */
void tai_session_barrier_review(ta_ctx *cx);

#endif
