/*
 * Helpers for HTTP field values: lists, parameters and cookies. Results point into the input.
 */
#ifndef HTTP_FIELDS_H
#define HTTP_FIELDS_H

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

/* Whether a comma-separated list contains the item. An item with q=0 does not count. */
bool tai_http_lists(struct span list, const char *item);

/* Removes the next "name: value" line from a head. Returns false after the last. */
bool tai_http_next_field(struct span *lines, struct span *name, struct span *value);

/* The result's `bytes` is NULL if there is no such cookie. */
struct span tai_http_cookie(struct span cookies, const char *prefix, const char *name);

bool tai_http_is_token(struct span span);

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

/* Inline, so that the sizes of its constant parts are known. */
static inline void http_add_field(struct text *text, const char *name, struct span value)
{
    text_add(text, name);
    text_add(text, ": ");
    text_add_span(text, value);
    text_add(text, "\r\n");
}

const char *tai_http_reason(unsigned status);

/* "Sun, 06 Nov 1994 08:49:37 GMT" */
struct phrase tai_http_date(int64_t seconds);

#endif
