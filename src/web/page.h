/*
 * A page that is being built. Its files are read into a list of parts. Then its modules are
 * bundled, its scripts and styles are minified, and the parts are joined.
 */
#ifndef WEB_PAGE_H
#define WEB_PAGE_H

#include "web/build.h"

enum part_kind {
    PART_MARKUP,
    PART_STYLE,
    PART_SCRIPT,
    PART_DEFERRED, /* a script that had `defer`, and one that had `async` */
    PART_ASYNC,
    PART_MODULE,
    PART_BUNDLE, /* all the modules, at the position of the last */
    PART_GONE,
};

struct page_part {
    enum part_kind kind;
    const char *text;
    const char *attributes;          /* each with a space before it */
    struct source_location location; /* where the text begins */
    const char *key;                 /* identifies a style sheet, to drop repeats */

    /*
     * A module with a `base` is inline. Otherwise it is the file at `location`.
     *
     * `tag` is the original tag. It is written for a module if nothing is bundled, and for a
     * deferred script in development. For the bundle, `tag` is the CSS that the modules import.
     */
    const char *base;
    const char *tag;
    bool is_async;
    bool is_run_by_bundle;
};

struct html_page {
    struct build *build;
    const char *base; /* the address that its URLs are resolved from */
    struct buffer parts;
    struct buffer markup;  /* since the last part */
    struct buffer imports; /* the paths of its HTML files, and of its scripts */
    struct buffer scripts;
    const char *import_map;
    struct source_location import_map_location;
    struct buffer script_sources; /* for its policy */
    struct buffer style_sources;
    bool is_verbatim; /* the current import is in an element that keeps comments */
};

#define parts_of(page) buffer_items(&(page)->parts, struct page_part)
#define part_count(page) buffer_count(&(page)->parts, struct page_part)

struct finished_page {
    const char *text;
    const char *policy;
};

/* Adds the paths of the files that it imports to `imports`, if that is not NULL. */
struct finished_page tai_page_make(struct build *build, const char *path, struct buffer *imports);

/* In parts.c. */
void tai_page_free(struct html_page *page);
void tai_page_end_markup(struct html_page *page);
void tai_page_add(struct html_page *page, struct page_part part);

/* Returns the JavaScript that runs the deferred or async script at this index. */
const char *tai_page_runner(struct html_page *page, size_t index);

/* In markup.c. With `is_hidden`, the file's visible content is hidden. */
void tai_markup_read(struct html_page *page, const char *path, struct source_location from,
                     unsigned depth, bool is_hidden);

/* In styles.c. */
struct sheet {
    const char *text;
    const char *base;
    struct source_location location;
    const char *attributes;
    const char *media; /* as an attribute, for the sheets that it imports */
    bool is_file;
    bool is_scoped;  /* in a template, where each use needs its own copy */
    bool keeps_urls; /* a library will resolve them */
};

/* Adds the parts of a sheet. In production, those that it imports come before it. */
void tai_styles_add(struct html_page *page, struct sheet sheet);

/* Rebases the URLs in a style attribute. */
const char *tai_styles_rebase(struct html_page *page, const char *text, const char *base);

/* In modules.c. */
void tai_modules_bundle(struct html_page *page);

/* In policy.c. `sources` is one of the page's two lists. */
void tai_policy_allow_text(struct html_page *page, struct buffer *sources, const char *text,
                           bool is_attribute);
void tai_policy_allow_url(struct html_page *page, struct buffer *sources, const char *url);
const char *tai_policy_of(struct html_page *page);

#endif
