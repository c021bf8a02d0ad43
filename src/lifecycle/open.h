/*
 * Opening a runtime on a host, and closing it.
 */
#ifndef LIFECYCLE_OPEN_H
#define LIFECYCLE_OPEN_H

#include "loop/loop.h"

/*
 * `options` must have its defaults filled in. Takes ownership of the host, which may be NULL. On
 * failure, returns NULL and sets errno.
 */
ta_ctx *tai_runtime_open(struct host *host, const ta_options *options);

#endif
