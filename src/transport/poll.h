/*
 * What the two sides of long polling agree on.
 */
#ifndef TRANSPORT_POLL_H
#define TRANSPORT_POLL_H

#include "base/compiler.h"

#define POLL_BODY_BYTES (256 * KIB)

/* A body counts only when it is whole, so the first are small: a path that keeps breaking still
 * gets some through. */
static inline size_t poll_body_bytes(uint64_t sent_before)
{
    return size_min(4 * KIB + sent_before, POLL_BODY_BYTES);
}

#endif
