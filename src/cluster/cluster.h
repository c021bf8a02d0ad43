/*
 * The plugin's state for one loop, which is its brokers; and the subjects by which services are
 * found.
 *
 * The state is made with the first broker, and lasts until the loop closes.
 */
#ifndef CLUSTER_CLUSTER_H
#define CLUSTER_CLUSTER_H

#include "cluster/broker.h"
#include "plugin/loop.h"

#include <inttypes.h>

#define SERVICE_SUBJECT "tellask.svc.%s"               /* reaches any one instance */
#define INSTANCE_SUBJECT "tellask.inst.%s.%016" PRIx64 /* reaches a given instance */
#define DISCOVERY_SUBJECT \
    "tellask.who" /* all instances answer; or, with ".service", one service's */
#define ANNOUNCEMENT_SUBJECT "tellask.news.%s" /* where a new instance announces itself */

/* Enough room for any of those subjects. */
enum { SUBJECT_ROOM = 256 };

struct cluster {
    struct plugin_loop loop;
    struct list brokers;
    ta_codec *json;
};

/*
 * Finds or opens the broker for a URL. It closes again unless a user joins it before the next task
 * runs. Returns NULL, with ta_last_error set, if memory runs out.
 */
struct broker *tai_cluster_broker(ta_ctx *cx, const struct url *url, bool is_for_topics);

/* The `is_flushed`, `wind_down` and `close` of the plugin's table. */
bool tai_cluster_is_flushed(ta_ctx *cx);
bool tai_cluster_wind_down(ta_ctx *cx);
void tai_cluster_close(ta_ctx *cx);

#endif
