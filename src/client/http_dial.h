/*
 * Dialing over HTTP: from a URL to a pipe, by WebSocket or, where that is refused, by long polling.
 */
#ifndef CLIENT_HTTP_DIAL_H
#define CLIENT_HTTP_DIAL_H

#include "client/http_client.h"
#include "transport/connection.h"

/* Set the two callbacks, and zero the rest. */
struct http_dial {
    /* Once for each start, outside a turn. Without a pipe, `error` says why. */
    void (*done)(struct http_dial *dial, struct pipe *pipe, const ta_error *error);

    /* Instead of that, if the URL takes POSTs. The callee takes the fetcher. */
    void (*done_for_post)(struct http_dial *dial, struct http_client *fetcher);

    struct http_client *fetcher;
    enum transport transport;
    struct phrase key;
};

void tai_http_dial_start(struct http_dial *dial, ta_ctx *cx, struct url *url,
                         struct endpoint_owner *client, uint32_t timeout_ms);
void tai_http_dial_cancel(struct http_dial *dial);

/* It takes the fetcher, unless memory runs out and it gives NULL. */
struct pipe *tai_poll_pipe(struct http_client *fetcher, const struct secret *link);

/* It takes the fetcher. NULL if memory runs out. */
struct connection *tai_post_link_open(struct http_client *fetcher,
                                      struct connection_options options);

/* The Content-Type line for the URL's encoding; and whether a response is a message. */
const char *tai_post_type(const struct url *url);
bool tai_post_is_answered(const struct http_client *fetcher);

#endif
