/*
 * The NATS handshake: reading a server's INFO, and answering the first one with CONNECT.
 *
 * If either side asks for TLS, the credentials are sent only over TLS.
 */
#ifndef CLUSTER_NATS_HANDSHAKE_H
#define CLUSTER_NATS_HANDSHAKE_H

#include "cluster/nats_connection.h"

/*
 * Returns TA_OK or an error; or TA_LATER if the server is about to shut down and another is known;
 * or TA_END if the server requires TLS, which has not been set up.
 */
int tai_nats_handshake_on_info(struct nats_connection *connection, struct span json,
                               struct error *error);

#endif
