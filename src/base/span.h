/*
 * Comparing, cutting and joining spans of bytes. Nothing here allocates.
 */
#ifndef BASE_SPAN_H
#define BASE_SPAN_H

#include "base/host.h"

static inline const char *span_text(struct span span)
{
    return span.bytes;
}

/* These two comparisons are case-insensitive. */
SHARED bool tai_span_equal_nocase(struct span one, struct span other);
SHARED bool tai_span_begins(struct span span, const char *prefix);

static inline bool span_is(struct span span, const char *text)
{
    struct span other = span_of(text);
    return span.size == other.size && tai_span_equal_nocase(span, other);
}

/* Removes the text up to the separator, or all of it, and returns that text trimmed. */
SHARED struct span tai_span_cut(struct span *rest, char separator);

/* Returns false unless the span is all digits and fits in 64 bits. */
SHARED bool tai_span_number(struct span span, uint64_t *number);

/* These two read an array of spans, such as a pipe's `write` gets, as one run of bytes. */

/* Returns their total size, or `most` if that is less. */
SHARED size_t tai_spans_size(const struct span *spans, size_t count, size_t most);

/* Copies at most `room` bytes, starting `skipped` bytes into the spans. Returns how many. */
SHARED size_t tai_spans_gather(const struct span *spans, size_t count, size_t skipped, uint8_t *out,
                               size_t room);

/* A string builder over a fixed buffer. Text that does not fit is dropped. */
struct text {
    char *bytes;
    size_t size;
    size_t capacity;
};

static inline void text_add_span(struct text *text, struct span span)
{
    size_t size = size_min(span.size, text->capacity - text->size);
    if (size > 0 && span.bytes)
        memcpy(text->bytes + text->size, span.bytes, size);
    text->size += size;
}

static inline void text_add(struct text *text, const char *part)
{
    text_add_span(text, span_of(part));
}

SHARED void tai_text_add_number(struct text *text, uint64_t number, unsigned base);

#endif
