/*
 * A client, for the files that make one: client.c, opening.c and passage.c.
 */
#ifndef CLIENT_CLIENT_H
#define CLIENT_CLIENT_H

#include "client/http_dial.h"
#include "client/remote.h"
#include "session/token.h"
#include "transport/plugin.h"

enum { FIRST_DELAY_MS = 20, CLIENT_TIMERS = 3 };

struct client {
    struct remote remote;
    struct endpoint_owner owner;
    struct dial dial;
    struct http_dial http_dial;
    struct service_dialer dialer;
    struct failover failover;
    const struct transport_plugin *plugin; /* if its one URL is of NATS */
    struct list in_net;
    ta_connect_options options;
    struct filter filter;
    struct connect_spec *reach;
    char *text;
    struct buffer urls;
    char token[MAX_TOKEN_BYTES + 1];
    size_t first_url; /* of this round */
    size_t tried;
    struct url *url;              /* the last that was tried */
    const struct url *linked_url; /* the last that gave a link */
    uint64_t refused_since;       /* when that began to refuse connections; or 0 */

    struct connection *greeter; /* until its handshake is answered */
    uint64_t progress;          /* of the remote's connection, when it was last cut */
    uint64_t progressed_at;
    uint64_t opened_at;
    uint32_t delay_ms;
    bool patient;  /* after disconnecting, it waits for the answers to its asks */
    bool moves_on; /* its server has gone, and another may take the calls that wait */
    struct task attempt;
    struct timer timer;   /* the delay, or the wait for a handshake */
    struct timer leaving; /* bounds the time after disconnecting */
};

static inline size_t client_url_count(const struct client *client)
{
    return buffer_count(&client->urls, struct url);
}

/* Takes one that opening.c has filled in, and begins to connect unless it has trouble already. */
void tai_client_start(struct client *client);
void tai_client_free_memory(struct client *client);

/* An attempt has given this pipe; or, if that is NULL, this error. */
void tai_client_begin_handshake(struct client *client, struct pipe *pipe, const ta_error *error);

/* passage.c: a client of a service. */
void tai_client_prepare_service(struct client *client);
void tai_client_dial_service(struct client *client);

/* Whether all that was sent through ta_connect has reached a peer. If not, it hurries them. */
bool tai_client_flush_all(ta_ctx *cx);
void tai_client_disconnect_all(ta_ctx *cx);

/* Their connections must have closed. */
void tai_client_free_all(ta_ctx *cx);

#endif
