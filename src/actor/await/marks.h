/*
 * What a coroutine keeps from one slice to the next, and how ta_rewind frees it.
 *
 * Each block and each unconsumed future carries the mark that was the latest when it was made.
 */
#ifndef ACTOR_AWAIT_MARKS_H
#define ACTOR_AWAIT_MARKS_H

#include "actor/core/coroutine.h"

/* Moves the futures that the turn has not consumed to the coroutine. */
void tai_marks_keep_futures(ta_ctx *cx, struct coroutine *coroutine);

#endif
