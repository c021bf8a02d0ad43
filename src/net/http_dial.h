/*
 * Dialing over HTTP: from a URL to a pipe, by WebSocket or, where that is refused, by long polling.
 */
#ifndef NET_HTTP_DIAL_H
#define NET_HTTP_DIAL_H

#include "net/fetch.h"

/* Set `done`, and zero the rest. */
struct http_dial {
    /* Once for each start, outside a turn. Without a pipe, `error` says why. */
    void (*done)(struct http_dial *dial, struct pipe *pipe, const ta_error *error);

    struct fetcher *fetcher;
    enum transport transport;
    struct phrase key;
};

void tai_http_dial_start(struct http_dial *dial, ta_ctx *cx, struct url *url,
                         struct channel_owner *client, uint32_t timeout_ms);
void tai_http_dial_cancel(struct http_dial *dial);

/* These take the fetcher, unless memory runs out and they give NULL. */
struct pipe *tai_poll_pipe(struct fetcher *fetcher, const struct secret *link);
struct pipe *tai_post_pipe(struct fetcher *fetcher);

/* The Content-Type line for the URL's encoding; and whether a response is a message. */
const char *tai_post_type(const struct url *url);
bool tai_post_is_answered(const struct fetcher *fetcher);

#endif
