/*
 * A remote: the proxy behind a reference from ta_connect. It outlives its connections.
 *
 * Calls wait in its queue in three cases:
 *
 * - There is no connection. They fail after timeout_ms.
 * - The connection is interrupted, and may still resume.
 * - The peer hung up while the program was away from its loop.
 *
 * A call that a connection has taken is never sent again, except as failover.h describes.
 */
#ifndef CLIENT_REMOTE_H
#define CLIENT_REMOTE_H

#include "client/call_queue.h"
#include "client/retry_log.h"
#include "transport/connection.h"

struct remote {
    struct proxy proxy;
    ta_ctx *cx;
    ta_handle handle;              /* 0 once the reference is stale */
    struct connection *connection; /* NULL between connections */
    struct buffer draining;        /* pointers to earlier connections; see failover.h */
    struct coding coding;          /* of the queued calls, and of every connection */
    struct call_queue queue;
    struct retry_log *retry_log; /* NULL until it calls a service or a durable kind */

    /* The time for which calls wait for a connection. */
    struct timer timeout;
    uint64_t timeout_due;
    uint32_t timeout_ms;
    bool timeout_was_extended;

    bool link_has_hung_up; /* the loop has not yet read the end of the link's input */
    struct timer recheck;  /* runs the pump again while that is so */

    /* The client's callbacks. `emptied` runs from the pump, and may free the remote. */
    void (*disconnect)(struct remote *remote);
    void (*emptied)(struct remote *remote);

    const char *urls;         /* for error messages */
    struct error last_error;  /* why there is no connection */
    bool has_failed_for_good; /* there will never be one */
};

/* Gives a zeroed remote its reference. `urls` must outlive it. Returns false if memory runs out. */
bool tai_remote_open(struct remote *remote, ta_ctx *cx, const char *urls, uint32_t timeout_ms);

/* Makes the reference stale. Queued calls go on waiting. */
void tai_remote_close_reference(struct remote *remote);

/* Fails the queued calls, and frees what the remote owns. */
void tai_remote_close(struct remote *remote);

/* Call it when a connection opens, is interrupted or resumes; and with NULL when it has ended. */
void tai_remote_attach(struct remote *remote, struct connection *connection);

/* Fails the queued calls with the reason in `last_error`. */
void tai_remote_give_up(struct remote *remote);

#endif
