/*
 * Opening a runtime on a host, and closing it.
 */
#ifndef NET_LIFETIME_H
#define NET_LIFETIME_H

#include "net/net.h"

/* The options are complete. It takes the host, which may be NULL. NULL sets errno. */
ta_ctx *tai_runtime_open(struct host *host, const ta_options *options);

#endif
