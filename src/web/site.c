/*
 * Serves a site from folders.
 *
 * - Its actor never touches a file. Lookups, reads and builds are tasks on the thread pool.
 * - One asset is built at a time, so a flood of requests takes one thread and one esbuild.
 * - Sources, errors and the explorer are shown only to local requests, unless the site is exposed.
 * - In production, built assets are cached, up to a limit.
 */
#include "web/make.h"
#include "web/media.h"
#include "web/publish.h"
#include "web/shelf.h"
#include "web/tasks.h"
#include "web/watch.h"

#include <inttypes.h>
#include <tellask/heap.h>

/* Cached assets may take max_buffer_bytes divided by this. */
enum { SHELF_SHARE = 8 };

/* A request that waits for its asset to be built. */
TA_STRUCT(order, (ta_promise(ta_http_response), reply), (ta_http_request, request), (ta_str, path));

typedef struct {
    const recipe *recipe;
    struct watch **watch; /* it is opened once the port is known */
    struct shelf shelf;
    size_t evictions;
    struct buffer orders; /* pending requests, oldest first */
    bool is_making;
    bool is_exposed;
} site;
TA_ACTOR(site, ta_http, TA_ON_STOP(stop));

#define orders_of(self) buffer_items(&(self)->orders, const order *)
#define order_count(self) buffer_count(&(self)->orders, const order *)

static void stop(site *self, ta_ctx *cx)
{
    for (size_t i = 0; i < order_count(self); i++)
        ta_drop(cx, orders_of(self)[i]);
    for (size_t i = 0; i < shelf_count(&self->shelf); i++)
        ta_drop(cx, shelf_assets(&self->shelf)[i]);
    tai_buffer_free(&self->orders);
    tai_buffer_free(&self->shelf.assets);
    tai_watch_close(self->watch ? *self->watch : NULL, cx);
    ta_free((void *)self->watch);
    ta_drop(cx, self->recipe);
}

/* Built assets. */

/* In development the error is a page, which reloads once the error is fixed. */
static int answer_failure(const site *self, ta_ctx *cx, const order *asked, const char *message)
{
    if (self->recipe->is_production && !asked->request.is_local)
        message = "this cannot be made; the server's log says why";
    if (asked->request.more)
        return ta_fail(cx, asked->reply, "web.failed", "%s", message);
    if (!*self->watch)
        return tai_answer_text(cx, asked->reply, 500, PLAIN_TEXT, ta_fmt(cx, "%s\n", message));
    char escaped[4 * KIB];
    struct text text = {escaped, 0, sizeof escaped - 1};
    for (const char *c = message; *c; c++)
        text_add_span(&text, *c == '<'   ? span_of("&lt;")
                             : *c == '&' ? span_of("&amp;")
                                         : (struct span){c, 1});
    escaped[text.size] = '\0';
    return tai_answer_text(
        cx, asked->reply, 500, "text/html; charset=utf-8",
        ta_fmt(cx,
               "<!doctype html>\n<meta name=\"color-scheme\" content=\"light dark\">\n"
               "<title>The page cannot be made</title>\n<h1>The page cannot be "
               "made</h1>\n<p><code>%s</code></p>%s",
               escaped, tai_watch_tag(*self->watch, cx)));
}

/* In development the body is sent whole, because each further piece would rebuild it. */
static int answer_made(const site *self, ta_ctx *cx, const order *asked, asset made)
{
    const char *use = ta_http_find(&asked->request, "sec-fetch-dest");
    bool is_shown =
        tai_media_of(made.path)->kind == MEDIA_PAGE && !(use && strcmp(use, "empty") == 0);
    if (*self->watch && is_shown) {
        const char *text = ta_fmt(cx, "%.*s%s", (int)made.plain.size,
                                  made.plain.size ? (const char *)made.plain.data : "",
                                  tai_watch_tag(*self->watch, cx));
        made.plain = (ta_bytes){text, strlen(text)};
        made.tag = ta_fmt(cx, "%s.%x", made.tag, tai_watch_version(*self->watch));
    }
    return tai_answer_asset(cx, asked->reply, &asked->request, &made,
                            !tai_shelf_find(&self->shelf, made.path));
}

