/*
 * An HTTP connection on the server. It reads one request at a time, and gives each to a *service*.
 * A TLS connection without HTTP is one too, but only until its TLS handshake is done.
 *
 * - The state changes only in tai_http_connection_set_state.
 * - The next request is read only when the response has left, so pipelining needs no memory.
 * - Every wait for the peer is bounded.
 * - It is freed, or moved to another loop, only by a task.
 */
#ifndef SERVER_HTTP_CONNECTION_H
#define SERVER_HTTP_CONNECTION_H

#include "http/message.h"
#include "server/listener.h"
#include "transport/layer.h"

enum http_state {
    HTTP_READING_HEAD, /* or, on a new connection, waiting for its first byte */
    HTTP_READING_BODY,
    HTTP_RUNNING, /* the request is whole, and its service has not finished the response */
    HTTP_IDLE,    /* between requests */
    HTTP_MOVING,  /* to the loop on which its service must run */
    HTTP_CLOSING, /* a task will free it */
};

struct http_connection;

/* What serves a request that has a body, or a later answer. The last three may be NULL. */
struct http_service {
    bool (*take_body)(struct http_connection *http, struct span piece); /* false: out of memory */
    void (*run)(struct http_connection *http);                          /* the request is whole */
    void (*abandon)(struct http_connection *http);    /* the response will not be finished */
    void (*write_more)(struct http_connection *http); /* the peer has caught up */
    void (*hang_up)(struct http_connection *http);    /* the input has ended */
};

/* How the response is framed. response.c keeps it. */
struct http_response {
    bool has_begun;
    bool is_chunked;
    bool is_zipped;
    bool has_no_body;
    bool closes; /* the connection ends with it */
    struct gzip gzip;
};

/* Where the request comes from. access.c keeps it. */
struct http_origin {
    bool is_secure;  /* over TLS, to us or to a trusted proxy */
    bool is_foreign; /* from a page of a listed origin */
    bool takes_cookies;
};

/* One request and its response. All zeros is none. */
struct http_exchange {
    struct listener *listener;
    struct admission admission; /* its quota is that of a forwarded address */
    struct span path;
    struct span query;
    struct http_origin origin;
    struct http_response response;

    const struct http_service *service;
    void *context;      /* the service's */
    struct buffer body; /* for a service that only collects it */
};

struct http_connection {
    struct layer io;
    enum http_state state;
    struct http_reader request;
    struct http_exchange exchange;

    struct list in_net;
    struct listening_socket *socket;
    struct pipe_peer peer;
    struct account account;
    uint64_t heard_at;
    size_t body_progress; /* bytes since the timer was set */
    struct task leave;    /* moves it, or frees it */
    unsigned next_loop;   /* in HTTP_MOVING */
    bool awaits_reader;   /* the timer is for a slow reader, not for the state */
    bool input_ended;
    bool lingers;    /* closing waits for the peer to close first */
    bool has_polled; /* a draining connection of long polling may still need it */
};

static inline bool http_connection_is_leaving(const struct http_connection *http)
{
    return http->state >= HTTP_MOVING;
}

/* Takes the pipe, and its place in the quota. Returns NULL, with both given up, on failure. */
struct http_connection *tai_http_connection_open(ta_ctx *cx, struct listening_socket *socket,
                                                 struct pipe *pipe,
                                                 const struct admission *admission);

/* Nothing follows HTTP_CLOSING. Any other change restarts the timer at the next update. */
void tai_http_connection_set_state(struct http_connection *http, enum http_state state);

/* Call this after any change. It sets the timer, and what the pipe is watched for. */
void tai_http_connection_update(struct http_connection *http);

/* Reads the body for this service, or refuses the request. */
void tai_http_connection_serve(struct http_connection *http, const struct http_service *service,
                               size_t max_body);

/* Gives up a request that has not been read whole, and answers with this status. */
void tai_http_connection_reject(struct http_connection *http, unsigned status, const char *problem);

/* The response is whole. */
void tai_http_connection_finish(struct http_connection *http);

/* Its service runs again on that loop, which may be this one. */
void tai_http_connection_move(struct http_connection *http, unsigned loop);

static inline void http_connection_close(struct http_connection *http)
{
    tai_http_connection_set_state(http, HTTP_CLOSING);
}

/* Closes now. Use it only from a task. */
void tai_http_connection_destroy(struct http_connection *http);

#endif
