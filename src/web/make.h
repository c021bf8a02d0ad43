/*
 * Making the asset of a path: a page is put together, and in production all is minified and
 * compressed.
 */
#ifndef WEB_MAKE_H
#define WEB_MAKE_H

#include "web/answer.h"
#include "web/job.h"

#include <tellask/web.h>

/* A larger file is served as it is, unless it is a page. */
#define MOST_MADE_BYTES (8 * MIB)

/* Its parts are the job's. `imports` is as for tai_page_make. */
asset tai_make(struct web_job *job, const char *path, struct buffer *imports);

/* Checks the options. Its strings are those of `job`, whose error says what is wrong. */
recipe tai_recipe_of(struct web_job *job, const ta_site_options *given, const char *prefix);

#endif
