/*
 * Parses what a NATS server sends: bytes in, operations out. It does no I/O, and its results point
 * into the input.
 */
#ifndef CLUSTER_NATS_PROTOCOL_H
#define CLUSTER_NATS_PROTOCOL_H

#include "plugin/pipe.h"

/* The longest control line. It is large because an INFO lists every server of its cluster. */
#define MAX_LINE_BYTES (64 * KIB)

/* A PUB line with two such subjects fits a server's default max_control_line. */
enum { MAX_SUBJECT_BYTES = 512 };

enum operation_kind {
    OPERATION_MESSAGE,
    OPERATION_OVERSIZED, /* a message that is too large; its `skipped` bytes follow */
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
    unsigned status; /* from a message's headers, or 0 */
    uint64_t skipped;
};

/* Returns the size of the first operation, 0 if it is incomplete, or a negative error code. */
ptrdiff_t tai_nats_protocol_parse(struct span input, size_t max_payload,
                                  struct operation *operation, struct error *error);

/* Returns the subject that a permission error names. It is empty for any other error. */
struct span tai_nats_protocol_forbidden_subject(struct span text);

/* Prepares a server's text for the log: escapes and truncates it, and hides inbox secrets. */
void tai_nats_protocol_scrub(char *out, size_t capacity, struct span text);

#endif
