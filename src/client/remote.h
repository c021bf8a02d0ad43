/*
 * A remote: what a reference from ta_connect names. It outlives its connections.
 *
 * - While there is no connection, calls wait here, as copies, up to target_credit_bytes.
 * - So they do while the connection is cut, for as long as it may resume.
 * - So they do if the peer hung up while the program was away from its loop.
 * - They leave in order, and a later call never overtakes them.
 * - A call that has been handed to a connection is never sent again, but as failover.h says.
 */
#ifndef CLIENT_REMOTE_H
#define CLIENT_REMOTE_H

#include "actor/core/proxy.h"
#include "client/failover.h"

struct remote {
    struct proxy proxy;
    ta_ctx *cx;
    ta_handle handle;              /* 0 once the reference is stale */
    struct connection *connection; /* NULL between connections */
    struct buffer leavers;         /* earlier connections; see failover.h */

    struct coding coding; /* of the calls that wait, and of its connections */
    struct record_queue waiting;
    struct list awaiting; /* tasks, for room */
    struct task pump;
    struct timer patience;
    struct timer recheck; /* of a link that has hung up */
    uint64_t patience_ends;
    uint32_t timeout_ms;
    bool extended;
    bool link_has_hung_up; /* and the loop has yet to see that */
    bool has_given_up;     /* until those that awaited it have learnt so */

    struct failover *failover; /* NULL unless it calls a service */
    void (*disconnect)(struct remote *remote);
    void (*emptied)(struct remote *remote); /* from a task, when no call waits any more */
    const char *urls;
    struct error trouble; /* why there is no connection */
    bool hopeless;        /* and there never will be one */
};

/* After a time away from the loop, a call waits for one pass: its instance may have left meanwhile.
 */
static inline bool remote_is_behind_on_news(const struct remote *remote)
{
    return remote->failover && loop_was_away(remote->cx);
}

/* Gives the remote a reference. False if memory runs out. The rest of it must be zero. */
bool tai_remote_open(struct remote *remote, ta_ctx *cx, const char *urls, uint32_t timeout_ms);

/* Makes the reference stale. Calls that are waiting go on waiting. */
void tai_remote_retire(struct remote *remote);
void tai_remote_close(struct remote *remote);

/* Takes an open connection, again when it is cut or resumed; or NULL when that has gone. */
void tai_remote_attach(struct remote *remote, struct connection *connection);

/* The connection has room again. */
void tai_remote_resume(struct remote *remote);

/* Whether a call waits that is still to be sent. Asks that have ended meanwhile are let go. */
bool tai_remote_has_waiting(struct remote *remote);

/* Fails the calls that wait, for the reason in `trouble`. */
void tai_remote_give_up(struct remote *remote);

#endif
