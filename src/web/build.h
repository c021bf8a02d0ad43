/*
 * A build produces the asset for one path. It runs on the thread pool, and may block.
 *
 * - Its first error is sticky. After one, every function still returns a harmless value, so a
 *   caller checks only before a loop or costly work.
 * - Every returned string belongs to the build, and is freed with it.
 */
#ifndef WEB_BUILD_H
#define WEB_BUILD_H

#include "base/error.h"
#include "http/fields.h"
#include "web/resources.h"

/* A site's options, in a form that can be passed to a task. `prefix` has no trailing slash. */
TA_STRUCT(site_config, (ta_list(ta_str), folders), (ta_str, prefix), (ta_str, fallback),
          (ta_str, policy), (ta_str, esbuild), (bool, is_production));

/* A path that a build looked up, and the stamp of the file that it found. */
TA_STRUCT(dependency, (ta_str, path), (uint64_t, stamp));

/* A location in a source file. */
struct source_location {
    const char *path;
    unsigned line;
};

struct build {
    const site_config *config;
    struct error error;
    bool has_failed;
    struct buffer blocks;
    struct buffer dependencies;
    struct buffer named;     /* the paths that a page still refers to by URL */
    const char *work_folder; /* a temporary folder, created on first use */
};

void tai_build_free(struct build *build);

/* The message begins with the location, if that has a path. */
void tai_build_fail(struct build *build, struct source_location location, const char *format, ...)
    PRINTF(3, 4);

void tai_build_put(struct build *build, struct buffer *buffer, const void *bytes, size_t size);

static inline void build_add(struct build *build, struct buffer *buffer, const char *text)
{
    tai_build_put(build, buffer, text, strlen(text));
}

/* Takes ownership of the buffer's bytes, NUL-terminates them, and leaves the buffer empty. */
const char *tai_build_keep(struct build *build, struct buffer *buffer);
const char *tai_build_copy(struct build *build, struct span text);
const char *tai_build_format(struct build *build, const char *format, ...) PRINTF(2, 3);

/* A string list is a buffer of pointers. Adding a duplicate does nothing, and returns false. */
bool tai_build_add_unique(struct build *build, struct buffer *list, const char *text);
bool tai_strings_contain(const struct buffer *list, const char *text);

#define string_items(list) buffer_items(list, const char *)
#define string_count(list) buffer_count(list, const char *)

/* In sources.c. `from` is the location that refers to the file. */
void tai_build_find(struct build *build, struct resource *found, const char *path);
struct span tai_build_read(struct build *build, const char *path, struct source_location from);

/* Returns the text as UTF-8, with line feeds and without a byte-order mark. */
const char *tai_build_read_text(struct build *build, const char *path, struct source_location from);

/* Whether the JavaScript client is served at this path when no folder has the file. */
bool tai_is_client_script(const char *path);
struct span tai_client_script(void);

/* Lists a folder of the resource path, sorted. `folder` ends with a slash, or is "". */
void tai_build_list_folder(struct build *build, const char *folder, struct buffer *names);

unsigned tai_lines_in(const char *text, size_t size);

#endif
