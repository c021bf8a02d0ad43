/*
 * A build produces the asset for one path. It runs on the thread pool, and may block.
 *
 * - Its first error is sticky. After one, every function still returns a harmless value, so a
 *   caller checks only before a loop or costly work.
 * - Every returned string belongs to the build, and is freed with it.
 */
#ifndef WEB_JOB_H
#define WEB_JOB_H

#include "base/error.h"
#include "http/fields.h"
#include "web/resources.h"

/* A site's options, in a form that can be passed to a task. `prefix` has no trailing slash. */
TA_STRUCT(recipe, (ta_list(ta_str), folders), (ta_str, prefix), (ta_str, fallback),
          (ta_str, policy), (ta_str, esbuild), (bool, is_production));

/* A path that a build looked up, and the stamp of the file that it found. */
TA_STRUCT(sighting, (ta_str, path), (uint64_t, stamp));

/* A location in a source file. */
struct place {
    const char *path;
    unsigned line;
};

struct web_job {
    const recipe *recipe;
    struct error error;
    bool has_failed;
    struct buffer blocks;
    struct buffer sightings;
    struct buffer named;  /* the paths that a page still refers to by URL */
    const char *workshop; /* a temporary folder, created on first use */
};

void tai_web_job_free(struct web_job *job);

/* The message begins with the location, if that has a path. */
void tai_web_job_fail(struct web_job *job, struct place place, const char *format, ...)
    PRINTF(3, 4);

void tai_web_job_put(struct web_job *job, struct buffer *buffer, const void *bytes, size_t size);

static inline void job_add(struct web_job *job, struct buffer *buffer, const char *text)
{
    tai_web_job_put(job, buffer, text, strlen(text));
}

/* Takes ownership of the buffer's bytes, NUL-terminates them, and leaves the buffer empty. */
const char *tai_web_job_keep(struct web_job *job, struct buffer *buffer);
const char *tai_web_job_copy(struct web_job *job, struct span text);
const char *tai_web_job_format(struct web_job *job, const char *format, ...) PRINTF(2, 3);

/* A string list is a buffer of pointers. Adding a duplicate does nothing, and returns false. */
bool tai_web_job_list(struct web_job *job, struct buffer *list, const char *text);
bool tai_list_has(const struct buffer *list, const char *text);

#define list_items(list) buffer_items(list, const char *)
#define list_count(list) buffer_count(list, const char *)

/* In sources.c. `from` is the location that refers to the file. */
void tai_web_job_find(struct web_job *job, struct resource *found, const char *path);
struct span tai_web_job_read(struct web_job *job, const char *path, struct place from);

/* Returns the text as UTF-8, with line feeds and without a byte-order mark. */
const char *tai_web_job_read_text(struct web_job *job, const char *path, struct place from);

/* Whether the JavaScript client is served at this path when no folder has the file. */
bool tai_is_client_script(const char *path);
struct span tai_client_script(void);

/* Lists a folder of the resource path, sorted. `folder` ends with a slash, or is "". */
void tai_web_job_list_folder(struct web_job *job, const char *folder, struct buffer *names);

unsigned tai_lines_in(const char *text, size_t size);

#endif
