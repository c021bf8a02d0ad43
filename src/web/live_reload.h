/*
 * Live reload for development, and the pages under /.tellask.
 *
 * - Only paths that have been requested are watched, including missing ones. So a large
 *   node_modules costs nothing, and a new file that overrides another is noticed.
 * - The watcher serves the same callers as the site. It requires the site's token. Without one, and
 *   unless the site is exposed, it requires a random token that it puts into each page.
 */
#ifndef WEB_LIVE_RELOAD_H
#define WEB_LIVE_RELOAD_H

#include "web/build.h"
#include "web/file_response.h"

#include <tellask/tellask.h>
#include <tellask/web.h>

#define OWN_FOLDER "/.tellask"

/* A site and its watcher actor share this, on one loop. The last of the two frees it. */
struct live_reload;

/* Publishes the watcher under the site's URL, which has its port resolved. NULL on failure. */
struct live_reload *tai_live_reload_open(ta_ctx *cx, const site_config *given, const char *url,
                                         const char *query, const ta_site_options *options);
void tai_live_reload_close(struct live_reload *reload, ta_ctx *cx);

/* Adds a file to watch. It does nothing if the first argument is NULL. */
void tai_live_reload_note(struct live_reload *reload, ta_ctx *cx, dependency seen);

/* Returns the script tag that reloads a page. It lasts until the turn ends. */
const char *tai_live_reload_tag(const struct live_reload *reload, ta_ctx *cx);
uint32_t tai_live_reload_version(const struct live_reload *reload);

/* Serves a request under OWN_FOLDER. */
int tai_live_reload_serve(const struct live_reload *reload, ta_ctx *cx, http_promise reply,
                          const ta_http_request *request);

#endif