/* Any asset may be evicted. A site that fills the cache has more assets than are in use. */
static void keep(site *self, ta_ctx *cx, const asset *made)
{
    size_t most = ta_get_limits(cx)->max_buffer_bytes / SHELF_SHARE;
    while (shelf_count(&self->shelf) > 0 && self->shelf.bytes + made->plain.size > most)
        ta_drop(cx, tai_shelf_take(&self->shelf,
                                   (self->evictions += 7919) % shelf_count(&self->shelf)));
    const asset *kept = ta_keep(cx, asset, *made);
    if (kept && !tai_shelf_add(&self->shelf, kept))
        ta_drop(cx, kept);
}

static void make_next(site *self, ta_ctx *cx);

/* In development a later request may follow an edit, so only the first gets this result. */
TA_STEP(has_made, site, making)
{
    const char *path = ta_fmt(cx, "%s", orders_of(self)[0]->path);
    const char *failure = error ? error->message : *value.failure ? value.failure : NULL;
    for (size_t i = 0; i < value.sightings.count; i++)
        tai_watch_note(*self->watch, cx, value.sightings.items[i]);
    if (failure)
        ta_log(cx, "%s", failure);
    else if (self->recipe->is_production)
        keep(self, cx, &value.made);

    size_t left = 0;
    for (size_t i = 0; i < order_count(self); i++) {
        const order *asked = orders_of(self)[i];
        if (i > 0 && ta_awaited(cx, asked->reply) &&
            (!self->recipe->is_production || strcmp(asked->path, path) != 0)) {
            orders_of(self)[left++] = asked;
            continue;
        }
        if (failure)
            answer_failure(self, cx, asked, failure);
        else
            answer_made(self, cx, asked, value.made);
        ta_drop(cx, asked);
    }
    self->orders.size = left * sizeof(const order *);
    self->is_making = false;
    make_next(self, cx);
    return TA_OK;
}

static void make_next(site *self, ta_ctx *cx)
{
    if (self->is_making || order_count(self) == 0)
        return;
    self->is_making = true;
    int status = ta_then(
        self, cx, tai_task_make(ta_detached(cx), self->recipe, orders_of(self)[0]->path), has_made);
    if (status != TA_LATER)
        has_made(self, cx, &(ta_error){status, ta_error_name(status), "out of memory"},
                 (making){0});
}

static int ask_for(site *self, ta_ctx *cx, order asked)
{
    const asset *kept = tai_shelf_find(&self->shelf, asked.path);
    if (kept)
        return tai_answer_asset(cx, asked.reply, &asked.request, kept, false);
    const order *copy = ta_keep(cx, order, asked);
    if (!copy || !tai_buffer_append(&self->orders, (const void *)&copy, sizeof copy)) {
        ta_drop(cx, copy);
        return TA_ENOMEM;
    }
    make_next(self, cx);
    return TA_LATER;
}

/* Files that are served straight from disk. */

static void plan_file(struct answer *answer, ta_ctx *cx, const order *asked, finding found)
{
    asset file = {.type = tai_media_of(asked->path)->type,
                  .tag = ta_fmt(cx, "%" PRIx64, found.stamp),
                  .policy = ""};
    tai_answer_plan(answer, &asked->request, &file,
                    &(struct file_facts){FILE_REGULAR, found.size, found.modified, found.stamp});
    answer->most_piece = site_piece_bytes(cx);
}

TA_STEP(has_read, site, ta_bytes, (ta_promise(ta_http_response), reply), (ta_http_request, request),
        (ta_str, path), (finding, found))
{
    (void)self;
    struct answer answer;
    if (error)
        return ta_reject(cx, reply, error);
    plan_file(&answer, cx, &(order){reply, request, path}, found);
    return tai_answer_send(cx, reply, &request, &answer, value.data, found.stamp);
}

static int find(site *self, ta_ctx *cx, order asked);

