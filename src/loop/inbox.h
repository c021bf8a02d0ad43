/*
 * The inbox: the only part of a loop that other threads write to.
 *
 * - Other loops push batches of messages onto it with one atomic operation: see bridge.h.
 * - The messages of one sender are handled in the order in which they were sent.
 */
#ifndef LOOP_INBOX_H
#define LOOP_INBOX_H

#include "loop/records.h"

#include <stdatomic.h>

enum { CACHE_LINE = 64 };

/* A batch lies in the other core's cache, so both sides prefetch this far ahead. */
enum { PREFETCH_BYTES = 768 };

/* A message between loops. A value may follow it. */
struct loop_message {
    struct record record;
    void (*handle)(ta_ctx *cx, const struct loop_message *message); /* runs outside a turn */
    ta_handle target;                                               /* its loop gets the message */

    /* `handle` decides what these two mean. */
    union {
        const void *pointer;
        ta_handle subject;
    };
    uint64_t number;
};

/* The low bits of `idle_state`. They are zero while the loop works. The rest count its sleeps. */
enum { LOOP_RESTING = 1, LOOP_IDLE = 2, LOOP_DONE = 4, LOOP_ONE_REST = 8 };

/* The padding keeps each group of fields on cache lines of its own. */
struct inbox {
    char before[CACHE_LINE];
    _Atomic(struct segment *) newest; /* a stack */
    atomic_bool is_asleep;
    atomic_bool is_parked;
    atomic_bool has_lost_message; /* a sender ran out of memory for one */
    char between[CACHE_LINE];
    atomic_uint idle_state;
    atomic_uint entered_stage; /* the serial of the last shutdown stage that the loop entered */
    char after[CACHE_LINE];
    unsigned sender; /* of the message that is being handled; for the loop's own thread only */
};

static inline bool inbox_has_messages(struct inbox *inbox)
{
    return atomic_load_explicit(&inbox->newest, memory_order_relaxed) != NULL;
}

/* Handles every message that has arrived. */
void tai_inbox_receive(ta_ctx *cx);

/* Shows other threads that the loop works again. It undoes tai_runtime_rest. */
void tai_inbox_mark_awake(ta_ctx *cx);

#endif
