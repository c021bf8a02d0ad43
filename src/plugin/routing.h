/*
 * Load balancing over the instances of a service. The core does the routing, and learns of
 * instances through the `watch` in the plugin's table.
 */
#ifndef PLUGIN_ROUTING_H
#define PLUGIN_ROUTING_H

#include "plugin/loop.h"

/*
 * For the `connect` in the plugin's table. Returns a reference to a new load balancer; or 0, with
 * ta_last_error set, if memory runs out.
 */
SHARED ta_handle tai_plugin_connect_routed(ta_ctx *cx, const ta_interface *interface,
                                           const char *text, const ta_connect_options *options);

/*
 * Implements ta_every_answer. It consumes the future, and reports misuse through the one returned.
 */
SHARED ta_handle tai_plugin_every_answer(ta_ctx *cx, const ta_type *list, ta_handle handle);

#endif
