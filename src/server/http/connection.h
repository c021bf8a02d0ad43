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

/* Serves a request that has a body, or whose response comes later. The last three may be NULL. */
struct http_service {
    bool (*take_body)(struct http_connection *http, struct span piece); /* false: out of memory */
    void (*run)(struct http_connection *http);                          /* the request is whole */
    void (*abandon)(struct http_connection *http);    /* the response will not be finished */
    void (*write_more)(struct http_connection *http); /* the peer has caught up */
    void (*hang_up)(struct http_connection *http);    /* the input has ended */
};

/* How the response is framed. response.c writes it. */
struct http_response {
    bool has_begun;
    bool is_chunked;
    bool is_zipped;
    bool has_no_body;
    bool closes; /* the connection ends with it */
    struct gzip gzip;
};

/* Where the request comes from. access.c writes it. */
struct http_origin {
    bool is_secure;  /* over TLS, to us or to a trusted proxy */
    bool is_foreign; /* from a page of a listed origin */
    bool takes_cookies;
};

/* One request and its response. It is all zeros between requests. */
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

    struct list in_loop;
    struct listening_socket *socket;
    struct pipe_peer peer;
    struct account account;

    /* Timeouts. The timer is that of `io`. */
    timer_fn *on_timeout;
    uint64_t heard_at;    /* the tick of the pipe's last event */
    size_t body_progress; /* bytes read since the timer was set */
    bool awaits_reader;   /* the timer is for a slow reader, not for the state */

    /* Closing and moving. */
    struct task close_or_move;
    unsigned next_loop; /* in HTTP_MOVING */
    bool input_ended;
    bool lingers;    /* closing waits for the peer to close first */
    bool has_polled; /* so it outlasts its listening socket, for a long poll that is draining */
};

static inline bool http_connection_is_leaving(const struct http_connection *http)
{
    return http->state >= HTTP_MOVING;
}

/*
 * Takes the pipe, and its place in the quota. On failure it releases both, and returns NULL.
 * `on_timeout` runs when the peer has been waited for too long.
 */
struct http_connection *tai_http_connection_open(ta_ctx *cx, struct listening_socket *socket,
                                                 struct pipe *pipe,
                                                 const struct admission *admission,
                                                 timer_fn *on_timeout);

/* Nothing follows HTTP_CLOSING. Any other change restarts the timer at the next update. */
void tai_http_connection_set_state(struct http_connection *http, enum http_state state);

/* Call this after any change. It sets the timer, and what the pipe is watched for. */
void tai_http_connection_update(struct http_connection *http);

/* Ends the exchange, after the last byte of the response has been sent to `io`. */
void tai_http_connection_finish(struct http_connection *http);

/* Moves the connection to a loop, which may be this one. Its service's `run` runs again there. */
void tai_http_connection_move(struct http_connection *http, unsigned loop);

static inline void http_connection_close(struct http_connection *http)
{
    tai_http_connection_set_state(http, HTTP_CLOSING);
}

/* Closes now. Use it only from a task. */
void tai_http_connection_destroy(struct http_connection *http);

#endif
