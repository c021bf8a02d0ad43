/*
 * The NATS client protocol, as a server speaks it: bytes in, operations out. Nothing here copies.
 */
#ifndef CLUSTER_PROTOCOL_H
#define CLUSTER_PROTOCOL_H

#include "http/fields.h"

/* An INFO lists every server of its cluster. */
#define MAX_LINE_BYTES (64 * KIB)

/* Two of these fit a server's max_control_line. */
enum { MAX_SUBJECT_BYTES = 512 };

enum operation_kind {
    OPERATION_MESSAGE,
    OPERATION_OVERSIZED, /* a message, of which `skipped` bytes are still to be passed over */
    OPERATION_INFO,
    OPERATION_ERROR,
    OPERATION_PING,
    OPERATION_PONG,
    OPERATION_OK,
};

enum { STATUS_NO_RESPONDERS = 503 };

struct operation {
    enum operation_kind kind;
    struct span body; /* a message's payload, an INFO's JSON, or an error's text */
    struct span subject;
    struct span reply; /* empty unless it is safe to publish to */
    uint64_t subscription;
    unsigned status; /* in a message's headers; or 0 */
    uint64_t skipped;
};

/* Gives how many bytes the first operation takes; 0 if it is not whole yet; or an error. */
ptrdiff_t tai_nats_parse(struct span input, size_t max_payload, struct operation *operation,
                         struct error *error);

/* The subject that a permission error is about; empty if the error is of another kind. */
struct span tai_nats_forbidden_subject(struct span text);

/* A server's text as it may be logged: escaped, cut short, and without the secrets of inboxes. */
void tai_nats_scrub(char *out, size_t capacity, struct span text);

#endif
