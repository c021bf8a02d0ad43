/*
 * What it takes to connect to a service later: its URL and the options, copied.
 */
#ifndef CLUSTER_REACH_H
#define CLUSTER_REACH_H

#include <tellask/net.h>

/* One block, for ta_free. */
struct reach {
    const char *text;
    ta_connect_options options;
};

/* NULL if memory runs out. */
struct reach *tai_reach_keep(const char *text, const ta_connect_options *options);

#endif
