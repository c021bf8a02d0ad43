/*
 * Matching a caller's method to an actor's.
 *
 * Each source file has its own copy of an interface's tables, so equal methods may have different
 * addresses. They are compared by name and type, and each loop caches the matches.
 */
#ifndef ACTOR_METHODS_H
#define ACTOR_METHODS_H

#include "actor/state.h"

const ta_method *tai_methods_match(ta_ctx *cx, const ta_behavior *behavior,
                                   const ta_method *method);

static inline struct method_match *match_for(ta_ctx *cx, const ta_method *method)
{
    return &actor_loop(cx)->matches[(uintptr_t)method / 32 % METHOD_MATCHES];
}

/* Returns the actor's own table of the method, or NULL with ta_last_error set if none matches. */
static ALWAYS_INLINE const ta_method *own_method(ta_ctx *cx, const ta_behavior *behavior,
                                                 const ta_method *method)
{
    if (method->interface == behavior->interface)
        return method;
    const struct method_match *match = match_for(cx, method);
    return likely(match->method == method && match->behavior == behavior)
               ? match->own
               : tai_methods_match(cx, behavior, method);
}

COLD int tai_methods_not_found(struct error *error, const ta_interface *interface, const void *name,
                               size_t size);

/* Sets ta_last_error, and returns its code. */
COLD int tai_methods_not_a_stream(ta_ctx *cx, const ta_method *method);

#endif
