/*
 * The header that begins every message of a tunnel. docs/protocol.md specifies it.
 */
#ifndef CLUSTER_TUNNEL_HEADER_H
#define CLUSTER_TUNNEL_HEADER_H

#include "cluster/nats_protocol.h"

enum { TUNNEL_VERSION = 1, HEADER_BYTES = 26 };

enum { KIND_OPEN = 'O', KIND_ACCEPT = 'A', KIND_DATA = 'D', KIND_PROBE = 'P', KIND_RESET = 'R' };

enum {
    FLAG_ENDED = 1,   /* no more bytes will follow */
    FLAG_LEAVING = 2, /* the instance is about to drain */
    FLAG_STARVED = 4, /* this message has used up the sender's credit */
    FLAG_LOW = 8,     /* the sender has at most LEAST_WINDOW of credit left */
    FLAG_SAMPLE = 16, /* in an OPEN: only the ACCEPT is wanted, and no tunnel */
};

struct tunnel_header {
    uint8_t kind;
    uint8_t flags;
    uint64_t offset;   /* of the bytes that follow; an OPEN's version; an ACCEPT's instance */
    uint64_t received; /* how much of the other side's stream has arrived */
    uint64_t limit;    /* the offset up to which the other side may send */
};

/* Returns false if the message is too short to have one. */
bool tai_tunnel_header_read(const struct operation *message, struct tunnel_header *header);

/* Returns the position after the header. If `out` is NULL, it does nothing and returns NULL. */
uint8_t *tai_tunnel_header_write(uint8_t *out, struct tunnel_header header);

#endif
