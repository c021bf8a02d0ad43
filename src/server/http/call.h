/*
 * An HTTP call: one request that drives an endpoint of its own. The request's body is the
 * endpoint's input, and the endpoint's output is the response's body. post.c and route.c are the
 * two kinds.
 *
 * - Nothing runs until the request's body is whole.
 * - The response's head waits for the last answer, so that it can give the length and a login's
 *   cookie. Only a long or streamed body leaves before that.
 * - Short responses leave together at the end of the pass, so a client of many is woken once.
 * - The call is freed by a task, so it may outlast its HTTP connection.
 */
#ifndef SERVER_HTTP_CALL_H
#define SERVER_HTTP_CALL_H

#include "server/http/connection.h"

/* post.c or route.c sets this as the answers come. */
enum response_progress {
    RESPONSE_PENDING,     /* the output is all there is; if it stays empty, the status is 204 */
    RESPONSE_READY,       /* there is a response, even if the output stays empty */
    RESPONSE_STREAMING,   /* more output will follow, so what there is leaves now */
    RESPONSE_AWAITS_PULL, /* the same, but more follows only when `drained` asks for it */
    RESPONSE_BROKEN,      /* it failed in the middle; the body is left unfinished to show that */
};

struct http_call;

struct http_call_ops {
    /* The request's body is whole, in the endpoint's input. */
    void (*run)(struct http_call *call);

    /* Adds the fields that describe the response's body. */
    void (*add_fields)(const struct http_call *call, struct text *head);

    /* Runs from a task, when no output is waiting. It may be NULL. */
    void (*drained)(struct http_call *call);
};

struct http_call {
    struct endpoint endpoint;
    const struct http_call_ops *ops;
    struct http_connection *http; /* NULL once the response is finished or abandoned */
    struct timer drain_timer;

    enum response_progress progress;
    unsigned status;
    uint64_t length; /* of the body, perhaps UNKNOWN_LENGTH; 0 if it is that of the output */
    bool is_encoded; /* the body must not be compressed */
    bool is_endless; /* it may never end, so it is given up if the client hangs up */
};

struct http_call_setup {
    const struct http_call_ops *ops;
    const struct dialect *dialect;
    ta_format format;
    struct span metadata; /* already checked */
    size_t size;          /* of the struct that begins with the call */
};

/*
 * Serves the request. `call` is a zeroed block from ta_alloc, which this takes. If it is NULL or
 * memory runs out, the request is refused.
 */
void tai_http_call_begin(struct http_call *call, struct http_connection *http,
                         const struct http_call_setup *setup);

static inline struct http_call *http_call_of(const struct endpoint *endpoint)
{
    return container_of(endpoint, struct http_call, endpoint);
}

#endif
