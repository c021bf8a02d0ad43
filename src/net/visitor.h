/*
 * A visitor: an accepted connection that is not, or not yet, a channel's link. Over HTTP it reads
 * one request at a time, and gives each to a service.
 *
 * - The next request is read only when the response has left, so pipelining needs no memory.
 * - Whatever it waits for from its peer, it waits for a bounded time.
 * - It is freed, or moved to another loop, only by a task.
 */
#ifndef NET_VISITOR_H
#define NET_VISITOR_H

#include "http/message.h"
#include "net/layer.h"
#include "net/listener.h"

struct visitor;

/* What serves a request that has a body or a later answer. The last three may be NULL. */
struct service {
    bool (*take_body)(struct visitor *visitor, struct span piece); /* false: out of memory */
    void (*run)(struct visitor *visitor);                          /* the request is whole */
    void (*abandon)(struct visitor *visitor); /* the response will not be finished */
    void (*write_more)(struct visitor *visitor);
    void (*hang_up)(struct visitor *visitor); /* the input has ended */
};

/* A route's body, as its handler has given it so far. */
struct pieces {
    uint64_t length; /* 0 if it is not known */
    uint64_t offset;
    uint64_t more;
    bool is_due; /* the next has yet to be asked for, and counts as an answer that is owed */
    bool has_failed;
};

/* One request's state. All zeros is none. */
struct visit {
    struct listener *listener;
    const struct service *service;
    struct admission admission; /* its quota is that of a forwarded address */
    struct span path;
    struct span query;
    bool is_secure;
    bool is_foreign; /* from a page of a listed origin */
    bool takes_cookies;
    bool is_running;
    size_t progress; /* of the body, since the timer was set */

    /* The response. */
    bool has_begun;
    bool is_chunked;
    bool is_zipped;
    bool has_no_body;
    bool closes;
    struct gzip gzip;

    /* The services'. */
    struct link link;
    struct buffer bytes;
    unsigned status; /* that a route has given; `bytes` are then its fields */
    bool is_encoded; /* by the route */
    struct pieces pieces;
    struct poll *poll;
};

enum waiting { FOR_NOTHING, FOR_REQUEST, FOR_HEAD, FOR_BODY, FOR_READER };

struct visitor {
    struct layer io;
    struct list in_net;
    struct gate *gate;
    struct pipe_peer peer;
    struct http_reader request;
    struct visit visit;
    struct account account;
    uint64_t heard_at;
    enum waiting waiting;
    struct task leave;
    unsigned next_loop; /* plus one, if it leaves for another */
    bool is_leaving;
    bool lingers;
    bool has_ended; /* its input */
    bool has_polled;
};

/* It takes the pipe, and its place in the quota. */
void tai_visitor_open(ta_ctx *cx, struct gate *gate, struct pipe *pipe,
                      const struct admission *admission);
void tai_visitor_close(struct visitor *visitor);

/* Closes now. Only from a task. */
void tai_visitor_destroy(struct visitor *visitor);

/* Its service runs again on that loop, which may be this one. */
void tai_visitor_move(struct visitor *visitor, unsigned loop);

/* Reads the body for this service, or refuses it. */
void tai_visitor_serve(struct visitor *visitor, const struct service *service, size_t max_body);

/* The response is whole. */
void tai_visitor_finish(struct visitor *visitor);

/* After output that is not the last. */
void tai_visitor_settle(struct visitor *visitor);

/* Those of a gate that has closed go, but for the ones that a draining channel may need. */
void tai_visitor_dismiss_all(ta_ctx *cx, const struct gate *gate);
void tai_visitor_close_all(ta_ctx *cx);

/* In request.c: decides what a head asks for, and whether it may. */
void tai_request_begin(struct visitor *visitor);

/* In guard.c. These give false once they have refused the request. */
bool tai_guard_check_origin(struct visitor *visitor);
bool tai_guard_check_credentials(struct visitor *visitor, bool may_wait_for_token);

/* Whether the request comes from a loopback peer, and shows no sign of a proxy. */
bool tai_guard_is_local(const struct visitor *visitor);

void tai_guard_add_cors(const struct visitor *visitor, struct text *head);

/* Hands out a session's id; or, for NULL, takes it back. */
void tai_guard_add_session(const struct visitor *visitor, struct text *head,
                           const struct secret *id);

/*
 * In response.c. A head is put together in the loop's scratch, so nothing else may come between
 * opening it and the first write. It has room for PIECE_BYTES of fields.
 */
#define UNKNOWN_LENGTH SIZE_MAX
struct text tai_response_open(struct visitor *visitor, unsigned status);
void tai_response_frame(struct visitor *visitor, struct text *head, size_t length, bool may_zip);

/* `head` is NULL after the first time. */
void tai_response_write(struct visitor *visitor, const struct text *head, const struct span *spans,
                        size_t count, size_t size, bool is_last);

/* A whole one, with a line of text or, for NULL, without a body. */
void tai_response_end(struct visitor *visitor, struct text *head, const char *line);
COLD void tai_response_refuse(struct visitor *visitor, unsigned status, const char *format, ...)
    PRINTF(3, 4);

/* The services. */
void tai_exchange_begin(struct visitor *visitor, ta_format format);
void tai_poll_begin(struct visitor *visitor);
void tai_script_serve(struct visitor *visitor);

/* In route.c: makes an exchange's channel take its request as one call to ta_http.serve. */
void tai_route_adopt(struct channel *channel);
void tai_route_ask_again(struct channel *channel);

#endif
