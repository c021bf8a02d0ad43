/*
 * A pair of pipes within one loop: what one writes, the other reads.
 */
#ifndef NET_INPROC_H
#define NET_INPROC_H

#include "loop/loop.h"

/* False if memory runs out. */
bool tai_inproc_pair(ta_ctx *cx, struct pipe **first, struct pipe **second);

#endif
