/*
 * The state machine of a connection.
 */
#ifndef TRANSPORT_STATES_H
#define TRANSPORT_STATES_H

#include "transport/connection.h"

/* Returns false, and does nothing, if the event means nothing in the present state. */
bool tai_connection_transition(struct connection *connection, enum connection_event event);

/* Starts the timer of CONNECTION_HANDSHAKE, for a new connection. */
void tai_connection_await_token(struct connection *connection);

/* Sets a deadline of drain_ms for the connection to end, unless it has one already. */
void tai_connection_limit_closing(struct connection *connection);

/* Its link has ended without a goodbye. It waits for a new one, for at most resume_ms. */
void tai_connection_interrupt(struct connection *connection, const ta_error *why);

/* These end an interrupted connection that cannot resume: the first from a task, the second now. */
void tai_connection_fail_to_resume(struct connection *connection, const char *why);
void tai_connection_abandon(struct connection *connection, const char *why);

#endif
