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

/* For loop 0. Returns false during one of its turns, or while a thread is attached. */
bool tai_runtime_may_abort(ta_ctx *cx);

/* Frees the runtime at once. It neither drains nor waits on a host, and reports no loss. */
void tai_runtime_abort(ta_ctx *cx);

#endif
