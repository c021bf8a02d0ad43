/*
 * What an endpoint knows of automatic retries. See base/retry_tag.h; client/retry_log.h makes them.
 */
#ifndef RPC_RETRIES_H
#define RPC_RETRIES_H

#include "rpc/endpoint.h"

/* In a future's `proxy_bits`. */
enum {
    PROXY_IS_TAGGED = 8,     /* its call has a retry tag */
    PROXY_MAY_HAVE_RUN = 16, /* an earlier attempt may have reached the server */
};

/* On a server, during the greeting. Returns the client's id, or "" if it is not to retry. */
const char *tai_retries_accept(struct endpoint *endpoint);

/* On a server. The first returns false if the client does not retry. */
bool tai_retries_settle(struct endpoint *endpoint, int64_t sequence);
void tai_retries_end(struct endpoint *endpoint);

/*
 * Fails an ask. If an earlier attempt may have run, an error that only refuses this attempt becomes
 * TA_ELOST. A stale handle is ignored.
 */
void tai_retries_fail_ask(ta_ctx *cx, ta_handle handle, const ta_error *error);

#endif
