/*
 * The methods that the runtime serves itself. Being calls, they are ordered, relayed and canceled
 * as any other is.
 */
#ifndef ACTOR_CORE_BUILTINS_H
#define ACTOR_CORE_BUILTINS_H

#include "base/compiler.h"

#include <tellask/types.h>

extern const ta_interface tai_builtins;

/* A peer may call these two. */
extern const ta_method tai_builtin_watch;
extern const ta_method tai_builtin_read; /* of a stream that was passed as an argument */

/* Has an actor retire, after the calls in its mailbox. */
extern const ta_method tai_builtin_stop;

/* A call by name, in the form of a typed one. */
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

/* Neither one of these, nor a start. */
static inline bool method_is_users(const ta_method *method)
{
    return method->interface && method->interface != &tai_builtins;
}

/* A start has no interface. */
static inline const char *method_owner(const ta_method *method)
{
    return method->interface ? method->interface->name : "start";
}

#endif
