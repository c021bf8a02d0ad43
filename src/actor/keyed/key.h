/*
 * Keys: where each method has its key, and that key as text.
 *
 * A string is its own text. An integer is written in decimal, and bytes in hexadecimal. So a key is
 * the same for all methods, whatever the width of its integer.
 */
#ifndef ACTOR_KEYED_KEY_H
#define ACTOR_KEYED_KEY_H

#include "actor/core/keyed.h"

/* Where a method's key is among its arguments. */
struct key_place {
    const ta_type *type;
    size_t offset;
    const char *only_key; /* a singleton's, which is in no argument; otherwise NULL */
};

/* These set ta_last_error on failure. */

/* `by` is the option of that name. */
int tai_key_find_place(ta_ctx *cx, const ta_method *method, const char *by,
                       struct key_place *place);

/* Sets the key's text and size, and checks them. */
int tai_key_read(ta_ctx *cx, const struct key_place *place, const void *arguments, struct key *key);

int tai_key_check_size(ta_ctx *cx, size_t size);

#endif
