/*
 * A pair of pipes within one loop: what one writes, the other reads.
 */
#ifndef TRANSPORT_INPROC_H
#define TRANSPORT_INPROC_H

#include "loop/loop.h"

/* Returns false if memory runs out. */
bool tai_inproc_pair(ta_ctx *cx, struct pipe **first, struct pipe **second);

#endif
