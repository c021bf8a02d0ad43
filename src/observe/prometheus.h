/*
 * Writes the counters of all loops, and the runtime's other figures, in Prometheus's text format.
 *
 * - It waits for no loop, so the figures of different loops are from slightly different moments.
 * - Counters are summed by name, over loops and copies of an interface. No series appears twice.
 */
#ifndef OBSERVE_PROMETHEUS_H
#define OBSERVE_PROMETHEUS_H

#include "loop/loop.h"

/* Call it outside a turn. Returns false if memory runs out. The caller frees `out` either way. */
bool tai_prometheus_write(ta_ctx *cx, struct buffer *out);

#endif
