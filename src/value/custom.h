/*
 * Converts TA_CUSTOM types, and pointers with a count, to and from their packed form.
 *
 * - Both functions return NULL or false, with the error set, if the conversion fails or memory runs
 *   out.
 */
#ifndef VALUE_CUSTOM_H
#define VALUE_CUSTOM_H

#include "base/error.h"
#include "value/arena.h"

#include <tellask/types.h>

struct ta_space {
    void *(*alloc)(void *owner, size_t size); /* it sets the error when it fails */
    void *owner;
    bool starved;
};

/* Returns the packed value, of the type's `item` type, allocated in the arena. */
void *tai_custom_pack(const ta_type *type, const void *value, struct arena *arena,
                      struct error *error);

bool tai_custom_unpack(const ta_type *type, const void *packed, void *value, ta_space space,
                       struct error *error);

#endif
