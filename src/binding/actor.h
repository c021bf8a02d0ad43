/*
 * The actors of a binding. Their state is the user's pointer.
 *
 * - A ta_handler is not told which method it serves. So each of a behavior's methods has a
 *   *trampoline* of its own, which knows the method's number, and an ordinary call pays nothing.
 * - An actor has no start method and is never restarted, so its on_stop runs exactly once.
 */
#ifndef BINDING_ACTOR_H
#define BINDING_ACTOR_H

#include "binding/schema.h"

enum { MAX_BEHAVIOR_METHODS = 256 };

struct bound_handler {
    const ta_method *method;
    ta_ffi_handler *run;
    void *closure;
};

struct ta_ffi_behavior {
    ta_behavior table;
    ta_schema *schema;
    ta_format format;
    ta_ffi_destructor *destructor; /* or NULL */
    struct buffer interfaces;      /* the addresses of their drafts */
    struct buffer handlers;        /* of bound_handler */
};

extern ta_handler *const tai_ffi_trampolines[MAX_BEHAVIOR_METHODS];

void tai_ffi_on_stop(void *self, ta_ctx *cx);

#endif
