/*
 * Dialing an http:// URL. The result is a WebSocket pipe; or a long-polling pipe, if WebSocket is
 * refused; or an HTTP client for POSTs, if the URL asks for that.
 */
#ifndef CLIENT_HTTP_DIAL_H
#define CLIENT_HTTP_DIAL_H

#include "client/http_client.h"
#include "transport/connection.h"

/* Set the two callbacks, and zero the rest. */
struct http_dial {
    /* Called once for each start, outside a turn. Without a pipe, `error` says why. */
    void (*done)(struct http_dial *dial, struct pipe *pipe, const ta_error *error);

    /* Called instead of `done` when a dial for POSTs succeeds. It takes the HTTP client. */
    void (*done_for_post)(struct http_dial *dial, struct http_client *http);

    struct http_client *http;
    enum http_transport transport;
    struct phrase key; /* our Sec-WebSocket-Key */
};

void tai_http_dial_start(struct http_dial *dial, ta_ctx *cx, struct url *url,
                         struct endpoint_owner *endpoint_owner, uint32_t timeout_ms);
void tai_http_dial_cancel(struct http_dial *dial);

#endif
