/*
 * A tunnel: a byte pipe between two pigeonholes. docs/protocol.md gives its messages.
 *
 * - Each message says where in the stream it lies. A gap breaks the tunnel, and the channel
 * resumes.
 * - A message that is lost at the end shows when a probe follows it.
 * - The server's status 503 says that the peer has gone. A third party that subscribes by wildcard
 *   keeps that from coming; a canary finds this out, and then a short silence breaks the tunnel.
 * - Nothing is sent without credit: see window.h.
 */
#ifndef CLUSTER_TUNNEL_H
#define CLUSTER_TUNNEL_H

#include "cluster/broker.h"

enum { TUNNEL_VERSION = 1, HEADER_BYTES = 26 };

enum { KIND_OPEN = 'O', KIND_ACCEPT = 'A', KIND_DATA = 'D', KIND_PROBE = 'P', KIND_RESET = 'R' };

enum {
    FLAG_ENDED = 1,   /* no more bytes will follow */
    FLAG_LEAVING = 2, /* the instance is about to drain */
    FLAG_STARVED = 4, /* this has used up the credit */
    FLAG_LOW = 8,     /* no more than the least window of it is left */
    FLAG_SAMPLE = 16, /* in an OPEN: only the ACCEPT is wanted, and no tunnel */
};

struct header {
    uint8_t kind;
    uint8_t flags;
    uint64_t offset; /* of what follows; in an OPEN the version, and in an ACCEPT the instance */
    uint64_t received;
    uint64_t limit; /* to which the other side may send */
};

/* False if it has none. */
bool tai_header_read(const struct operation *message, struct header *header);

/* `out` may be NULL, and then so is the result: the place after the header. */
uint8_t *tai_header_write(uint8_t *out, struct header header);

struct tunnel;

/* Who has opened tunnels. Its functions run no turn, and any may be NULL. */
struct keeper {
    struct list tunnels;
    struct list unbegun; /* those that are half open, oldest first */
    size_t count;        /* of both */
    size_t half_open;

    /* One that was accepted has heard from its peer. This takes its pipe. */
    void (*begin)(struct keeper *keeper, struct pipe *pipe);
    void (*peer_leaves)(struct keeper *keeper);
    bool (*awaits)(struct keeper *keeper);

    bool resumes; /* so a tunnel ends with the connection, before more is written into it in vain */
    bool is_overheard; /* its last tunnel broke because of its canaries */
};

static inline void keeper_init(struct keeper *keeper)
{
    list_init(&keeper->tunnels);
    list_init(&keeper->unbegun);
}

/* Answers an OPEN. If too many are half open, the oldest makes room. */
void tai_tunnel_accept(struct broker *broker, struct keeper *keeper, struct span caller,
                       uint64_t instance);

/* Follows an ACCEPT. NULL if memory runs out. */
struct pipe *tai_tunnel_enter(struct broker *broker, struct keeper *keeper, struct span peer,
                              uint64_t instance);

/* Tells the peers of all its tunnels. */
void tai_tunnel_take_leave(struct keeper *keeper);

/* Its tunnels go on without it, but for those that have not begun. */
void tai_tunnel_release_all(struct keeper *keeper);

/* As a broker's `stray`. */
void tai_tunnel_turn_away(struct broker *broker, const struct operation *message);

#endif
