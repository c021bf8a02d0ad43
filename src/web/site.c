/*
 * Serves a site from folders.
 *
 * - Its actor never touches a file. Lookups, reads and builds are tasks on the thread pool.
 * - One asset is built at a time, so a flood of requests takes one thread and one esbuild.
 * - Sources, errors and the explorer are shown only to local requests, unless the site is exposed.
 * - In production, built assets are cached, up to a limit.
 */
#include "web/asset.h"
#include "web/asset_cache.h"
#include "web/live_reload.h"
#include "web/media.h"
#include "web/publish.h"
#include "web/tasks.h"

#include <inttypes.h>
#include <tellask/heap.h>

/* Cached assets may take max_buffer_bytes divided by this. */
enum { CACHE_DIVISOR = 8 };

/* A request that waits for its asset to be built. */
TA_STRUCT(pending_request, (ta_promise(ta_http_response), reply), (ta_http_request, request),
          (ta_str, path));

typedef struct {
    const site_config *config;
    struct live_reload **reload; /* it is opened once the port is known */
    struct asset_cache cache;
    size_t evictions;
    struct buffer pending; /* pending requests, oldest first */
    bool is_making;
    bool is_exposed;
} site;
TA_ACTOR(site, ta_http, TA_ON_STOP(stop));

#define pending_of(self) buffer_items(&(self)->pending, const pending_request *)
#define pending_count(self) buffer_count(&(self)->pending, const pending_request *)

static void stop(site *self, ta_ctx *cx)
{
    for (size_t i = 0; i < pending_count(self); i++)
        ta_drop(cx, pending_of(self)[i]);
    for (size_t i = 0; i < asset_cache_count(&self->cache); i++)
        ta_drop(cx, asset_cache_items(&self->cache)[i]);
    tai_buffer_free(&self->pending);
    tai_buffer_free(&self->cache.assets);
    tai_live_reload_close(self->reload ? *self->reload : NULL, cx);
    ta_free((void *)self->reload);
    ta_drop(cx, self->config);
}

/* Built assets. */

/* In development the error is a page, which reloads once the error is fixed. */
static int answer_failure(const site *self, ta_ctx *cx, const pending_request *asked,
                          const char *message)
{
    if (self->config->is_production && !asked->request.is_local)
        message = "this cannot be made; the server's log says why";
    if (asked->request.more)
        return ta_fail(cx, asked->reply, "web.failed", "%s", message);
    if (!*self->reload)
        return tai_file_response_text(cx, asked->reply, 500, PLAIN_TEXT,
                                      ta_fmt(cx, "%s\n", message));
    char escaped[4 * KIB];
    struct text text = {escaped, 0, sizeof escaped - 1};
    for (const char *c = message; *c; c++)
        text_add_span(&text, *c == '<'   ? span_of("&lt;")
                             : *c == '&' ? span_of("&amp;")
                                         : (struct span){c, 1});
    escaped[text.size] = '\0';
    return tai_file_response_text(
        cx, asked->reply, 500, "text/html; charset=utf-8",
        ta_fmt(cx,
               "<!doctype html>\n<meta name=\"color-scheme\" content=\"light dark\">\n"
               "<title>The page cannot be made</title>\n<h1>The page cannot be "
               "made</h1>\n<p><code>%s</code></p>%s",
               escaped, tai_live_reload_tag(*self->reload, cx)));
}

/* In development the body is sent whole, because each further piece would rebuild it. */
static int answer_made(const site *self, ta_ctx *cx, const pending_request *asked, asset made)
{
    const char *use = ta_http_find(&asked->request, "sec-fetch-dest");
    bool is_shown =
        tai_media_of(made.path)->kind == MEDIA_PAGE && !(use && strcmp(use, "empty") == 0);
    if (*self->reload && is_shown) {
        const char *text = ta_fmt(cx, "%.*s%s", (int)made.plain.size,
                                  made.plain.size ? (const char *)made.plain.data : "",
                                  tai_live_reload_tag(*self->reload, cx));
        made.plain = (ta_bytes){text, strlen(text)};
        made.tag = ta_fmt(cx, "%s.%x", made.tag, tai_live_reload_version(*self->reload));
    }
    return tai_file_response_asset(cx, asked->reply, &asked->request, &made,
                                   !tai_asset_cache_find(&self->cache, made.path));
}

