/*
 * A listener that publishes a reference from ta_connect: a relay, or a gateway. Each of its callers
 * gets an upstream connection of its own, so that no two share a login or references.
 */
#ifndef SERVER_UPSTREAM_H
#define SERVER_UPSTREAM_H

#include "server/listener.h"

/* Makes the listener a relay to `spec`. A failure sets ta_last_error. */
int tai_upstream_open(struct listener *listener, const struct connect_spec *spec);

#endif
