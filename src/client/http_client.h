/*
 * An HTTP client: a connection to one URL, with one request at a time.
 *
 * It dials for the first request, and again if the server has closed the connection. It never
 * repeats a request.
 */
#ifndef CLIENT_HTTP_CLIENT_H
#define CLIENT_HTTP_CLIENT_H

#include "http/message.h"
#include "rpc/owner.h"
#include "transport/dial.h"
#include "transport/layer.h"

struct http_client {
    /* Called once for each request, outside a turn. It may close the HTTP client. */
    void (*done)(struct http_client *http, const ta_error *error);
    void *owner;

    /* These are valid until the next request. */
    struct http_reader response;
    struct buffer body;

    struct endpoint_owner *endpoint_owner; /* holds the token and the session to send */
    struct url *url;
    struct layer io; /* has no pipe below it between connections */
    struct dial dial;
    struct task start;
    struct buffer request; /* until it has been sent */
    struct pipe_peer peer;
    bool is_busy;
};

/* Returns NULL if memory runs out. Set `done` and `owner` before the first request. */
struct http_client *tai_http_client_open(ta_ctx *cx, struct url *url,
                                         struct endpoint_owner *endpoint_owner,
                                         uint32_t timeout_ms);
void tai_http_client_close(struct http_client *self);

/* Starts a request. `fields` holds complete header lines. Returns false if memory runs out. */
bool tai_http_client_request(struct http_client *self, const char *method, const char *fields,
                             const struct span *spans, size_t count, size_t size);

/* Cancels the request under way, and closes the connection. `done` is not called. */
void tai_http_client_abandon(struct http_client *self);

/* Turns an unwanted response into an error: TA_EDENIED if a retry would not help, or TA_ELOST. */
int tai_http_client_refusal(const struct http_client *self, struct error *error);

#endif
