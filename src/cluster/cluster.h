/*
 * A loop's brokers, and the subjects by which services are found.
 */
#ifndef CLUSTER_CLUSTER_H
#define CLUSTER_CLUSTER_H

#include "base/secret.h"
#include "cluster/broker.h"
#include "rpc/state.h"
#include "transport/plugin.h"

#include <inttypes.h>

#define SERVICE_SUBJECT "tellask.svc.%s"               /* reaches one instance */
#define INSTANCE_SUBJECT "tellask.inst.%s.%016" PRIx64 /* reaches this one */
#define CENSUS_SUBJECT "tellask.who"   /* has all answer; or, with ".service", those of it */
#define NEWS_SUBJECT "tellask.news.%s" /* where each says that it has come */

/* Room for any of those. */
enum { SUBJECT_ROOM = 256 };

struct cluster {
    struct list brokers;
    ta_codec *json;
};

/* The broker for a URL, which goes again unless it is joined. NULL sets ta_last_error. */
struct broker *tai_cluster_broker(ta_ctx *cx, const struct url *url, bool is_for_topics);

/* Parses a URL that a user gave to a function of nats.h. A failure sets ta_last_error. */
int tai_cluster_parse(ta_ctx *cx, struct url *url, const char *text);

/* The carrier's functions, from instance.c, way.c and fleet.c. */
int tai_instance_listen(struct listener *listener);
void tai_instance_unlisten(struct listener *listener);
void tai_way_dial(struct service_dialer *dialer, const struct url *url);
void tai_way_hang_up(struct service_dialer *dialer);
ta_handle tai_fleet_connect(ta_ctx *cx, const ta_interface *interface, const char *text,
                            const ta_connect_options *options);

#endif
