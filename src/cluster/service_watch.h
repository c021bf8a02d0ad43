/*
 * Service watches, on which the core builds load balancers and gateways. A watch of the connection
 * is a plain broker user. A watch of the instances runs discovery.
 */
#ifndef CLUSTER_SERVICE_WATCH_H
#define CLUSTER_SERVICE_WATCH_H

#include "plugin/loop.h"

/* The `watch`, `refresh` and `unwatch` of the plugin's table. */
bool tai_service_watch_start(struct service_watch *watch, const struct url *url,
                             enum watch_scope scope);
void tai_service_watch_refresh(struct service_watch *watch);
void tai_service_watch_stop(struct service_watch *watch);

#endif
