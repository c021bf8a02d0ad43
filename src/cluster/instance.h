/*
 * An instance: a listener on NATS. It accepts tunnels, and answers discovery.
 *
 * To leave, it stops accepting and tells its callers, who then move to other instances. It drains
 * the remaining connections only after a grace period. It tells callers in two ways: in their
 * tunnels, which works for every dialect, and in their connections, which reaches those behind a
 * gateway.
 */
#ifndef CLUSTER_INSTANCE_H
#define CLUSTER_INSTANCE_H

#include "plugin/loop.h"

/* The `listen` and `unlisten` of the plugin's table. */
int tai_instance_listen(struct listener *listener);
void tai_instance_unlisten(struct listener *listener);

#endif
