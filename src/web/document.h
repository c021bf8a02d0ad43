/*
 * One HTML file that is being copied into a page. gumbo only locates the tags. The file's own bytes
 * are copied in order, with some ranges omitted or replaced.
 */
#ifndef WEB_DOCUMENT_H
#define WEB_DOCUMENT_H

#include "web/page.h"

#include <gumbo.h>

struct document {
    struct html_page *page;
    const char *path;
    const char *base; /* the address that its URLs are resolved from */
    const char *text;
    const char *copied;
    const char *verbatim_end; /* comments are kept up to here */
    unsigned depth;           /* 0 for the page's own file */
    bool is_hidden;           /* its imports must each be wrapped in a hidden element */
};

/* An element and its context. */
struct element {
    const GumboElement *gumbo;
    const char *start;
    const char *inside; /* past its start tag */
    struct source_location location;
    bool is_inert; /* in a template, or in a noscript */
    bool is_in_head;
    bool is_in_polymer;
};

/* In tags.c. */

/* The value, or NULL. */
const char *tai_tag_attribute(const struct element *element, const char *name);
bool tai_tag_has_word(const struct element *element, const char *name, const char *word);
bool tai_tag_is(const struct element *element, const char *name);

/* Returns the start tag, with its URLs rebased to the page. */
const char *tai_tag_rebased(struct document *document, const struct element *element);

/* Allows the element's inline style and event handlers in the page's policy. */
void tai_tag_allow(struct html_page *page, const struct element *element);

/* Returns the element's other attributes. Each of `names` has a space on both sides. */
const char *tai_tag_attributes_but(struct document *document, const struct element *element,
                                   const char *names);

/* ` name="value"` */
const char *tai_tag_format_attribute(struct build *build, const char *name, const char *value);

/* In inlining.c. These return where copying resumes, or NULL to keep the element unchanged. */
const char *tai_inline_link(struct document *document, const struct element *element);
const char *tai_inline_style(struct document *document, const struct element *element);
const char *tai_inline_script(struct document *document, const struct element *element);

#endif
