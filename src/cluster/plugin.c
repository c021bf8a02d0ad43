/*
 * The entry points of tellask-nats: the table through which the core uses it, and the public
 * functions that the core implements on top of that table.
 */
#include "cluster/cluster.h"
#include "cluster/dialer.h"
#include "cluster/instance.h"
#include "cluster/service_watch.h"
#include "plugin/gateway.h"
#include "plugin/routing.h"

#include <tellask/nats.h>

static const struct transport_plugin plugin = {.listen = tai_instance_listen,
                                               .unlisten = tai_instance_unlisten,
                                               .dial = tai_dialer_dial,
                                               .hang_up = tai_dialer_hang_up,
                                               .watch = tai_service_watch_start,
                                               .refresh = tai_service_watch_refresh,
                                               .unwatch = tai_service_watch_stop,
                                               .connect = tai_plugin_connect_routed,
                                               .is_flushed = tai_cluster_is_flushed,
                                               .wind_down = tai_cluster_wind_down,
                                               .close = tai_cluster_close};

const void *ta_raw_nats(void)
{
    return &plugin;
}

ta_handle ta_raw_every_answer(ta_ctx *given, const ta_type *list, ta_handle future)
{
    return tai_plugin_every_answer(given, list, future);
}

int ta_raw_nats_gateway(ta_ctx *given, const char *url, const char *service,
                        const char *service_token, const ta_listen_options *options)
{
    return tai_plugin_gateway_open(given, url, service, service_token, options);
}
