/*
 * The dialer: how one caller reaches an instance. It sends an OPEN every tick until one is
 * accepted.
 *
 * An instance that does not answer may only be moving to another server, so it is not given up at
 * once. Each failed OPEN adds to a score, and the dial fails at GONE_WEIGHT. The status 503 adds
 * the most. Silence adds the least, or somewhat more if a wildcard subscriber suppresses that
 * status.
 */
#ifndef CLUSTER_DIALER_H
#define CLUSTER_DIALER_H

#include "plugin/loop.h"

/* The `dial` and `hang_up` of the plugin's table. */
void tai_dialer_dial(struct service_dialer *dialer, const struct url *url);
void tai_dialer_hang_up(struct service_dialer *dialer);

#endif
