/*
 * A client: the state behind one ta_connect. It keeps its remote connected to the first of its URLs
 * that answers.
 *
 * - connect.c makes it, and client.c starts and ends it. reconnect.c makes the attempts, and
 *   events.c and service.c react to their outcomes.
 * - It has at most one attempt under way.
 * - After ta_disconnect it lives on until its queued calls have left, for at most drain_ms.
 */
#ifndef CLIENT_CLIENT_H
#define CLIENT_CLIENT_H

#include "client/failover.h"
#include "client/http_dial.h"
#include "session/token.h"
#include "transport/plugin.h"

enum { FIRST_DELAY_MS = 20, CLIENT_TIMERS = 3 };

struct client {
    struct remote remote;
    struct endpoint_owner owner;
    struct list in_loop;

    /* From the arguments of ta_connect. */
    ta_connect_options options;
    struct filter filter;
    struct connect_spec *spec;
    char *text; /* the URLs as errors show them */
    struct buffer urls;
    char token[MAX_TOKEN_BYTES + 1];

    /* Only for a service, whose nats:// URL is the only one. */
    const struct transport_plugin *plugin;
    struct service_dialer dialer;
    struct failover failover;

    /* The attempts. */
    struct task attempt;
    struct pipe *adopted; /* for fd:, until the only attempt */
    struct dial dial;
    struct http_dial http_dial;
    struct connection *handshaking; /* the connection whose handshake is unanswered, or NULL */
    struct timer timer;             /* the delay between rounds, or the wait for a handshake */
    uint32_t delay_ms;
    size_t first_url; /* the index at which this round began */
    size_t tried;     /* how many URLs this round has tried */
    struct url *url;  /* the last that was tried */

    /* The last connection. */
    const struct url *linked_url; /* the URL that gave its last link */
    uint64_t refused_since;       /* when that URL began to refuse connections, or 0 */
    uint64_t opened_at;
    uint64_t progress; /* its tai_resume_progress at the last interruption */
    uint64_t progressed_at;
    bool is_failing_over; /* it is being abandoned, but the queued calls wait for the next */

    /* After ta_disconnect. */
    bool awaits_answers; /* its connection also waits for the answers to our asks */
    struct timer drain_timer;
};

static inline size_t client_url_count(const struct client *client)
{
    return buffer_count(&client->urls, struct url);
}

/* Takes a new client, and begins to connect. If `remote.last_error` is set, every call fails. */
void tai_client_start(struct client *client);

/* Frees a client's memory alone. Its remote must be closed, or never have been opened. */
void tai_client_free_memory(struct client *client);

/* Whether every call through ta_connect has reached a peer. If not, it requests acks. */
bool tai_client_flush_all(ta_ctx *cx);

/* Makes every client's reference stale. Their connections drain without waiting for answers. */
void tai_client_disconnect_all(ta_ctx *cx);

/* Their connections must have closed. */
void tai_client_free_all(ta_ctx *cx);

#endif
