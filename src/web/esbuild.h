/*
 * Runs esbuild. It runs in the build's temporary work folder, and sees only what is put there.
 */
#ifndef WEB_ESBUILD_H
#define WEB_ESBUILD_H

#include "web/build.h"

/* Returns the absolute path of a file in the work folder. The first call creates the folder. */
const char *tai_work_folder_path(struct build *build, const char *name);
void tai_work_folder_write(struct build *build, const char *name, const char *text);
void tai_work_folder_make_folder(struct build *build, const char *name);

/* Removes the work folder. The next use creates an empty one. */
void tai_work_folder_discard(struct build *build);

/* NULL if there is no such file. */
const char *tai_work_folder_read(struct build *build, const char *name);

/* esbuild's first error. The location's path is relative to the work folder, or NULL. */
struct esbuild_error {
    const char *message;
    struct source_location location;
    bool is_absent; /* esbuild is not installed */
};

/* `words` is the argument list, and is freed. The result's message is NULL on success. */
struct esbuild_error tai_esbuild_run(struct build *build, struct buffer *words);

/* A script or a style sheet to minify in place. It is left alone if its meaning would change. */
struct minify_item {
    const char **text;
    struct source_location location;
    bool is_script;
};

void tai_esbuild_minify(struct build *build, const struct minify_item *pieces, size_t count);

#endif
