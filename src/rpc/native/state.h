/*
 * The state of the native dialect, for its own files.
 */
#ifndef RPC_NATIVE_STATE_H
#define RPC_NATIVE_STATE_H

#include "codec/msgpack/shapes.h"
#include "rpc/endpoint.h"
#include "rpc/native/frames.h"

/* A method that the peer has numbered. */
struct known_method {
    const ta_method *method; /* once a call has found it to be ordinary */
    const void *found_in;    /* that target's interface or behavior */
    char *name;              /* NULL if the number is undefined */
    size_t name_size;
};

/* The method numbers that we have defined for the peer. write.c maintains them. */
struct sent_methods {
    const ta_method *last; /* the last one called; it saves a lookup */
    uint16_t last_number;
    struct table numbers;
    char *dynamic_name; /* the present meaning of number 0, which serves calls by name */
};

/* Our acknowledgements. Bytes are counted from the start of the dialect. control.c sends them. */
struct acks {
    uint64_t received;
    uint64_t reported;  /* how much of that we have acknowledged */
    uint64_t requested; /* the output offset for which we last asked for an ack */
    uint32_t interval;  /* after this many bytes, an ack is sent without delay */
    bool is_due;        /* frames other than acknowledgements have come since the last */
    bool is_urgent;     /* the peer has asked for one */
    struct timer timer;
};

/* The key by which a client finds its connection again. See resume.h. */
struct resume_key {
    ta_handle name; /* the caller handle of the server's endpoint */
    struct secret secret;
};

struct native {
    uint8_t marks;       /* FRAME_HAS_MARKS if bodies have shapes; 0 in JSON */
    bool is_leaving;     /* the server has said that it will close */
    bool peer_is_steady; /* it runs its loop all the time, so it would answer a probe */
    uint32_t attempt;    /* the number of the last attempt to resume */

    /* Sending. */
    struct credit connection_credit;
    struct sent_methods methods;
    struct sent_shapes sent_shapes;
    uint64_t lost_tells; /* as the peer has reported */

    /* Receiving. */
    struct credit allowance; /* our count of the peer's credit for the whole connection */
    struct buffer known_methods;
    struct known_shapes known_shapes;
    struct stall large_frame; /* the frame at the front waits to be decoded on the pool */
    struct acks acks;

    struct endpoint *endpoint;
    struct timer heartbeat;
    struct resume_key key;
};

static inline struct native *native_of(const struct endpoint *endpoint)
{
    return endpoint->dialect_state;
}

/* Spends the credit for a call that we send. */
static inline void native_spend_credit(struct native *native, struct target *target, size_t size)
{
    size_t cost = (uint32_t)(size + CALL_CHARGE);
    credit_spend(&target->credit, cost);
    credit_spend(&native->connection_credit, cost);
}

static inline struct known_method *native_known_method(struct native *native, size_t number)
{
    if (unlikely(number >= buffer_count(&native->known_methods, struct known_method)))
        return NULL;
    return &buffer_items(&native->known_methods, struct known_method)[number];
}

#endif
