/*
 * Reporting our own tells that were lost: in the log, and by ta_flush and ta_close.
 */
#ifndef RPC_LOSS_H
#define RPC_LOSS_H

#include "loop/loop.h"

/* Logs the loss, and remembers it for tai_loss_take. */
COLD void tai_loss_report(ta_ctx *cx, int code, const char *format, ...) PRINTF(3, 4);

/* Returns the latest loss since the last call, and sets ta_last_error to it; or TA_OK. */
int tai_loss_take(ta_ctx *cx);

#endif
