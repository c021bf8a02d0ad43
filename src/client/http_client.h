/*
 * A fetcher: a client's HTTP connection to one URL, with one request at a time. It dials again when
 * the server has closed it.
 */
#ifndef CLIENT_HTTP_CLIENT_H
#define CLIENT_HTTP_CLIENT_H

#include "http/message.h"
#include "rpc/owner.h"
#include "transport/dial.h"
#include "transport/layer.h"

struct http_client {
    /* Once for each request, outside a turn and last of all, so it may close the fetcher. */
    void (*done)(struct http_client *fetcher, const ta_error *error);
    void *owner;

    /* They last until the next request. */
    struct http_reader response;
    struct buffer body;

    struct endpoint_owner *client; /* has the token and the session */
    struct url *url;
    struct layer io; /* has no pipe below it between connections */
    struct dial dial;
    struct task start;
    struct buffer request; /* until it has been sent */
    struct pipe_peer peer;
    bool is_busy;
};

/* NULL if memory runs out. */
struct http_client *tai_http_client_open(ta_ctx *cx, struct url *url, struct endpoint_owner *client,
                                         uint32_t timeout_ms);
void tai_http_client_close(struct http_client *self);

/* `fields` are whole lines. False if memory runs out. */
bool tai_http_client_request(struct http_client *self, const char *method, const char *fields,
                             const struct span *spans, size_t count, size_t size);

/* Gives up the request under way, and hangs up. `done` is not called for it. */
void tai_http_client_abandon(struct http_client *self);

/* Why the response is not the one hoped for; TA_EDENIED if asking again would not help. */
int tai_http_client_refusal(const struct http_client *self, struct error *error);

#endif
