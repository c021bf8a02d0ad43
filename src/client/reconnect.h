/*
 * Connection attempts: dialing a client's URLs in turn, and starting the handshake.
 *
 * - A *round* tries each URL once. While a connection is interrupted, a round begins at its URL.
 * - The delay between rounds doubles. It has jitter, so that the clients of a restarted server do
 *   not all come at once.
 */
#ifndef CLIENT_RECONNECT_H
#define CLIENT_RECONNECT_H

#include "client/client.h"

/* Prepares the client's dials. Queue its `attempt` task to begin. */
void tai_reconnect_init(struct client *client);

/* An attempt or a connection has failed. Schedules the next attempt, if one could succeed. */
void tai_reconnect_retry(struct client *client, const ta_error *why);

/* Makes no more attempts, and fails all present and future calls. */
void tai_reconnect_stop(struct client *client);

/* A dial has ended. Starts the handshake on the pipe; or, if that is NULL, retries. */
void tai_reconnect_on_dialed(struct client *client, struct pipe *pipe, const ta_error *error);

#endif
