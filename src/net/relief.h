/*
 * Relief: whom a loop ends when its channels and connections together pass max_buffer_bytes,
 * and when the process has run out of descriptors.
 */
#ifndef NET_RELIEF_H
#define NET_RELIEF_H

#include "actor/loop.h"

/* The task of the pool's overflow. */
void tai_relief_run(ta_ctx *cx, struct task *task);

/* Has every loop close the oldest of its connections that have never sent a message. */
void tai_relief_free_descriptors(ta_ctx *cx);

#endif
