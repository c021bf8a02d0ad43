/*
 * The metrics server: the listener that serves /metrics and /health.
 *
 * - It has no actor, so it answers even if mailboxes are full or the actors have stopped.
 * - It is not in the loop's list of listeners, so it outlasts their drain.
 * - It shares no port with them, so a proxy in front of them never leads here.
 * - Its connections stay on its loop, so another loop that is stuck cannot delay them.
 * - It never keeps a loop alive.
 */
#ifndef OBSERVE_METRICS_SERVER_H
#define OBSERVE_METRICS_SERVER_H

#include "loop/loop.h"

/* Opens the server that TELLASK_METRICS names, unless the loop has one. Failures are logged. */
void tai_metrics_server_open_if_asked(ta_ctx *cx);
void tai_metrics_server_close(ta_ctx *cx);

#endif
