/*
 * Helpers for HTTP field values: lists, parameters and cookies. Results point into the input.
 */
#ifndef HTTP_FIELDS_H
#define HTTP_FIELDS_H

#include "base/span.h"

/* Whether a comma-separated list contains the item. An item with q=0 does not count. */
bool tai_http_lists(struct span list, const char *item);

/* Removes the next "name: value" line from a head. Returns false after the last. */
bool tai_http_next_field(struct span *lines, struct span *name, struct span *value);

/* The result's `bytes` is NULL if there is no such cookie. */
struct span tai_http_cookie(struct span cookies, const char *prefix, const char *name);

bool tai_http_is_token(struct span span);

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
