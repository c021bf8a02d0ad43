/*
 * Failover: moving a remote's calls to its next connection, or to another instance of a service.
 *
 * - When a connection is lost, the asks in the retry log go back to the front of the queue.
 * - A *pinned* remote calls only one instance. It passes its calls to its failover target instead.
 * - A connection whose server is leaving drains beside the next connection. That holds for every
 *   remote, because any server may be a gateway to a service.
 */
#ifndef CLIENT_FAILOVER_H
#define CLIENT_FAILOVER_H

#include "client/remote.h"

struct failover {
    struct retry_log retry_log;
    bool is_pinned;
    ta_handle target; /* the load balancer that takes a pinned remote's calls; if 0, they fail */
};

/* Call it before a connection fails its asks. It takes out those that can be sent again. */
void tai_failover_retry_asks(struct failover *failover, struct remote *remote,
                             struct connection *connection);

/* Passes a pinned remote's queued calls to the target, and fails any that are left. */
void tai_failover_hand_over(const struct failover *failover, struct remote *remote);

/* Detaches the remote's connection, and lets it drain. Returns false if memory runs out. */
bool tai_failover_drain_connection(struct remote *remote);

/* Returns the index-th draining connection, or NULL. */
struct connection *tai_failover_draining(const struct remote *remote, size_t index);

/* Removes a connection from the draining ones. Returns false if it was not among them. */
bool tai_failover_forget(struct remote *remote, const struct connection *connection);

#endif
