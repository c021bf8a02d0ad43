/*
 * Relief: whom a loop ends when its channels and connections together pass max_buffer_bytes,
 * and when the process has run out of descriptors.
 */
#ifndef NET_RELIEF_H
#define NET_RELIEF_H

#include "loop/loop.h"

/* The `shed_load` hook. */
bool tai_relief_run(ta_ctx *cx);

/* Has every loop close the oldest of its connections that have never sent a message. */
void tai_relief_free_descriptors(ta_ctx *cx);

#endif
