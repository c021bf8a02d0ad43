/*
 * Opening a runtime on a host, and closing it.
 */
#ifndef LIFECYCLE_OPEN_H
#define LIFECYCLE_OPEN_H

#include "loop/loop.h"

/* The options are complete. It takes the host, which may be NULL. NULL sets errno. */
ta_ctx *tai_runtime_open(struct host *host, const ta_options *options);

#endif
