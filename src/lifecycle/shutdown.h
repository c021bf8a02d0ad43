/*
 * Shutting a runtime down in stages, so that calls under way can finish and peers get a goodbye.
 */
#ifndef LIFECYCLE_SHUTDOWN_H
#define LIFECYCLE_SHUTDOWN_H

#include "loop/loop.h"

/*
 * Drains for at most drain_ms. Then every actor has stopped, and every endpoint is closed. Returns
 * false if calls were dropped from the mailboxes of the runtime's own loops.
 */
bool tai_shutdown_run(ta_ctx *cx);

/* The last stage: ends whatever is left on this loop. */
void tai_shutdown_force(ta_ctx *cx);

/* Runs the loop until `done`. Returns false at the deadline, or if nothing more can happen. */
bool tai_run_until(ta_ctx *cx, bool (*done)(ta_ctx *cx), uint64_t deadline);

#endif
