/*
 * Payloads: the encoded values that a binding gives and gets, with their handles beside them.
 *
 * - They go through the loop's own encoder and decoder, so a value is checked as a peer's is.
 * - Results are in the arena, and last until the turn ends.
 * - Each function that fails has set ta_last_error.
 */
#ifndef BINDING_PAYLOAD_H
#define BINDING_PAYLOAD_H

#include "actor/core/turn.h"

#include <tellask/binding.h>

struct payload {
    ta_format format;
    const void *data;
    size_t size;
    const ta_handle *handles; /* ended by zero; or NULL */
};

static inline size_t payload_handle_count(const struct payload *payload)
{
    size_t count = 0;
    while (payload->handles && payload->handles[count])
        count++;
    return count;
}

struct payload tai_payload_empty(ta_format format);

/* Checks what can be checked without a type. */
int tai_payload_check(ta_ctx *cx, const struct payload *payload);

/*
 * Returns the value, or NULL. A ta_object in it may hold the structs that `type` or `interface`
 * reaches. `interface` may be NULL.
 */
void *tai_payload_decode(ta_ctx *cx, const struct payload *payload, const ta_type *type,
                         const ta_interface *interface);

/* Fills in a payload whose format is set. On failure it is unchanged. */
int tai_payload_encode(ta_ctx *cx, const ta_type *type, const void *value, struct payload *payload);

/* For a function that fails before it has passed its options on. Returns the error's code. */
static inline int fail_with_options(ta_ctx *given, unsigned wanted)
{
    ta_ctx *cx = take_options(given, wanted);
    turn_of(cx)->option_flags = 0;
    return cx->error.view.code;
}

#endif
