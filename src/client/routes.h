/*
 * Routes: which members of a load balancer get a call.
 *
 * A route that must agree with other callers, or must reach every instance, waits until all
 * instances are known. The others wait only for the prompt ones.
 */
#ifndef CLIENT_ROUTES_H
#define CLIENT_ROUTES_H

#include "client/load_balancer.h"

/* Whether the route can take such a call at all. A failure sets ta_last_error. */
int tai_route_check(struct load_balancer *balancer, const struct outgoing_call *outgoing);

/* Returns as a proxy's `send` does; or TA_LATER, and then the queue is woken at a change. */
int tai_route_send(struct load_balancer *balancer, const struct outgoing_call *outgoing);

/* Whether a call could be sent now. If not, the queue is woken at a change. */
bool tai_route_has_room(struct load_balancer *balancer);

#endif
