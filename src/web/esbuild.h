/*
 * Running esbuild. It works in the job's workshop, where it finds only what is put there.
 */
#ifndef WEB_ESBUILD_H
#define WEB_ESBUILD_H

#include "web/job.h"

/* The absolute path of a file in the workshop, which is made at the first use. */
const char *tai_workshop_path(struct web_job *job, const char *name);
void tai_workshop_write(struct web_job *job, const char *name, const char *text);
void tai_workshop_make_folder(struct web_job *job, const char *name);

/* Removes the workshop. The next use makes an empty one. */
void tai_workshop_discard(struct web_job *job);

/* NULL if there is no such file. */
const char *tai_workshop_read(struct web_job *job, const char *name);

/* esbuild's first error. The place's path is in the workshop, or NULL. */
struct complaint {
    const char *message;
    struct place place;
    bool is_absent; /* there is no esbuild */
};

/* `words` is a list of arguments, and is freed. The message is NULL if all went well. */
struct complaint tai_esbuild_run(struct web_job *job, struct buffer *words);

/* A script or a style sheet, whose text is replaced, unless that would change its meaning. */
struct piece {
    const char **text;
    struct place place;
    bool is_script;
};

void tai_esbuild_minify(struct web_job *job, const struct piece *pieces, size_t count);

#endif
