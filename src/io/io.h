/*
 * The Linux implementation of host.h, based on epoll.
 */
#ifndef IO_IO_H
#define IO_IO_H

#include "base/host.h"

/* Returns NULL and sets errno on failure. */
struct host *tai_io_open(size_t pool_threads);

#endif
