/*
 * Long polling: the body sizes that the client and the server must agree on.
 */
#ifndef TRANSPORT_POLL_H
#define TRANSPORT_POLL_H

#include "base/compiler.h"

#define POLL_BODY_BYTES (256 * KIB)

/*
 * Returns the limit for the next body. A body counts only if it arrives whole, so the first ones
 * are small. Then a network path that keeps breaking still makes progress.
 */
static inline size_t poll_body_bytes(uint64_t sent_before)
{
    return size_up_to(4 * KIB + sent_before, POLL_BODY_BYTES);
}

#endif
