/*
 * Development: noticing that a file has changed, and the pages under /.tellask.
 *
 * Only the paths that have been asked for are watched, the missing ones too; so a large
 * node_modules costs nothing, and a new file that overrides another is seen.
 *
 * The watcher answers only those whom the site answers. It requires the site's token or, unless the
 * site is exposed, a random one that it puts into each page.
 */
#ifndef WEB_WATCH_H
#define WEB_WATCH_H

#include "web/answer.h"
#include "web/job.h"

#include <tellask/tellask.h>
#include <tellask/web.h>

#define OWN_FOLDER "/.tellask"

/* It is shared by a site and its watcher, which are on one loop, and is freed with the last. */
struct watch;

/* Publishes the watcher under the site's URL, which has its port resolved. NULL on failure. */
struct watch *tai_watch_open(ta_ctx *cx, const recipe *given, const char *url, const char *query,
                             const ta_site_options *options);
void tai_watch_close(struct watch *watch, ta_ctx *cx);

/* For NULL it does nothing. */
void tai_watch_note(struct watch *watch, ta_ctx *cx, sighting seen);

/* What a page ends with, to be reloaded. It lasts until the turn ends. */
const char *tai_watch_tag(const struct watch *watch, ta_ctx *cx);
uint32_t tai_watch_version(const struct watch *watch);

/* For a request under OWN_FOLDER. */
int tai_watch_serve(const struct watch *watch, ta_ctx *cx, http_promise reply,
                    const ta_http_request *request);

#endif
