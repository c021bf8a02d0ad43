/*
 * Runs esbuild. It runs in the build's temporary work folder, and sees only what is put there.
 */
#ifndef WEB_ESBUILD_H
#define WEB_ESBUILD_H

#include "web/job.h"

/* Returns the absolute path of a file in the work folder. The first call creates the folder. */
const char *tai_workshop_path(struct web_job *job, const char *name);
void tai_workshop_write(struct web_job *job, const char *name, const char *text);
void tai_workshop_make_folder(struct web_job *job, const char *name);

/* Removes the work folder. The next use creates an empty one. */
void tai_workshop_discard(struct web_job *job);

/* NULL if there is no such file. */
const char *tai_workshop_read(struct web_job *job, const char *name);

/* esbuild's first error. The location's path is relative to the work folder, or NULL. */
struct complaint {
    const char *message;
    struct place place;
    bool is_absent; /* esbuild is not installed */
};

/* `words` is the argument list, and is freed. The result's message is NULL on success. */
struct complaint tai_esbuild_run(struct web_job *job, struct buffer *words);

/* A script or a style sheet to minify in place. It is left alone if its meaning would change. */
struct piece {
    const char **text;
    struct place place;
    bool is_script;
};

void tai_esbuild_minify(struct web_job *job, const struct piece *pieces, size_t count);

#endif
