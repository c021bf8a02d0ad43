/*
 * Futures that end after a delay: ta_after and ta_debounce.
 */
#ifndef ACTOR_FUTURE_AFTER_H
#define ACTOR_FUTURE_AFTER_H

#include "actor/future/future.h"

/* A future that ends after so long, and takes no option of the turn's. NULL if memory runs out. */
struct future *tai_after_new(ta_ctx *cx, uint64_t milliseconds);

#endif
