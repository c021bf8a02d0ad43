/*
 * A client of a service. It stays with one instance, and moves to another only when that one has
 * gone or is leaving. A pinned client ends instead.
 */
#ifndef CLIENT_SERVICE_H
#define CLIENT_SERVICE_H

#include "client/client.h"

/* Sets up the dialer and the failover of a client that has a `plugin`. */
void tai_service_client_init(struct client *client);

#endif
