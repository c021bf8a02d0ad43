/*
 * A parked call's record, and how it ends. keyed_calls.h says why a call is parked.
 */
#ifndef RPC_PARKED_CALL_H
#define RPC_PARKED_CALL_H

#include "rpc/endpoint.h"

struct parked_call {
    struct task task;
    struct export *lane; /* pinned */
    ta_handle target;
    struct record_queue call;
    size_t charge;
    struct list waiting; /* the task that resumes the lane */
    struct timer check;  /* for an ask: whether its caller has given up */
    uint32_t check_ms;   /* doubles with each check */
};

/* Frees a call that has been delivered or dropped, and wakes its lane. */
void tai_parked_call_free(ta_ctx *cx, struct parked_call *parked);

/* Drops the lane's parked call, if it has one. */
void tai_parked_call_drop(struct export *lane);

#endif
