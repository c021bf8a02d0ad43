/*
 * The values of HTTP fields: lists, parameters and cookies. Nothing here copies.
 */
#ifndef HTTP_FIELDS_H
#define HTTP_FIELDS_H

#include "base/host.h"

static inline const char *span_text(struct span span)
{
    return span.bytes;
}

/* These two ignore the case of letters. */
SHARED bool tai_span_alike(struct span one, struct span other);
SHARED bool tai_span_begins(struct span span, const char *prefix);

static inline bool span_is(struct span span, const char *text)
{
    struct span other = span_of(text);
    return span.size == other.size && tai_span_alike(span, other);
}

/* Takes what comes before the separator, or all, and gives it without the spaces around it. */
SHARED struct span tai_span_cut(struct span *rest, char separator);

/* False unless it is all digits, and fits. */
SHARED bool tai_span_number(struct span span, uint64_t *number);

/* Whether a list has this item, with any parameters but q=0. */
bool tai_http_lists(struct span list, const char *item);

/* Takes the next "name: value" line of a head. False after the last. */
bool tai_http_next_field(struct span *lines, struct span *name, struct span *value);

/* Its bytes are NULL if there is none of that name. */
struct span tai_http_cookie(struct span cookies, const char *prefix, const char *name);

bool tai_http_is_token(struct span span);

/* Text that is being put together in room of a fixed size. What does not fit is left out. */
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
