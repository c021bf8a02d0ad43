/*
 * The methods that the runtime serves itself. They are ordered, relayed and canceled like any call.
 */
#ifndef ACTOR_CORE_BUILTINS_H
#define ACTOR_CORE_BUILTINS_H

#include "base/compiler.h"

#include <tellask/types.h>

extern const ta_interface tai_builtins;

/* A peer may call these two. */
extern const ta_method tai_builtin_watch;
extern const ta_method tai_builtin_read; /* reads a stream that was passed as an argument */

/* Retires an actor, after the calls that are in its mailbox. */
extern const ta_method tai_builtin_stop;

/* Has a durable actor run its next durable tell or timer. */
extern const ta_method tai_builtin_deliver;

/* What the promise of an activity is for. It is never sent. */
extern const ta_method tai_builtin_activity;

/* The arguments of a call by name, when it is queued as a typed call. */
struct named_call {
    ta_str name;
    ta_value arguments;
};

extern const ta_method tai_builtin_ask_by_name;
extern const ta_method tai_builtin_stream_by_name;

static inline bool method_is_by_name(const ta_method *method)
{
    return method == &tai_builtin_ask_by_name || method == &tai_builtin_stream_by_name;
}

/* Whether it is a method of a user's interface, and not a built-in or a start function. */
static inline bool method_is_users(const ta_method *method)
{
    return method->interface && method->interface != &tai_builtins;
}

/* The interface's name, for messages. A start function has no interface. */
static inline const char *method_owner(const ta_method *method)
{
    return method->interface ? method->interface->name : "start";
}

#endif
