/*
 * Reads native calls. Consecutive calls with the same header form a batch, whose method and target
 * are looked up once.
 */
#ifndef RPC_NATIVE_READ_CALLS_H
#define RPC_NATIVE_READ_CALLS_H

#include "rpc/native/state.h"

/*
 * Reads the batch that begins with the whole frame at `in`, and returns its end. `*now` is the time
 * at which this input arrived, or 0 until a deadline needs it.
 */
const uint8_t *tai_native_read_calls(struct endpoint *endpoint, const uint8_t *in,
                                     const uint8_t *end, uint64_t *now);

#endif