static int answer_absence(site *self, ta_ctx *cx, order asked, finding found)
{
    const char *fallback = self->recipe->fallback;
    if (asked.request.more)
        return ta_fail(cx, asked.reply, "web.changed", "the file has gone while it was being sent");
    if (found.kind == FILE_FOLDER && !tai_path_has_ending(asked.request.rest, "/"))
        return tai_answer_folder(cx, asked.reply, &asked.request);
    if (*fallback && strcmp(asked.path, fallback) != 0 && tai_answer_may_fall_back(&asked.request))
        return find(self, cx, (order){asked.reply, asked.request, fallback});
    return tai_answer_missing(cx, asked.reply);
}

TA_STEP(has_found, site, finding, (ta_promise(ta_http_response), reply), (ta_http_request, request),
        (ta_str, path))
{
    order asked = {reply, request, path};
    enum media_kind kind = tai_media_of(path)->kind;
    if (error)
        return ta_reject(cx, reply, error);
    tai_watch_note(*self->watch, cx, (sighting){path, value.stamp});
    if (value.kind == FILE_NONE && tai_is_client_script(path))
        return ask_for(self, cx, asked);
    if (value.kind != FILE_REGULAR)
        return answer_absence(self, cx, asked, value);
    if (kind == MEDIA_PAGE ||
        (self->recipe->is_production && kind != MEDIA_DENSE && value.size <= MOST_MADE_BYTES))
        return ask_for(self, cx, asked);

    struct answer answer;
    plan_file(&answer, cx, &asked, value);
    size_t size = tai_answer_piece(&answer, &request);
    if (size == 0)
        return tai_answer_send(cx, reply, &request, &answer, "", value.stamp);
    return ta_then(self, cx, tai_task_read(cx, value, answer.start + request.offset, size),
                   has_read, reply, request, path, value);
}

static int find(site *self, ta_ctx *cx, order asked)
{
    const asset *kept = tai_shelf_find(&self->shelf, asked.path);
    if (kept)
        return tai_answer_asset(cx, asked.reply, &asked.request, kept, false);
    return ta_then(self, cx, tai_task_find(cx, self->recipe->folders, asked.path), has_found,
                   asked.reply, asked.request, asked.path);
}

static int site_serve(site *self, ta_ctx *cx, http_promise reply, ta_http_request request)
{
    char path[PATH_BYTES];
    if (!self->recipe->is_production && !self->is_exposed && !request.is_local)
        return tai_answer_text(cx, reply, 403, PLAIN_TEXT,
                               "a site in development answers only its own machine, in HTTP/1.1 "
                               "and through no proxy; serve it with --production, or with "
                               "--expose-development to show its sources to all\n");
    if (*self->watch && strncmp(request.rest, OWN_FOLDER "/", strlen(OWN_FOLDER "/")) == 0)
        return tai_watch_serve(*self->watch, cx, reply, &request);
    return tai_answer_begin(cx, reply, &request, path)
               ? find(self, cx, (order){reply, request, path})
               : TA_OK;
}

/* Starting. */

static int open_watch(ta_ctx *cx, const site *opened, const char *url,
                      const ta_site_options *options)
{
    size_t last = 0;
    while (ta_listener_url(cx, last + 1))
        last++;
    const char *resolved = ta_fmt(cx, "%s", ta_listener_url(cx, last));
    if (*resolved && (*opened->watch = tai_watch_open(cx, opened->recipe, resolved,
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
    struct web_job job = {0};
    recipe made =
        tai_recipe_of(&job, given, tai_web_job_copy(&job, (struct span){path, strcspn(path, "?")}));
    int status = job.has_failed ? tai_site_refuse(cx, job.error.view.message) : TA_OK;
    site opened = {.recipe = status == TA_OK ? ta_keep(cx, recipe, made) : NULL,
                   .watch = (struct watch **)tai_alloc_zeroed(sizeof(struct watch *)),
                   .is_exposed = options.expose_development};
    tai_web_job_free(&job);

    ta_ref(ta_http) actor =
        opened.recipe && opened.watch ? ta_spawn(cx, site, &opened) : (ta_ref(ta_http)){0};
    if (!actor.id) {
        stop(&opened, cx);
        return status == TA_OK ? tai_site_refuse(cx, "out of memory") : status;
    }
    status = tai_site_publish(cx, url, actor, options.listen);
    return status == TA_OK && !options.production ? open_watch(cx, &opened, url, &options) : status;
}
