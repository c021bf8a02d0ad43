/*
 * What a remote needs whose next connection may lead to another instance of a service.
 *
 * - It keeps a copy of each idempotent ask that is in flight, up to channel_credit_bytes, and sends
 *   that again if its connection is lost: three times at most, since the call may be what kills.
 * - A connection whose server is leaving finishes its calls beside the next one. That holds for any
 *   remote, since a gateway may lead to a service.
 */
#ifndef CLIENT_FAILOVER_H
#define CLIENT_FAILOVER_H

#include "transport/connection.h"

/* These `proxy_bits` of a future count how often its call has been sent again. */
enum { PROXY_RETRIES = 3 };

struct remote;

struct failover {
    struct record_queue sent; /* of waiting calls; some have been answered */
    size_t sift_at;           /* its size at which those are cleared out */
    ta_handle last;           /* the future of the newest */

    /* A remote that is posted at one instance hands its calls to `heir`; or, if that is 0, fails
     * them. */
    bool is_pinned;
    ta_handle heir;

    bool lets_news_in; /* the calls that wait go after the tasks that the next pass brings */
};

/* After a call has been sent. */
void tai_failover_note(struct remote *remote, const struct outgoing_call *request);

/* Before a connection fails its asks: takes out those that can be sent again. */
void tai_failover_rescue(struct remote *remote, struct connection *connection);

/* Gives the calls that wait to the heir. */
void tai_failover_hand_over(struct remote *remote);

/* Makes the remote's connection a leaver. False if memory runs out. */
bool tai_failover_leave(struct remote *remote);

/* The index-th leaver; or NULL. */
struct connection *tai_failover_leaver(const struct remote *remote, size_t index);

/* True if it was a leaver. */
bool tai_failover_forget(struct remote *remote, const struct connection *connection);

void tai_failover_free(struct remote *remote);

#endif
