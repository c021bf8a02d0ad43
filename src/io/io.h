/*
 * The real system, as a host: Linux, with epoll.
 */
#ifndef IO_IO_H
#define IO_IO_H

#include "base/host.h"

/* NULL, with errno set, on failure. */
struct host *tai_io_open(size_t pool_threads);

#endif
