/*
 * The monitor: the listener that serves /metrics and /health.
 *
 * - It has no actor, so it answers whatever the mailboxes hold, and after the actors have stopped.
 * - It is not among the loop's listeners, so it outlasts their drain, and shares no port with them:
 *   a proxy in front of those never leads here.
 * - Its connections stay on its loop, so that another loop which is stuck cannot hold them.
 * - Nothing of it keeps a loop alive.
 */
#ifndef OBSERVE_METRICS_SERVER_H
#define OBSERVE_METRICS_SERVER_H

#include "loop/loop.h"
/* Opens the one that TELLASK_METRICS asks for, unless the loop has one. A failure is only logged.
 */
void tai_metrics_server_open_if_asked(ta_ctx *cx);
void tai_metrics_server_close(ta_ctx *cx);

#endif
