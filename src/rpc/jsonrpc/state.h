/*
 * The state of the JSON-RPC dialect, for its own files.
 *
 * A small integer id is its own token. Any other id, and every id of a batch, gets a ticket, whose
 * address is the token; the ticket goes when its answer has been written, or with the endpoint.
 */
#ifndef RPC_JSONRPC_STATE_H
#define RPC_JSONRPC_STATE_H

#include "codec/json/scan.h"
#include "rpc/endpoint.h"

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
};

static inline struct jsonrpc *jsonrpc_of(const struct endpoint *endpoint)
{
    return endpoint->dialect_state;
}

/* For the dialect's table. */

write_call_fn tai_jsonrpc_write_call;
write_reply_fn tai_jsonrpc_write_reply;
int tai_jsonrpc_write_error(struct endpoint *endpoint, uint64_t token, const ta_error *error,
                            bool is_refusal);

size_t tai_jsonrpc_read(struct endpoint *endpoint, const uint8_t *bytes, size_t size);
void tai_jsonrpc_read_remains(struct endpoint *endpoint, const uint8_t *bytes, size_t size);

/* Frees the tickets and the batches. */
void tai_jsonrpc_free(struct endpoint *endpoint, struct jsonrpc *state);

/* The token for an id, which is JSON text, in the batch being read if any. 0 if memory runs out. */
uint64_t tai_jsonrpc_take_ticket(struct endpoint *endpoint, struct span id);

/* For a token that will get no answer. It need not be a ticket's. */
void tai_jsonrpc_return_ticket(struct endpoint *endpoint, uint64_t token);

/* Makes a batch the one being read. False if memory runs out. */
bool tai_jsonrpc_begin_batch(struct endpoint *endpoint, size_t size, size_t count);
void tai_jsonrpc_end_batch(struct endpoint *endpoint);

/* Answers what is no call, with one of the numbers above. */
COLD void tai_jsonrpc_refuse(struct endpoint *endpoint, struct span id, int number,
                             const ta_error *error);

/* Reads the `error` of a response, which may be any server's. The result is in the loop's arena. */
ta_error tai_jsonrpc_read_error(ta_ctx *cx, ta_value error);

#endif
