/*
 * The canonical bytes of a value of any type, for hashing and comparing it as a key.
 *
 * - Two values of a type have the same bytes only if they have the same content, in the same order,
 *   and share the same parts. A deep copy has the bytes of its original.
 */
#ifndef ACTOR_OWNED_CANONICAL_H
#define ACTOR_OWNED_CANONICAL_H

#include "base/buffer.h"
#include "base/error.h"

#include <tellask/types.h>

/* Replaces the contents of `out`. */
int tai_canonical_write(const ta_type *type, const void *value, struct buffer *out,
                        struct error *error);

#endif
