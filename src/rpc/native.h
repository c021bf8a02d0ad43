/*
 * The native dialect: its frames, and a channel's state in it. docs/protocol.md specifies both.
 */
#ifndef RPC_NATIVE_H
#define RPC_NATIVE_H

#include "codec/msgpack/shapes.h"
#include "loop/timers.h"
#include "rpc/dialect.h"

enum frame_kind {
    FRAME_CALL = 1,
    FRAME_REPLY,
    FRAME_ERROR,
    FRAME_REFUSAL,
    FRAME_METHOD,
    FRAME_SHAPE,
    FRAME_CREDIT,
    FRAME_ACK,
    FRAME_CLOSE,
    FRAME_ITEM,
    FRAME_MORE,
    FRAME_CANCEL,
    FRAME_RELEASE,
    FRAME_SESSION,
    FRAME_LEAVING,
};

enum {
    FRAME_HAS_ID = 1,
    FRAME_HAS_DEADLINE = 2,
    FRAME_HAS_HANDLES = 4,
    FRAME_HAS_MARKS = 8,
    FRAME_WANTS_ACK = 16,
    FRAME_WANTS_ITEMS = 32,
    FRAME_HAS_METADATA = 64,
    FRAME_IS_RELAYED = 128,
    FRAME_KNOWN_FLAGS = 255,

    FRAME_HEADER_BYTES = 12, /* size: 32 bits, kind: 8, flags: 8, number: 16, subject: 32 */
    CALL_CHARGE = 4,
    MAX_METHODS = 4096,
};

/* The subject of credit for the channel as a whole. */
#define WHOLE_CHANNEL UINT32_MAX

/* A method that the peer has numbered. */
struct known_method {
    const ta_method *method; /* once a call has found it to be ordinary */
    const void *found_in;    /* that target's interface or behavior */
    char *name;              /* NULL if the number is undefined */
    size_t name_size;
};

struct native {
    /* What we may send. */
    struct target published;
    uint32_t window;      /* the first credit for each target and each stream */
    uint16_t last_number; /* of `last_method` */
    uint8_t marks;        /* FRAME_HAS_MARKS, if our bodies have shapes; or 0 */
    struct credit channel_credit;
    uint32_t max_asks;
    uint32_t max_metadata_bytes; /* 0 if the peer takes none */
    struct table method_numbers;
    const ta_method *last_method; /* that was called, to spare the table */
    char *loose_name;             /* what number 0, which serves calls by name, means at present */
    struct sent_shapes sent_shapes;
    uint64_t lost_tells;  /* as the peer has reported */
    ta_handle downstream; /* at a relay: the caller whose upstream this is */

    /* What the peer has sent. */
    struct credit allowance;
    struct buffer known_methods;
    struct known_shapes known_shapes;
    bool is_leaving; /* the server has said that it will close */
    bool has_tells;  /* and that it may yet drop tells of ours */
    bool peer_parted;

    /* Acknowledgement. On the wire, bytes are counted from the start of the dialect. */
    uint64_t base;      /* the offset in our output where it starts */
    uint64_t confirmed; /* the offset that the peer has acknowledged */
    uint64_t prompted;  /* the offset that we have asked it to acknowledge at once */
    uint64_t received;
    uint64_t reported; /* how much of that we have acknowledged */
    uint32_t ack_bytes;
    bool owes_ack; /* acknowledgements alone call for none */
    bool ack_is_urgent;
    struct timer ack_timer;
};

/* Pays for a call that we send. */
static inline void native_charge(struct native *native, struct target *target, size_t size)
{
    size_t cost = (uint32_t)(size + CALL_CHARGE);
    credit_spend(&target->credit, cost);
    credit_spend(&native->channel_credit, cost);
}

static inline struct known_method *native_known_method(struct native *native, size_t number)
{
    if (unlikely(number >= buffer_count(&native->known_methods, struct known_method)))
        return NULL;
    return &buffer_items(&native->known_methods, struct known_method)[number];
}

struct channel;

/* Switches the channel over. False if memory runs out. */
bool tai_native_start(struct channel *channel);
void tai_native_free(struct channel *channel);

struct export;

/* Gives back what a reference has spent of its credit, if that is enough. */
void tai_native_grant(struct channel *channel, struct export *export);

/* A control frame whose body is one number, or for a cancel none. */
void tai_native_send_number(struct channel *channel, enum frame_kind kind, uint32_t subject,
                            uint32_t number);

/* As a caller's `item`, on a channel that has room. */
ptrdiff_t tai_native_put_item(struct channel *channel, uint64_t token, const ta_type *type,
                              const void *value);

/* The same for several that have been encoded. After a failure, some may have been sent. */
struct shared;
ptrdiff_t tai_native_put_shared(struct channel *channel, uint64_t token,
                                struct shared *const *bodies, size_t count, bool has_marks);

/* After reading: grants credit and acknowledges, if enough of either has gathered. */
void tai_native_settle_accounts(struct channel *channel);

/* Acknowledges, if anything calls for it. */
void tai_native_acknowledge(struct channel *channel);

/* Asks the peer to acknowledge our tells at once. */
void tai_native_prompt(struct channel *channel);

/* Shows that we are here; and a probe asks the peer to do so. */
void tai_native_beat(struct channel *channel, bool is_probe);

void tai_native_send_session(struct channel *channel, bool is_logged_in, struct span id);

/* So many tells that were acknowledged will never run. */
void tai_native_refuse_tells(struct channel *channel, uint32_t count, const ta_error *why);

/*
 * Tells a native client, once, that its new calls should go elsewhere, and that it is to stay and
 * hear what becomes of its tells.
 */
void tai_native_take_leave(struct channel *channel);

void tai_native_input_ended(struct channel *channel);

/* Writes the last frame. `error` may be NULL. */
void tai_native_part(struct channel *channel, const ta_error *error);

/* Between the dialect's own files. */

size_t tai_native_read(struct channel *channel, const uint8_t *bytes, size_t size);
void tai_native_read_remains(struct channel *channel, const uint8_t *bytes, size_t size);

/* Adds a whole frame. False if memory runs out. */
bool tai_native_put(struct channel *channel, enum frame_kind kind, unsigned flags, uint32_t subject,
                    const void *body, size_t size);
bool tai_native_put_ack(struct channel *channel, unsigned flags, bool is_steady);
bool tai_native_put_error(struct channel *channel, enum frame_kind kind, uint32_t subject,
                          const ta_error *error);

#endif
