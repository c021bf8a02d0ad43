/*
 * The exposition: the counters of all loops, and the runtime's other figures, as Prometheus's text.
 *
 * - It waits for no loop, so figures of different loops are of slightly different moments.
 * - Copies of an interface, and loops, are added up under the names: no series comes twice.
 */
#ifndef OBSERVE_PROMETHEUS_H
#define OBSERVE_PROMETHEUS_H

#include "loop/loop.h"
/* Outside a turn. False if memory runs out; either way `out` is the caller's to free. */
bool tai_prometheus_write(ta_ctx *cx, struct buffer *out);

#endif
