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
 * Applies the options that the turn has taken to a new future. If `inherits` is set, the future
 * becomes a child of the turn's call. It fails at once if that call has been canceled.
 */
struct deadline tai_future_bind(ta_ctx *cx, struct future *future, bool inherits);

/* Binds a future again with other options. It does nothing unless the future is still pending. */
void tai_future_bind_again(ta_ctx *cx, ta_handle handle, bool inherits,
                           struct option_values options);

/* Makes a future and binds it. Returns NULL if memory runs out. */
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

/* Like future_open, for a public function. It takes the options that `given` is tagged with. */
struct future *tai_future_open(ta_ctx *given, const ta_type *type, bool inherits);

#endif
