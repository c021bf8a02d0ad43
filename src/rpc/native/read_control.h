/*
 * Reads every native frame other than a call, a reply or a stream item.
 */
#ifndef RPC_NATIVE_READ_CONTROL_H
#define RPC_NATIVE_READ_CONTROL_H

#include "rpc/native/state.h"

/* The frame must be whole. A call is only acknowledged, and does not run. */
void tai_native_read_control(struct endpoint *endpoint, const uint8_t *in, size_t size);

COLD void tai_native_reject_ack(struct endpoint *endpoint);

/* Frees the output that the peer has acknowledged. It is inline because acks are frequent. */
static ALWAYS_INLINE void native_take_ack(struct endpoint *endpoint, uint32_t subject,
                                          uint64_t bytes)
{
    struct native *native = native_of(endpoint);
    uint64_t sent = endpoint->out.written > endpoint->out.dialect_start
                        ? endpoint->out.written - endpoint->out.dialect_start
                        : 0;
    if (unlikely(bytes > sent)) {
        tai_native_reject_ack(endpoint);
        return;
    }
    native->peer_is_steady = subject & 1;
    uint64_t offset = endpoint->out.dialect_start + bytes;
    if (offset > endpoint->out.confirmed) {
        endpoint->out.confirmed = offset;
        tai_queue_release(&endpoint->out.queue, offset);
    }
}

#endif
