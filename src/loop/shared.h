/*
 * Shared blocks: bytes that never change, and that many holders on any loop refer to.
 *
 * A reference keeps a block alive. A hold does so on a peer's behalf: a loop counts the block
 * against max_buffer_bytes once, however many holds it has on it.
 */
#ifndef LOOP_SHARED_H
#define LOOP_SHARED_H

#include "loop/loop.h"

struct shared {
    atomic_size_t references; /* all the holds of one loop are one reference */
    void *bytes;
    size_t size;
    uint32_t *holds; /* by loop; a loop that was attached later counts each hold in full */
    unsigned loop_count;
};

/*
 * One allocation: a zeroed head that begins with the struct, and then room for the bytes. It has
 * one reference. NULL if memory runs out.
 */
void *tai_shared_new(const ta_ctx *cx, size_t head_size, size_t size);

static inline void shared_retain(struct shared *shared)
{
    atomic_fetch_add_explicit(&shared->references, 1, memory_order_relaxed);
}

static inline void shared_hold(ta_ctx *cx, struct shared *shared)
{
    if (likely(cx->number < shared->loop_count) && shared->holds[cx->number]++ > 0)
        return;
    shared_retain(shared);
    cx->memory.shared_bytes += shared->size;
}

/* These two give true if nothing refers to it any more. Then the caller frees it. */

static inline bool shared_release(struct shared *shared)
{
    return atomic_fetch_sub_explicit(&shared->references, 1, memory_order_acq_rel) == 1;
}

static inline bool shared_release_hold(ta_ctx *cx, struct shared *shared)
{
    if (likely(cx->number < shared->loop_count) && --shared->holds[cx->number] > 0)
        return false;
    cx->memory.shared_bytes -= shared->size;
    return shared_release(shared);
}

#endif
