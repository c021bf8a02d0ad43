/*
 * A connection to NATS. It uses one server at a time, and moves to another when that one is lost or
 * announces its shutdown.
 *
 * - nats_connection.c moves the bytes, nats_handshake.c logs in, and nats_reconnect.c makes the
 *   attempts.
 * - Time is counted in ticks, so a server is not blamed while the program is away from its loop.
 * - Messages that were published but not yet delivered are lost with the connection.
 */
#ifndef CLUSTER_NATS_CONNECTION_H
#define CLUSTER_NATS_CONNECTION_H

#include "cluster/credentials.h"
#include "cluster/nats_protocol.h"
#include "cluster/server_list.h"
#include "plugin/loop.h"

enum nats_state {
    NATS_WAITING, /* for the next attempt */
    NATS_DIALING,
    NATS_AWAITING_INFO,
    NATS_LOGGING_IN, /* CONNECT has been sent, and a PONG will confirm it */
    NATS_OPEN,
};

enum nats_event {
    NATS_OPENED,
    NATS_LOST,
    NATS_FAILED, /* every server has failed in this round; `last_error` says why */
    NATS_HAS_ROOM,
};

struct nats_connection {
    const struct plugin_loop *loop;
    ta_codec *json;

    /*
     * These must not run a turn or close the connection. `receive` gets messages, errors and PONGs.
     */
    void (*notice)(struct nats_connection *connection, enum nats_event event);
    void (*receive)(struct nats_connection *connection, const struct operation *operation);

    enum nats_state state;
    struct error last_error;

    /* The attempts. */
    struct server_list servers;
    struct credentials credentials;
    struct credentials_job *loading; /* while the pool reads the credentials and certificates */
    bool is_loaded;
    bool has_failed_round; /* since the connection was last open */
    struct dial dial;
    struct task attempt;
    struct timer delay;
    uint32_t delay_ms;

    /* The present server. These are valid from NATS_AWAITING_INFO on. */
    struct layer layer;
    struct buffer in;
    uint64_t skipped; /* the bytes of an oversized message that are still to come */
    struct buffer out;
    struct task flush;
    size_t max_payload;
    bool is_lame_duck; /* the server will shut down; it may say so before it names another */
    uint64_t pings;
    uint64_t pongs;
    unsigned silent_ticks;
    unsigned open_ticks;
};

/*
 * Set the first four fields, and zero the rest. It takes `source`, the URL with its login, even on
 * failure. Returns false if memory runs out.
 */
bool tai_nats_connection_open(struct nats_connection *connection, char *source);
void tai_nats_connection_close(struct nats_connection *connection);

/* Call it once a tick. It pings a silent server, and in the end gives that up. */
void tai_nats_connection_tick(struct nats_connection *connection);

/* Whether bulk data may be published now. If not, NATS_HAS_ROOM or NATS_OPENED will follow. */
static inline bool nats_connection_has_room(const struct nats_connection *connection)
{
    return connection->state == NATS_OPEN && !connection->layer.is_broken &&
           pipe_buffer_size(&connection->layer.unwritten) == 0;
}

/* The rest do nothing unless the connection is open. If memory runs out, the connection is lost. */

/* Returns room for the payload, to be filled at once; or NULL, also if too much is unwritten. */
uint8_t *tai_nats_connection_publish(struct nats_connection *connection, struct span subject,
                                     struct span reply, size_t size);

/* Writes the output now if much has gathered. Call it after publishing bulk data. */
void tai_nats_connection_flush_if_large(struct nats_connection *connection);

/* Sends a control line, which must include its CRLF. */
void tai_nats_connection_send_line(struct nats_connection *connection, const char *format, ...)
    PRINTF(2, 3);

/* Returns the value that `pongs` reaches once the server has handled everything sent before. */
uint64_t tai_nats_connection_ping(struct nats_connection *connection);

#endif
