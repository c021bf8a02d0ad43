/*
 * The blocking work of a site, as futures.
 */
#ifndef WEB_TASKS_H
#define WEB_TASKS_H

#include "web/answer.h"
#include "web/job.h"

TA_STRUCT(finding, (uint8_t, kind), (uint64_t, size), (int64_t, modified), (uint64_t, stamp),
          (ta_str, real));

/* `failure` is "" if the asset was built. */
TA_STRUCT(making, (asset, made), (ta_str, failure), (ta_list(sighting), sightings));

ta_future(finding) tai_task_find(ta_ctx *cx, folder_list folders, const char *path);

/* It fails if the file has changed. */
ta_future(ta_bytes) tai_task_read(ta_ctx *cx, finding found, uint64_t offset, size_t size);
ta_future(making) tai_task_make(ta_ctx *cx, const recipe *recipe, const char *path);

#endif
