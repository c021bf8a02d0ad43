/*
 * A runtime's options: their defaults, and how the memory budget scales the limits.
 */
#ifndef LOOP_OPTIONS_H
#define LOOP_OPTIONS_H

#include "base/compiler.h"

#include <tellask/runtime.h>

/*
 * Turns the option `loop` from TA_LOOP(n) into n + 1, and leaves 0. On failure, sets ta_last_error.
 */
int tai_options_choose_loop(ta_ctx *cx, uint32_t *loop);

/* Replaces the zeros in `options` with the defaults. */
void tai_options_complete(ta_options *options);

#endif
