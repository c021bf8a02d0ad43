/*
 * The attempts of a NATS connection: loading credentials and certificates, and dialing one server
 * after another.
 *
 * - The attempts never end. After a round in which every server fails, it waits for a growing
 *   delay.
 * - Files are read again after a refusal, and after an open connection is lost.
 */
#ifndef CLUSTER_NATS_RECONNECT_H
#define CLUSTER_NATS_RECONNECT_H

#include "cluster/nats_connection.h"

/*
 * Queues the first attempt. It takes `source`, even on failure. Returns false if memory runs out.
 */
bool tai_nats_reconnect_start(struct nats_connection *connection, char *source);
void tai_nats_reconnect_stop(struct nats_connection *connection);

/* An attempt has failed, or the open connection has ended. Its pipe must be closed already. */
void tai_nats_reconnect_retry(struct nats_connection *connection, bool was_open,
                              const ta_error *why);

/* The server requires TLS. Sets that up, and tries the same server again. */
void tai_nats_reconnect_with_tls(struct nats_connection *connection);

#endif
