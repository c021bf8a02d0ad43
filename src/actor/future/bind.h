/*
 * Binding: a new future takes the options of its call, such as ta_within, and may become a *child*
 * of the call that the turn serves.
 *
 * A child future shares the deadline of its parent call, and is canceled when that call is.
 */
#ifndef ACTOR_FUTURE_BIND_H
#define ACTOR_FUTURE_BIND_H

#include "actor/future/future.h"

/*
 * Gives a new future the options that the turn has taken and, if it `inherits`, the deadline and
 * the cancel of the turn's call. So it may fail at once.
 */
struct deadline tai_future_bind(ta_ctx *cx, struct future *future, bool inherits);

/* The same with other options, for a future that is still pending. */
void tai_future_bind_again(ta_ctx *cx, ta_handle handle, bool inherits,
                           struct option_values options);

/* A future that has been bound; NULL if memory runs out. */
static ALWAYS_INLINE struct future *future_open(ta_ctx *cx, const ta_type *type, bool inherits,
                                                struct deadline *deadline)
{
    struct future *future = future_new(cx, type);
    if (unlikely(!future))
        turn_of(cx)->option_flags = 0;
    else if (turn_of(cx)->call || turn_of(cx)->option_flags)
        *deadline = tai_future_bind(cx, future, inherits);
    return future;
}

/* The same for a public function, with the options that it was given. */
SHARED struct future *tai_future_open(ta_ctx *given, const ta_type *type, bool inherits);

#endif
