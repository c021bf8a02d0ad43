/*
 * Futures that end after a delay: ta_after and ta_debounce.
 */
#ifndef ACTOR_FUTURE_AFTER_H
#define ACTOR_FUTURE_AFTER_H

#include "actor/future/future.h"

/* Returns a future that ends after the delay and takes no call options, or NULL without memory. */
struct future *tai_after_new(ta_ctx *cx, uint64_t milliseconds);

#endif
