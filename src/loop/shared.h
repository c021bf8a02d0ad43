/*
 * Shared blocks: bytes that never change, and that many users on any loop refer to.
 *
 * A *reference* keeps a block alive. A *hold* does the same on behalf of a peer. Each loop counts a
 * block against max_buffer_bytes once, however many holds it has on it.
 */
#ifndef LOOP_SHARED_H
#define LOOP_SHARED_H

#include "loop/loop.h"

struct shared {
    atomic_size_t references; /* all holds of one loop count as one reference */
    void *bytes;
    size_t size;
    uint32_t *holds; /* for each loop; a loop attached later counts every hold in full */
    unsigned loop_count;
};

/*
 * Allocates a zeroed head that begins with a struct shared, followed by room for the bytes. The
 * block has one reference. Returns NULL if memory runs out.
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

/* These two return true if that was the last reference. The caller must then free the block. */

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
