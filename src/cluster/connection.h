/*
 * A connection to NATS: to one server at a time, and to another when that is lost or says it will
 * go.
 *
 * - A round tries each server once: those of the URL, then those that the cluster has named, which
 *   may be out of reach behind NAT. The order is reversed while one of the latter was the last to
 * work.
 * - Time is counted in ticks, so that a program's absence from its loop blames no server.
 * - Credentials leave only under TLS if either side has asked for that, and a server that was only
 *   heard of must show a certificate for the name of the one that was given.
 * - What was published is lost with the connection.
 */
#ifndef CLUSTER_CONNECTION_H
#define CLUSTER_CONNECTION_H

#include "base/credit.h"
#include "base/secret.h"
#include "cluster/credentials.h"
#include "cluster/protocol.h"
#include "rpc/state.h"
#include "transport/dial.h"
#include "transport/layer.h"

enum connection_stage {
    STAGE_RESTING,
    STAGE_DIALING,
    STAGE_LISTENING, /* for the server's INFO */
    STAGE_GREETING,
    STAGE_OPEN,
};

enum connection_news {
    NEWS_OPENED,
    NEWS_LOST,
    NEWS_FAILED, /* a whole round has; `trouble` says why */
    NEWS_ROOM,
};

struct rotation {
    size_t next;
    size_t tried; /* in this round */
};

struct servers {
    struct url url;               /* with only the options that concern a server */
    char *source;                 /* that as a text, with its login */
    char *heard_of;               /* "host:port,host:port"; or NULL */
    struct rotation rotations[2]; /* over those of the URL, and over those heard of */
    bool is_heard_of;             /* the current one */
    bool prefers_heard_of;
    bool has_failed_round;     /* since a connection was last open */
    struct url current;        /* as tcp:// */
    char name[MAX_SERVER_URL]; /* that a certificate must have */

    struct credentials credentials;
    struct loading *loading;
    bool is_loaded;
};

struct nats_connection {
    ta_ctx *cx;
    ta_codec *json;

    /* These run no turn, and do not close it. The second gets messages, errors and PONGs. */
    void (*notice)(struct nats_connection *connection, enum connection_news news);
    void (*receive)(struct nats_connection *connection, const struct operation *operation);

    enum connection_stage stage;
    struct servers servers;
    struct dial dial;
    struct task attempt;
    struct timer delay;
    uint32_t delay_ms;
    struct error trouble;

    struct layer layer; /* from STAGE_LISTENING on */
    struct buffer in;
    uint64_t skipped;
    struct buffer out;
    struct task flush;
    size_t max_payload;
    bool is_lame_duck; /* the server says so once, perhaps before it names another */
    uint64_t pings;
    uint64_t pongs;
    unsigned silent_ticks;
    unsigned open_ticks;
};

/* Set the first four, and zero the rest. It takes `source`. False if memory runs out. */
bool tai_nats_connection_open(struct nats_connection *connection, char *source);
void tai_nats_connection_close(struct nats_connection *connection);
void tai_nats_connection_tick(struct nats_connection *connection);

/* Whether it takes bulk now. If not, NEWS_ROOM or NEWS_OPENED will come. */
static inline bool connection_has_room(const struct nats_connection *connection)
{
    return connection->stage == STAGE_OPEN && !connection->layer.is_broken &&
           pipe_buffer_size(&connection->layer.unwritten) == 0;
}

/* These do nothing unless it is open; and if memory runs out, it is lost. */

/* Gives room for the payload, to be filled in at once; or NULL, also if far too much is unwritten.
 */
uint8_t *tai_nats_connection_publish(struct nats_connection *connection, struct span subject,
                                     struct span reply, size_t size);

/* Call it after bulk, so that it leaves before more gathers. */
void tai_nats_connection_hurry(struct nats_connection *connection);

void tai_nats_connection_say(struct nats_connection *connection, const char *format, ...)
    PRINTF(2, 3);

/* Gives the number that `pongs` reaches once the server has dealt with all that was said before. */
uint64_t tai_nats_connection_ping(struct nats_connection *connection);

/* In rounds.c: choosing servers. */

bool tai_rounds_begin(struct nats_connection *connection, char *source);
void tai_rounds_end(struct nats_connection *connection);

/* The attempt has failed, or the open connection has ended. It has no pipe any more. */
void tai_rounds_go_on(struct nats_connection *connection, bool was_open, const ta_error *why);

/* The server demands TLS, which is not set up yet. */
void tai_rounds_add_tls(struct nats_connection *connection);

void tai_rounds_hear_of(struct nats_connection *connection, const char *const *servers,
                        size_t count);
size_t tai_rounds_count(const struct nats_connection *connection);

/* For the rounds: takes the pipe. */
void tai_nats_connection_take(struct nats_connection *connection, struct pipe *pipe);

/*
 * In greeting.c: an INFO, of which the first is answered. TA_LATER says that the server is about to
 * go, and there is another; TA_END, that it demands TLS.
 */
int tai_greeting_hear(struct nats_connection *connection, struct span json, struct error *error);

#endif
