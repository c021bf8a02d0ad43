/*
 * Scatter and gather: one ask of many instances, for the first answer or for all of them.
 *
 * An instance that certainly did not get the call is ignored, unless no instance got it.
 */
#ifndef CLIENT_GATHER_H
#define CLIENT_GATHER_H

#include "client/retry_log.h"

/* In a future's `proxy_bits`: its type is a list, for the answers of all instances. */
enum { PROXY_GATHERS = PROXY_RETRIES + 1 };

/*
 * Asks each target, and ends the call's own future with the outcome. A failure sets ta_last_error.
 */
int tai_gather_start(ta_ctx *cx, const struct outgoing_call *outgoing, const ta_handle *targets,
                     size_t count, bool takes_first);

/* Whether a future's producer is a gather that waits for every answer. */
bool tai_gather_collects_all(const struct producer *producer);

#endif
