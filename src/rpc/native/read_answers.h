/*
 * Reads native replies and stream items. Consecutive frames of the same kind and flags form a
 * batch.
 */
#ifndef RPC_NATIVE_READ_ANSWERS_H
#define RPC_NATIVE_READ_ANSWERS_H

#include "rpc/native/state.h"

/* Reads the batch that begins with the whole frame of `size` bytes at `in`. Returns its end. */
const uint8_t *tai_native_read_answers(struct endpoint *endpoint, const uint8_t *in, size_t size,
                                       const uint8_t *end);

/* Removes an ask and returns its future. An unknown id is a protocol error, and returns 0. */
ta_handle tai_native_take_ask(struct endpoint *endpoint, uint32_t id);

#endif
