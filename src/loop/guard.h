/*
 * Calling a user's callback, which may be C++ and throw. tellask/detail/guards.h has the guards.
 */
#ifndef LOOP_GUARD_H
#define LOOP_GUARD_H

#include <tellask/declare.h>

/* The name of every error that an exception causes. */
#define EXCEPTION_NAME "tellask.exception"

/* Returns NULL in a program without C++, where a callback is called directly. */
static inline const ta_guards_ *guards(void)
{
    return &ta_raw_guards;
}

#endif
