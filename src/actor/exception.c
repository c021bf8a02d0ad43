/*
 * Turns an exception that C++ code has caught into a crash, a line in the log, and an error.
 *
 * - The exception's text was not written for strangers. So the error of a call does not have it.
 */
#include "actor/core/turn.h"
#include "actor/supervision.h"
#include "loop/guard.h"

#include <tellask/actor.h>

int ta_raw_thrown(ta_ctx *cx, const char *thrower, const char *what)
{
    cx = loop_of(cx);
    const struct actor *actor = turn_of(cx)->actor;
    if (actor && !(actor->pauses & (PAUSE_STOPPING | PAUSE_CRASHED)))
        ta_crash(cx, EXCEPTION_NAME, "%s threw an exception: %s", thrower, what);
    else
        ta_log(cx, "%s threw an exception: %s", thrower, what);
    return ta_raise(cx, EXCEPTION_NAME, "%s threw an exception", thrower);
}

/* The running actor, if any, is the spawner. It does not crash. */
int ta_raw_constructor_thrown(ta_ctx *cx, const char *what)
{
    cx = loop_of(cx);
    ta_log(cx, "the constructor of an actor threw an exception: %s", what);
    return ta_raise(cx, EXCEPTION_NAME, "its constructor threw an exception");
}
