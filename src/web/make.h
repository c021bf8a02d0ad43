/*
 * Builds the asset for a path. A page is assembled from its files. In production, assets are also
 * minified and compressed.
 */
#ifndef WEB_MAKE_H
#define WEB_MAKE_H

#include "web/answer.h"
#include "web/job.h"

#include <tellask/web.h>

/* A larger file is served as it is, unless it is a page. */
#define MOST_MADE_BYTES (8 * MIB)

/* The asset's memory belongs to the build. `imports` is as for tai_page_make. */
asset tai_make(struct web_job *job, const char *path, struct buffer *imports);

/* Validates the options. The result's strings belong to `build`, which also gets any error. */
recipe tai_recipe_of(struct web_job *job, const ta_site_options *given, const char *prefix);

#endif
