#include "rpc/jsonrpc/jsonrpc.h"

#include "rpc/input.h"
#include "rpc/jsonrpc/pending.h"
#include "rpc/jsonrpc/read.h"
#include "rpc/plain.h"
#include "rpc/replies.h"

#include <tellask/heap.h>

static bool open(struct endpoint *endpoint, void *state)
{
    (void)endpoint;
    struct jsonrpc *self = state;
    list_init(&self->saved_ids);
    list_init(&self->batches);
    return true;
}

static void close(struct endpoint *endpoint, void *state)
{
    struct jsonrpc *self = state;
    tai_jsonrpc_free_pending(endpoint, self);
    ta_free(self->large);
}

/* Each message that we write is one line. */
static size_t message_size(struct span output)
{
    return (size_t)((const char *)memchr(output.bytes, '\n', output.size) -
                    (const char *)output.bytes) +
           1;
}

const struct dialect tai_jsonrpc_dialect = {
    .state_size = sizeof(struct jsonrpc),
    .open = open,
    .close = close,

    .read = tai_jsonrpc_read,
    .read_remains = tai_jsonrpc_read_remains,
    .resume = tai_endpoint_resume_input,

    .has_room = tai_plain_has_room,
    .call = tai_plain_call,
    .write_call = tai_jsonrpc_write_call,
    .release = tai_plain_release,

    .reply = tai_replies_send,
    .write_reply = tai_jsonrpc_write_reply,
    .write_error = tai_jsonrpc_write_error,

    .message_size = message_size,
};
