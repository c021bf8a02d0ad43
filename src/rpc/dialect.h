/*
 * The dialect table: everything that differs between wire protocols.
 *
 * A dialect parses an endpoint's input into calls and answers, and writes the endpoint's own into
 * its output. What a call means is decided by dispatch.h, the same way for all dialects.
 *
 * - A dialect does no I/O. Its state is private to it.
 * - A writer adds one whole message to the output, or nothing. A failure sets ta_last_error.
 * - The handshake may change the dialect while the old one is reading. The old state stays valid
 *   until that read returns, but `dialect_state` already points to the new one.
 */
#ifndef RPC_DIALECT_H
#define RPC_DIALECT_H

#include "actor/future/promise.h"
#include "base/credit.h"

struct endpoint;
struct export;
struct shared;

/* One of the peer's actors. */
struct target {
    uint32_t number;      /* 0 for the published actor */
    struct credit credit; /* zero in a dialect without credit */
};

/* Stream items that are already encoded, and shared with other endpoints. */
struct shared_items {
    struct shared *const *bodies;
    size_t count;
    bool has_marks; /* they use the endpoint's shapes */
};

typedef int write_call_fn(struct endpoint *endpoint, struct target *target,
                          const struct outgoing_call *call, uint32_t id);
typedef int write_reply_fn(struct endpoint *endpoint, uint64_t token, const ta_type *type,
                           const void *value);

/* A function that is marked "optional" may be NULL. */
struct dialect {
    bool has_acks;         /* the peer acknowledges output, which is kept until then */
    bool has_credit;       /* calls and stream items need credit from the peer */
    bool delivers_items;   /* a stream that we ask for comes item by item, not as one list */
    bool lists_references; /* a message lists its references, so either side can pass its own */
    const char *item_root; /* where paths begin in an item; NULL if as in a result */

    /* The state, which starts as zeros. Both are optional. `open` fails only for lack of memory. */
    size_t state_size;
    bool (*open)(struct endpoint *endpoint, void *state);
    void (*close)(struct endpoint *endpoint, void *state);

    /* Reading. */

    /* Handles the whole messages at the front of `bytes`. Returns how many bytes it used. */
    size_t (*read)(struct endpoint *endpoint, const uint8_t *bytes, size_t size);

    /* No more input follows these bytes, which are not a whole message. There may be none. */
    void (*read_remains)(struct endpoint *endpoint, const uint8_t *bytes, size_t size);

    /* Tries again the calls that had to wait in this lane. */
    void (*resume)(struct endpoint *endpoint, struct export *lane);

    void (*after_read)(struct endpoint *endpoint);  /* optional */
    void (*input_ended)(struct endpoint *endpoint); /* optional */

    /* Our calls. A dialect that only serves needs none of these. */

    bool (*has_room)(const struct endpoint *endpoint, const struct target *target);

    /* Checks for room, and runs outgoing_call with `write_call`. */
    int (*call)(struct endpoint *endpoint, struct target *target, const struct outgoing_call *call);
    write_call_fn *write_call; /* uses `id` only if the call has a future */

    /* Gives credit to the stream of this ask; or, for 0, cancels the ask. Optional. */
    void (*signal)(struct endpoint *endpoint, uint32_t id, size_t credit);

    /* Releases a reference that the peer has sent `count` times. */
    void (*release)(struct endpoint *endpoint, struct target *target, uint32_t count);

    /* Our answers. */

    caller_reply_fn *reply; /* runs replies_send with `write_reply` */
    write_reply_fn *write_reply;

    /* A refusal is for a call that did not run. The token 0 refuses a tell, if that is possible. */
    int (*write_error)(struct endpoint *endpoint, uint64_t token, const ta_error *error,
                       bool is_refusal);

    /*
     * Stream items. Without these writers, a stream is answered as one list. They return the
     * credit that the items cost, or an error. After an error, some shared items may be written.
     */
    ptrdiff_t (*write_item)(struct endpoint *endpoint, uint64_t token, const ta_type *type,
                            const void *value);
    ptrdiff_t (*write_shared_items)(struct endpoint *endpoint, uint64_t token,
                                    struct shared_items items);

    /* The call of this token will be answered by items, though it did not ask. Optional. */
    void (*begin_items)(struct endpoint *endpoint, uint64_t token);

    /* Control messages. All are optional. */

    void (*before_flush)(struct endpoint *endpoint); /* may add to output that is about to leave */
    void (*request_ack)(struct endpoint *endpoint);  /* for our tells, without the usual delay */
    void (*send_session)(struct endpoint *endpoint, bool is_logged_in, struct span id);

    /* Reports that `count` of the peer's tells were accepted, but will never run. */
    void (*refuse_tells)(struct endpoint *endpoint, uint32_t count, const ta_error *why);

    /* Tells the client to send new calls elsewhere, and to wait for the outcome of its tells. */
    void (*announce_leaving)(struct endpoint *endpoint);

    /* Writes the last message. `error` may be NULL. */
    void (*say_goodbye)(struct endpoint *endpoint, const ta_error *error);

    /*
     * The size of the message at the front of this output. A transport that has messages of its
     * own then carries each in one. If this is NULL, the dialect uses such a transport as bytes.
     */
    size_t (*message_size)(struct span output);
};

/* Names are truncated to this, so that every error fits the smallest message limit. */
enum { MAX_NAME_BYTES = 255, ERROR_OVERHEAD = MAX_NAME_BYTES + 64 };

/*
 * A call's token names an incoming ask until it is answered. It has nothing to do with a listener's
 * token. It is odd, or the address of an allocation: the small even numbers have other meanings.
 */
static inline uint64_t token_of_id(int64_t id)
{
    return (uint64_t)id << 1 | 1;
}

static inline int64_t id_of_token(uint64_t token)
{
    return (int64_t)token >> 1;
}

#endif
