/*
 * The entry points of the MessagePack reader and writer.
 */
#ifndef CODEC_MSGPACK_MSGPACK_H
#define CODEC_MSGPACK_MSGPACK_H

#include "codec/common/decoder_state.h"
#include "codec/common/encoder_state.h"
#include "codec/msgpack/shapes.h"

extern const struct plan_backend tai_msgpack_reader __attribute__((visibility("hidden")));
extern const struct plan_backend tai_msgpack_writer __attribute__((visibility("hidden")));

encode_fn tai_msgpack_write;

bool tai_msgpack_read(struct decoder *decoder, const ta_type *type, void *value);

/* Continues after the top value's plan. `in` is the plan's result, which is NULL if it stopped. */
bool tai_msgpack_read_rest(struct decoder *decoder, const uint8_t *in, const ta_type *type,
                           void *value);

/* Parses the whole input into a tree. */
bool tai_msgpack_read_tree(struct decoder *decoder, ta_value *top);

#endif
