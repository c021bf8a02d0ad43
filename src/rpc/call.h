/*
 * An incoming call, as a dialect has parsed it. Its body is still encoded.
 */
#ifndef RPC_CALL_H
#define RPC_CALL_H

#include "rpc/state.h"

struct call {
    struct span name;
    uint32_t target;
    bool wants_items;
    bool is_relayed;
    bool accepts_items; /* wants items only if the method is a stream */

    uint64_t token;              /* 0 for a tell */
    uint64_t deadline;           /* 0 for none */
    struct call_context context; /* from call_arrive */
    struct span metadata;        /* not checked yet */
    struct span handles;         /* the reference numbers that it lists, which are pinned */
    struct body body;
    void *arguments; /* instead of a body, if there is nothing left to decode */
    uint32_t cost;
};

#endif
