/*
 * JSON-RPC 2.0: a channel's state in it. docs/protocol.md says what we add to the specification.
 *
 * A small integer id is its own token. Any other id, and every id of a batch, gets a ticket, whose
 * address is the token; the ticket goes when its answer has been written, or with the channel.
 */
#ifndef RPC_JSONRPC_H
#define RPC_JSONRPC_H

#include "codec/json/scan.h"
#include "rpc/queue.h"

enum {
    JSONRPC_PARSE_ERROR = -32700,
    JSONRPC_INVALID_REQUEST = -32600,
    JSONRPC_NO_METHOD = -32601,
    JSONRPC_INVALID_PARAMS = -32602,
    JSONRPC_INTERNAL_ERROR = -32603,
    JSONRPC_APPLICATION_ERROR = -32000,
};

/* Its answers gather here, and leave together. */
struct batch {
    struct list link;
    struct queue answers;
    size_t answer_count;
    size_t users; /* its tickets, and the reader until all its requests have been read */

    /* Its text stays at the front of the input while it is being read. */
    size_t size;
    size_t offset; /* of the next request */
    size_t index;
    size_t count;
};

struct jsonrpc {
    struct json_scan scan;  /* of the message at the front */
    struct envelope *large; /* that message, or the batch's next, while a large one waits */
    struct batch *batch;    /* the one being read */
    struct list tickets;
    struct list batches;
    uint8_t scanned; /* what `scan` has found: an enum json_scanned */
    bool has_begun;

    /* An exchange may take a stream as bare items, one a line. Then only an error follows them. */
    bool takes_lines;
    bool has_lines;
    bool lines_failed;
    uint64_t lines; /* the token of that call */
};

struct channel;

void tai_jsonrpc_free(struct channel *channel);

/* As a caller's `item`, on a channel that has room. */
ptrdiff_t tai_jsonrpc_put_line(struct channel *channel, const ta_type *type, const void *value);
struct shared;
ptrdiff_t tai_jsonrpc_put_shared(struct channel *channel, struct shared *line);

/* Lines get their credit back from a task, so that a quick reader cannot keep the loop. */
void tai_jsonrpc_credit_lines(struct channel *channel);

/* Between the dialect's own files. */

size_t tai_jsonrpc_read(struct channel *channel, const uint8_t *bytes, size_t size);
void tai_jsonrpc_read_remains(struct channel *channel, const uint8_t *bytes, size_t size);

/* The token for an id, which is JSON text, in the batch being read if any. 0 if memory runs out. */
uint64_t tai_jsonrpc_take_ticket(struct channel *channel, struct span id);

/* For a token that will get no answer. It need not be a ticket's. */
void tai_jsonrpc_return_ticket(struct channel *channel, uint64_t token);

/* Makes a batch the one being read. False if memory runs out. */
bool tai_jsonrpc_begin_batch(struct channel *channel, size_t size, size_t count);
void tai_jsonrpc_end_batch(struct channel *channel);

/* Answers what is no call, with one of the numbers above. */
COLD void tai_jsonrpc_refuse(struct channel *channel, struct span id, int number,
                             const ta_error *error);

#endif