/* Any asset may be evicted. A site that fills the cache has more assets than are in use. */
static void keep(site *self, ta_ctx *cx, const asset *made)
{
    size_t max = ta_get_limits(cx)->max_buffer_bytes / CACHE_DIVISOR;
    while (asset_cache_count(&self->cache) > 0 && self->cache.bytes + made->plain.size > max)
        ta_drop(cx, tai_asset_cache_take(&self->cache, (self->evictions += 7919) %
                                                           asset_cache_count(&self->cache)));
    const asset *kept = ta_keep(cx, asset, *made);
    if (kept && !tai_asset_cache_add(&self->cache, kept))
        ta_drop(cx, kept);
}

static void make_next(site *self, ta_ctx *cx);

/* In development a later request may follow an edit, so only the first gets this result. */
TA_STEP(has_made, site, build_result)
{
    const char *path = ta_fmt(cx, "%s", pending_of(self)[0]->path);
    const char *failure = error ? error->message : *value.failure ? value.failure : NULL;
    for (size_t i = 0; i < value.dependencies.count; i++)
        tai_live_reload_note(*self->reload, cx, value.dependencies.items[i]);
    if (failure)
        ta_log(cx, "%s", failure);
    else if (self->config->is_production)
        keep(self, cx, &value.made);

    size_t left = 0;
    for (size_t i = 0; i < pending_count(self); i++) {
        const pending_request *asked = pending_of(self)[i];
        if (i > 0 && ta_awaited(cx, asked->reply) &&
            (!self->config->is_production || strcmp(asked->path, path) != 0)) {
            pending_of(self)[left++] = asked;
            continue;
        }
        if (failure)
            answer_failure(self, cx, asked, failure);
        else
            answer_made(self, cx, asked, value.made);
        ta_drop(cx, asked);
    }
    self->pending.size = left * sizeof(const pending_request *);
    self->is_making = false;
    make_next(self, cx);
    return TA_OK;
}

static void make_next(site *self, ta_ctx *cx)
{
    if (self->is_making || pending_count(self) == 0)
        return;
    self->is_making = true;
    int status =
        ta_then(self, cx, tai_task_build(ta_detached(cx), self->config, pending_of(self)[0]->path),
                has_made);
    if (status != TA_LATER)
        has_made(self, cx, &(ta_error){status, ta_error_name(status), "out of memory"},
                 (build_result){0});
}

static int ask_for(site *self, ta_ctx *cx, pending_request asked)
{
    const asset *kept = tai_asset_cache_find(&self->cache, asked.path);
    if (kept)
        return tai_file_response_asset(cx, asked.reply, &asked.request, kept, false);
    const pending_request *copy = ta_keep(cx, pending_request, asked);
    if (!copy || !tai_buffer_append(&self->pending, (const void *)&copy, sizeof copy)) {
        ta_drop(cx, copy);
        return TA_ENOMEM;
    }
    make_next(self, cx);
    return TA_LATER;
}

/* Files that are served straight from disk. */

static void plan_file(struct file_response *response, ta_ctx *cx, const pending_request *asked,
                      lookup_result found)
{
    asset file = {.type = tai_media_of(asked->path)->type,
                  .tag = ta_fmt(cx, "%" PRIx64, found.stamp),
                  .policy = ""};
    tai_file_response_plan(
        response, &asked->request, &file,
        &(struct file_info){FILE_REGULAR, found.size, found.modified, found.stamp});
    response->max_piece = site_piece_bytes(cx);
}

TA_STEP(has_read, site, ta_bytes, (ta_promise(ta_http_response), reply), (ta_http_request, request),
        (ta_str, path), (lookup_result, found))
{
    (void)self;
    struct file_response response;
    if (error)
        return ta_reject(cx, reply, error);
    plan_file(&response, cx, &(pending_request){reply, request, path}, found);
    return tai_file_response_send(cx, reply, &request, &response, value.data, found.stamp);
}

static int find(site *self, ta_ctx *cx, pending_request asked);

static int answer_absence(site *self, ta_ctx *cx, pending_request asked, lookup_result found)
{
    const char *fallback = self->config->fallback;
    if (asked.request.more)
        return ta_fail(cx, asked.reply, "web.changed", "the file has gone while it was being sent");
    if (found.kind == FILE_FOLDER && !tai_path_has_ending(asked.request.rest, "/"))
        return tai_file_response_folder(cx, asked.reply, &asked.request);
    if (*fallback && strcmp(asked.path, fallback) != 0 &&
        tai_file_response_may_fall_back(&asked.request))
        return find(self, cx, (pending_request){asked.reply, asked.request, fallback});
    return tai_file_response_missing(cx, asked.reply);
}

