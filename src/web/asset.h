/*
 * Builds the asset for a path. A page is assembled from its files. In production, assets are also
 * minified and compressed.
 */
#ifndef WEB_ASSET_H
#define WEB_ASSET_H

#include "web/build.h"
#include "web/file_response.h"

#include <tellask/web.h>

/* A larger file is served as it is, unless it is a page. */
#define MAX_MADE_BYTES (8 * MIB)

/* The asset's memory belongs to the build. `imports` is as for tai_page_make. */
asset tai_asset_build(struct build *build, const char *path, struct buffer *imports);

/* Validates the options. The result's strings belong to `build`, which also gets any error. */
site_config tai_site_config_of(struct build *build, const ta_site_options *given,
                               const char *prefix);

#endif
