/*
 * One HTML file on its way into a page. gumbo only finds the tags: the file's own bytes are copied,
 * from the first to the last, with some stretches left out or replaced.
 */
#ifndef WEB_DOCUMENT_H
#define WEB_DOCUMENT_H

#include "web/page.h"

#include <gumbo.h>

struct document {
    struct page *page;
    const char *path;
    const char *base; /* the address that its URLs are resolved from */
    const char *text;
    const char *copied;
    const char *verbatim_end; /* up to here, comments stay */
    unsigned depth;           /* 0 for the page's own file */
    bool is_hidden;           /* and so are its imports, each under its own cover */
};

/* An element, with what is around it. */
struct element {
    const GumboElement *gumbo;
    const char *start;
    const char *inside; /* past its start tag */
    struct place place;
    bool is_inert; /* in a template, or in a noscript */
    bool is_in_head;
    bool is_in_polymer;
};

/* In tags.c. */

/* The value, or NULL. */
const char *tai_tag_attribute(const struct element *element, const char *name);
bool tai_tag_has_word(const struct element *element, const char *name, const char *word);
bool tai_tag_is(const struct element *element, const char *name);

/* The start tag, with its URLs moved to the page. */
const char *tai_tag_moved(struct document *document, const struct element *element);

/* Adds its style and its handlers, as they are written, to the page's policy. */
void tai_tag_allow(struct page *page, const struct element *element);

/* Its attributes but for these, which are named with a space on each side. */
const char *tai_tag_attributes_but(struct document *document, const struct element *element,
                                   const char *names);

/* ` name="value"` */
const char *tai_tag_spell(struct web_job *job, const char *name, const char *value);

/* In inlining.c. Each gives where the copying goes on; or NULL, to leave the element as it is. */
const char *tai_inline_link(struct document *document, const struct element *element);
const char *tai_inline_style(struct document *document, const struct element *element);
const char *tai_inline_script(struct document *document, const struct element *element);

#endif
