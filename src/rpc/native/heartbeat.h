/*
 * Heartbeats: noticing a native peer that has vanished.
 *
 * After heartbeat_ms without input, the connection sends a probe. After two more such periods, a
 * peer that would have answered counts as gone. The time runs from the probe, since our own loop
 * may not have been running before it.
 */
#ifndef RPC_NATIVE_HEARTBEAT_H
#define RPC_NATIVE_HEARTBEAT_H

#include "transport/connection.h"

/* For a connection that has become native, or has a new link. */
void tai_heartbeat_start(struct connection *connection);

#endif
