/*
 * What JSON-RPC keeps for requests until they are answered: their ids, and their batches.
 *
 * - A small integer id is its own token. Any other id, and every id in a batch, is saved on the
 *   heap, and its address is the token.
 * - A saved id is freed when its answer has been written, or with the endpoint.
 * - A batch is sent when all its requests have been read and answered.
 */
#ifndef RPC_JSONRPC_PENDING_H
#define RPC_JSONRPC_PENDING_H

#include "rpc/jsonrpc/state.h"

/* The answers to a batch are collected here, and are sent together. */
struct batch {
    struct list link;
    struct queue answers;
    size_t answer_count;
    size_t ref_count; /* its saved ids, and the reader until it has read the last request */

    /* The batch's text stays at the front of the input while it is being read. */
    size_t size;
    size_t offset; /* of the next request */
    size_t index;
    size_t count;
};

struct saved_id {
    struct list link;
    struct batch *batch;
    size_t id_size;
    uint8_t id[];
};

/* Returns NULL if the token is a small integer id. */
static inline struct saved_id *saved_id_of(uint64_t token)
{
    return token % 2 == 0 ? load_pointer(&token) : NULL;
}

/*
 * Saves an id's JSON text, as part of the batch being read if there is one. Returns its token, or 0
 * if memory runs out.
 */
uint64_t tai_jsonrpc_save_id(struct endpoint *endpoint, struct span id);

/* Frees the token's saved id, if it has one. That may complete a batch. */
void tai_jsonrpc_free_id(struct endpoint *endpoint, uint64_t token);

/* Starts reading a batch. Returns false if memory runs out. */
bool tai_jsonrpc_begin_batch(struct endpoint *endpoint, size_t size, size_t count);
void tai_jsonrpc_end_batch(struct endpoint *endpoint);

/* Frees all saved ids and batches. */
void tai_jsonrpc_free_pending(struct endpoint *endpoint, struct jsonrpc *state);

#endif
