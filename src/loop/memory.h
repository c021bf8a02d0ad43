/*
 * The memory budget: what a loop's queues hold, and load shedding when buffers pass their limit.
 *
 * Whoever adds to a queue updates its count here, and compares the count with its limit.
 */
#ifndef LOOP_MEMORY_H
#define LOOP_MEMORY_H

#include "loop/tasks.h"

struct memory_use {
    size_t queued_calls;     /* in mailboxes and overflow queues */
    size_t waiting_handlers; /* those that await, and that a drain waits for */
    size_t mailbox_bytes;    /* in actors' mailboxes */
    size_t loaded_bytes;     /* of keyed actors, with their owned state */
    size_t stream_bytes;     /* of items that wait for their readers */
    size_t shared_bytes;     /* of blocks that are held for peers: see shared.h */

    bool has_unstored; /* a durable actor has changes that are not on disk yet */
    bool is_overfull;  /* buffers are over max_buffer_bytes, so input and stream items wait */
    struct task shedding;
};

/* Marks the loop as overfull. The `shed_load` hooks then run before any other task. */
COLD void tai_memory_overflow(ta_ctx *cx);

#endif
