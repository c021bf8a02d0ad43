/*
 * Reading an array of spans, such as a pipe's `write` gets, as one run of bytes.
 */
#ifndef TRANSPORT_SPANS_H
#define TRANSPORT_SPANS_H

#include "base/host.h"

/* Returns their total size, or `most` if that is less. */
SHARED size_t tai_spans_size(const struct span *spans, size_t count, size_t most);

/* Copies at most `room` bytes, starting `skipped` bytes into the spans. Returns how many. */
SHARED size_t tai_spans_gather(const struct span *spans, size_t count, size_t skipped, uint8_t *out,
                               size_t room);

#endif