TA_STEP(has_found, site, lookup_result, (ta_promise(ta_http_response), reply),
        (ta_http_request, request), (ta_str, path))
{
    pending_request asked = {reply, request, path};
    enum media_kind kind = tai_media_of(path)->kind;
    if (error)
        return ta_reject(cx, reply, error);
    tai_live_reload_note(*self->reload, cx, (dependency){path, value.stamp});
    if (value.kind == FILE_NONE && tai_is_client_script(path))
        return ask_for(self, cx, asked);
    if (value.kind != FILE_REGULAR)
        return answer_absence(self, cx, asked, value);
    if (kind == MEDIA_PAGE ||
        (self->config->is_production && kind != MEDIA_DENSE && value.size <= MAX_MADE_BYTES))
        return ask_for(self, cx, asked);

    struct file_response response;
    plan_file(&response, cx, &asked, value);
    size_t size = tai_file_response_piece(&response, &request);
    if (size == 0)
        return tai_file_response_send(cx, reply, &request, &response, "", value.stamp);
    return ta_then(self, cx, tai_task_read(cx, value, response.start + request.offset, size),
                   has_read, reply, request, path, value);
}

static int find(site *self, ta_ctx *cx, pending_request asked)
{
    const asset *kept = tai_asset_cache_find(&self->cache, asked.path);
    if (kept)
        return tai_file_response_asset(cx, asked.reply, &asked.request, kept, false);
    return ta_then(self, cx, tai_task_find(cx, self->config->folders, asked.path), has_found,
                   asked.reply, asked.request, asked.path);
}

static int site_serve(site *self, ta_ctx *cx, http_promise reply, ta_http_request request)
{
    char path[PATH_BYTES];
    if (!self->config->is_production && !self->is_exposed && !request.is_local)
        return tai_file_response_text(
            cx, reply, 403, PLAIN_TEXT,
            "a site in development answers only its own machine, in HTTP/1.1 "
            "and through no proxy; serve it with --production, or with "
            "--expose-development to show its sources to all\n");
    if (*self->reload && strncmp(request.rest, OWN_FOLDER "/", strlen(OWN_FOLDER "/")) == 0)
        return tai_live_reload_serve(*self->reload, cx, reply, &request);
    return tai_file_response_begin(cx, reply, &request, path)
               ? find(self, cx, (pending_request){reply, request, path})
               : TA_OK;
}

/* Starting. */

static int open_live_reload(ta_ctx *cx, const site *opened, const char *url,
                            const ta_site_options *options)
{
    size_t last = 0;
    while (ta_listener_url(cx, last + 1))
        last++;
    const char *resolved = ta_fmt(cx, "%s", ta_listener_url(cx, last));
    if (*resolved && (*opened->reload = tai_live_reload_open(cx, opened->config, resolved,
                                                             url + strcspn(url, "?"), options)))
        return TA_OK;
    ta_unlisten(cx, resolved);
    return tai_site_refuse(cx, "the site's watcher cannot be published");
}

int ta_raw_serve(ta_ctx *cx, const char *url, const ta_site_options *given)
{
    ta_site_options options = given ? *given : (ta_site_options){0};
    url = url ? url : "";
    const char *host = strstr(url, "//");
    const char *path = host ? host + 2 + strcspn(host + 2, "/?") : "";
    struct build build = {0};
    site_config made = tai_site_config_of(
        &build, given, tai_build_copy(&build, (struct span){path, strcspn(path, "?")}));
    int status = build.has_failed ? tai_site_refuse(cx, build.error.view.message) : TA_OK;
    site opened = {.config = status == TA_OK ? ta_keep(cx, site_config, made) : NULL,
                   .reload = (struct live_reload **)tai_alloc_zeroed(sizeof(struct live_reload *)),
                   .is_exposed = options.expose_development};
    tai_build_free(&build);

    ta_ref(ta_http) actor =
        opened.config && opened.reload ? ta_spawn(cx, site, &opened) : (ta_ref(ta_http)){0};
    if (!actor.id) {
        stop(&opened, cx);
        return status == TA_OK ? tai_site_refuse(cx, "out of memory") : status;
    }
    status = tai_site_publish(cx, url, actor, options.listen);
    return status == TA_OK && !options.production ? open_live_reload(cx, &opened, url, &options)
                                                  : status;
}
