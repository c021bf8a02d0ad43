/*
 * Unknown fields: those that a newer program has stored, and that this one must keep when it saves.
 */
#ifndef DURABLE_UNKNOWN_FIELDS_H
#define DURABLE_UNKNOWN_FIELDS_H

#include "base/buffer.h"
#include "base/error.h"
#include "base/span.h"

#include <tellask/types.h>

/* Each span is one MessagePack value, which decodes as `type`. These fail only for lack of memory.
 */

/* Sets `*has_any` to whether `stored` has a field, at any depth, that `type` does not know. */
int tai_unknown_fields_find(const ta_type *type, struct span stored, bool *has_any,
                            struct error *error);

/*
 * Appends to `merged` the value `current`, with the unknown fields of `stored` put back. `current`
 * is what this program has made of `stored`, and has encoded.
 */
int tai_unknown_fields_merge(const ta_type *type, struct span stored, struct span current,
                             struct buffer *merged, struct error *error);

#endif
