/*
 * A gateway: a listener that passes its callers on to a service, through the plugin's `dial`.
 *
 * Each caller gets a connection of its own, so that no two share a login. A native caller's bytes
 * are spliced through. A plain caller's calls are relayed by name.
 */
#ifndef PLUGIN_GATEWAY_H
#define PLUGIN_GATEWAY_H

#include "plugin/loop.h"

/* Implements ta_nats_gateway. `given` may be NULL. A failure is logged, and sets ta_last_error. */
SHARED int tai_plugin_gateway_open(ta_ctx *cx, const char *url, const char *service,
                                   const char *service_token, const ta_listen_options *given);

#endif
