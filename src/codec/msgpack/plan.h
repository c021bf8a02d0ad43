/*
 * What the operations that read MessagePack share with those that write it.
 */
#ifndef CODEC_MSGPACK_PLAN_H
#define CODEC_MSGPACK_PLAN_H

#include "codec/common/plan.h"
#include "codec/msgpack/msgpack.h"

/* Stores a short key, encoded, in `key`, and its size in `memo`. Returns false for a long key. */
static inline bool msgpack_bind_key(struct op *op)
{
    const ta_field *field = &op->owner->fields[op->index];
    if (field->name_size >= sizeof op->key)
        return false;
    memcpy(msgpack_put_str(op->key, field->name_size), field->name, field->name_size);
    op->memo = 1 + field->name_size;
    return true;
}

#endif
