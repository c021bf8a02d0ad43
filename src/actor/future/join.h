/*
 * Joins: futures that are made of other futures, by ta_all, ta_race and ta_catch.
 *
 * A join consumes its parts, even if it fails. When it ends, it cancels the parts that are left.
 */
#ifndef ACTOR_FUTURE_JOIN_H
#define ACTOR_FUTURE_JOIN_H

#include "actor/future/future.h"

/* Makes a new future wait for all of the given ones, as ta_all does. `future` may be NULL. */
void tai_join_all(ta_ctx *cx, struct future *future, const void *futures, size_t count);

/* Returns the future of the join that this is a part of, or NULL. */
struct future *tai_join_of(const struct future *part);

/*
 * For a future with a producer. If that is a join, and it cannot succeed without its part with this
 * index, it sets `*part` and returns true. The part's handle is 0 if it has ended.
 */
bool tai_join_needs(const struct future *future, size_t index, ta_handle *part);

#endif
