/*
 * A dialect turns bytes into frames and back. What a frame means is dispatch's business.
 */
#ifndef RPC_DIALECT_H
#define RPC_DIALECT_H

#include "actor/future/promise.h"
#include "base/credit.h"
#include "codec/msgpack/format.h"

struct channel;

/* An actor of the peer's. */
struct target {
    uint32_t number;      /* 0 for the published one */
    struct credit credit; /* in the native dialect */
};

typedef int write_call_fn(struct channel *channel, struct target *target,
                          const struct outgoing_call *request, uint32_t id);
typedef int write_reply_fn(struct channel *channel, uint64_t token, const ta_type *type,
                           const void *value);

/* The writers add one whole frame to the output, or nothing; a failure sets ta_last_error. */
struct dialect {
    /* Handles the whole frames at the front of `bytes`, and returns how many bytes it used. */
    size_t (*read)(struct channel *channel, const uint8_t *bytes, size_t size);

    /* The input has ended after these bytes, which are not a whole frame. */
    void (*read_remains)(struct channel *channel, const uint8_t *bytes, size_t size);

    /* outgoing_call and owed_reply, perhaps compiled together with the dialect's writers. */
    int (*call)(struct channel *channel, struct target *target,
                const struct outgoing_call *request);
    caller_reply_fn *reply;

    write_call_fn *write_call; /* `id` is used if the request has a future */
    write_reply_fn *write_reply;

    /* A refusal is of a call that did not run. A token of 0 refuses a tell, if there is a way to.
     */
    int (*write_error)(struct channel *channel, uint64_t token, const ta_error *error,
                       bool is_refusal);
};

extern const struct dialect tai_plain_dialect;
extern const struct dialect tai_jsonrpc_dialect;
extern const struct dialect tai_native_dialect;

/* Names are cut to this, so that every error fits the smallest message limit. */
enum { MAX_NAME_BYTES = 255, ERROR_OVERHEAD = MAX_NAME_BYTES + 64 };

/* A call's id as a token, which is never 0. */
static inline uint64_t token_of_id(int64_t id)
{
    return (uint64_t)id << 1 | 1;
}

static inline int64_t id_of_token(uint64_t token)
{
    return (int64_t)token >> 1;
}

#endif
