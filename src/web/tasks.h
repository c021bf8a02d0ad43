/*
 * The blocking work of a site, as futures.
 */
#ifndef WEB_TASKS_H
#define WEB_TASKS_H

#include "web/build.h"
#include "web/file_response.h"

TA_STRUCT(lookup_result, (uint8_t, kind), (uint64_t, size), (int64_t, modified), (uint64_t, stamp),
          (ta_str, real));

/* `failure` is "" if the asset was built. */
TA_STRUCT(build_result, (asset, made), (ta_str, failure), (ta_list(dependency), dependencies));

ta_future(lookup_result) tai_task_find(ta_ctx *cx, folder_list folders, const char *path);

/* It fails if the file has changed. */
ta_future(ta_bytes) tai_task_read(ta_ctx *cx, lookup_result found, uint64_t offset, size_t size);
ta_future(build_result) tai_task_build(ta_ctx *cx, const site_config *config, const char *path);

#endif
