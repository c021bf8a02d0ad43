/*
 * Polls the watched files, and answers the pages that wait for a change.
 */
#include "web/watch.h"

#include <inttypes.h>
#include <openssl/rand.h>
#include <stdio.h>
#include <tellask/heap.h>

enum { PERIOD_MS = 150, LOOKS_AN_ASK = 4, MOST_WATCHED = 4096 };

/* From src/web/CMakeLists.txt. A NUL follows each. */
extern const unsigned char tai_web_explorer[], tai_web_reload[];

struct watch {
    const recipe *recipe;
    const char *origin; /* of the site's URL */
    char token[33];     /* for pages; "" if they need none */
    unsigned owners;
    uint32_t version; /* it differs between runs, so a restart reloads too */
    struct buffer sightings;
    size_t oldest;
    struct buffer waiters;
    unsigned looks;
    bool is_looking;
};

/*
 * Answers true when `version` is not the latest. After a short wait it answers false, and the page
 * asks again. The wait is short because a server that shuts down waits for pending asks.
 */
#define watcher_METHODS TA_ASK(bool, changed, (uint32_t, version))
TA_INTERFACE(watcher);

typedef struct {
    struct watch *watch;
} fd_watcher;
TA_ACTOR(fd_watcher, watcher, TA_ON_STOP(stop));

#define sightings_of(watch) buffer_items(&(watch)->sightings, sighting)
#define sighting_count(watch) buffer_count(&(watch)->sightings, sighting)

void tai_watch_close(struct watch *watch, ta_ctx *cx)
{
    if (!watch || --watch->owners > 0)
        return;
    for (size_t i = 0; i < sighting_count(watch); i++)
        ta_free((void *)sightings_of(watch)[i].path);
    tai_buffer_free(&watch->sightings);
    tai_buffer_free(&watch->waiters);
    ta_drop(cx, watch->recipe);
    ta_free((void *)watch->origin);
    ta_free(watch);
}

static void stop(fd_watcher *self, ta_ctx *cx)
{
    tai_watch_close(self->watch, cx);
}

static void wake(struct watch *watch, ta_ctx *cx, bool has_changed)
{
    ta_promise(bool) *waiters = buffer_items(&watch->waiters, ta_promise(bool));
    for (size_t i = 0; i < buffer_count(&watch->waiters, ta_promise(bool)); i++)
        ta_reply(cx, bool, waiters[i], has_changed);
    watch->waiters.size = 0;
}

/* A page that is loading gets the current file, so only waiting pages are notified. */
void tai_watch_note(struct watch *watch, ta_ctx *cx, sighting seen)
{
    if (!watch)
        return;
    for (size_t i = 0; i < sighting_count(watch); i++) {
        sighting *known = &sightings_of(watch)[i];
        if (strcmp(known->path, seen.path) == 0) {
            if (known->stamp != seen.stamp)
                wake(watch, cx, true);
            known->stamp = seen.stamp;
            return;
        }
    }
    if (!(seen.path = tai_text_copy(seen.path, strlen(seen.path))))
        return;
    if (sighting_count(watch) == MOST_WATCHED) {
        sighting *oldest = &sightings_of(watch)[watch->oldest++ % MOST_WATCHED];
        ta_free((void *)oldest->path);
        *oldest = seen;
    } else if (!tai_buffer_append(&watch->sightings, &seen, sizeof seen)) {
        ta_free((void *)seen.path);
    }
}

/* Returns the dependencies that have changed. */
TA_TASK(look_again, ta_list(sighting), (ta_list(ta_str), folders), (ta_list(sighting), known))
{
    sighting *changed = ta_task_alloc(task, (known.count + 1) * sizeof *changed);
    if (!changed)
        return TA_ENOMEM;
    result->items = changed;
    result->count = 0;
    for (size_t i = 0; i < known.count; i++) {
        struct resource found;
        tai_resource_find(&found, folders, known.items[i].path);
        if (found.facts.stamp != known.items[i].stamp)
            changed[result->count++] = (sighting){known.items[i].path, found.facts.stamp};
    }
    return TA_OK;
}

static void look_soon(fd_watcher *self, ta_ctx *cx);

TA_STEP(looked, fd_watcher, ta_list(sighting))
{
    (void)error;
    struct watch *watch = self->watch;
    for (size_t i = 0; i < value.count; i++)
        tai_watch_note(watch, cx, value.items[i]);
    watch->version += value.count > 0;
    if (++watch->looks % LOOKS_AN_ASK == 0)
        wake(watch, cx, false);
    watch->is_looking = false;
    look_soon(self, cx);
    return TA_OK;
}

TA_STEP(look, fd_watcher, void)
{
    (void)error;
    struct watch *watch = self->watch;
    ta_list(sighting) known = {sightings_of(watch), sighting_count(watch)};
    watch->is_looking =
        ta_then(self, cx, ta_offload(ta_detached(cx), look_again, watch->recipe->folders, known),
                looked) == TA_LATER;
    return TA_OK;
}

static void look_soon(fd_watcher *self, ta_ctx *cx)
{
    if (!self->watch->is_looking && self->watch->waiters.size > 0)
        self->watch->is_looking = ta_then(self, cx, ta_after(cx, PERIOD_MS), look) == TA_LATER;
}

static int fd_watcher_changed(fd_watcher *self, ta_ctx *cx, ta_promise(bool) reply,
                              uint32_t version)
{
    if (version != self->watch->version)
        return ta_reply(cx, bool, reply, true);
    if (!tai_buffer_append(&self->watch->waiters, &reply, sizeof reply))
        return TA_ENOMEM;
    look_soon(self, cx);
    return TA_LATER;
}

static bool make_token(struct watch *watch)
{
    uint64_t words[2];
    return RAND_bytes((unsigned char *)words, sizeof words) == 1 &&
           snprintf(watch->token, sizeof watch->token, "%016" PRIx64 "%016" PRIx64, words[0],
                    words[1]) > 0;
}

static bool publish(struct watch *watch, ta_ctx *cx, ta_ref(watcher) actor, const char *query,
                    const ta_site_options *options)
{
    const char *token = options->listen ? options->listen->token : NULL;
    bool has_token = token || strstr(query, "?token_file=") || strstr(query, "&token_file=");
    if (!has_token && !options->expose_development) {
        if (!make_token(watch))
            return false;
        token = watch->token;
    }
    const char *url =
        ta_fmt(cx, "%s%s" OWN_FOLDER "%s", watch->origin, watch->recipe->prefix, query);
    return ta_listen_with(cx, url, actor, &(ta_listen_options){.token = token}) == TA_OK;
}

struct watch *tai_watch_open(ta_ctx *cx, const recipe *given, const char *url, const char *query,
                             const ta_site_options *options)
{
    const char *host = strstr(url, "//") + 2;
    size_t origin_size = (size_t)(host - url) + strcspn(host, "/?");
    struct watch *watch = tai_alloc_zeroed(sizeof *watch);
    if (!watch)
        return NULL;
    *watch = (struct watch){.recipe = ta_keep(cx, recipe, *given),
                            .origin = tai_text_copy(url, origin_size),
                            .owners = 1,
                            .version = (uint32_t)(ta_now(cx) >> 10)};
    ta_ref(watcher) actor = watch->recipe && watch->origin
                                ? ta_spawn(cx, fd_watcher, &(fd_watcher){watch})
                                : (ta_ref(watcher)){0};
    watch->owners += actor.id != 0;
    if (watch->recipe && actor.id && publish(watch, cx, actor, query, options))
        return watch;
    if (actor.id)
        ta_stop(cx, actor);
    tai_watch_close(watch, cx);
    return NULL;
}

uint32_t tai_watch_version(const struct watch *watch)
{
    return watch->version;
}

const char *tai_watch_tag(const struct watch *watch, ta_ctx *cx)
{
    return ta_fmt(
        cx, "\n<script src=\"%s" OWN_FOLDER "/reload.js?%u\" data-token=\"%s\" async></script>\n",
        watch->recipe->prefix, watch->version, watch->token);
}

/* The paths of the listeners that share the site's port. */
static const char *list_listeners(const struct watch *watch, ta_ctx *cx)
{
    const char *list = "";
    const char *url;
    size_t size = strlen(watch->origin);
    for (size_t i = 0; (url = ta_listener_url(cx, i)); i++) {
        bool is_beside = strncmp(url, watch->origin, size) == 0 && strchr("/?", url[size]);
        if (is_beside && !strstr(url, OWN_FOLDER) && !strpbrk(url, "\"\\"))
            list = ta_fmt(cx, "%s%s\"%s%s\"", list, *list ? "," : "", url[size] == '/' ? "" : "/",
                          url + size);
    }
    return ta_fmt(cx, "[%s]\n", list);
}

int tai_watch_serve(const struct watch *watch, ta_ctx *cx, http_promise reply,
                    const ta_http_request *request)
{
    const char *name = request->rest + strlen(OWN_FOLDER);
    if (strcmp(name, "/explorer") == 0)
        return tai_answer_text(cx, reply, 200, "text/html; charset=utf-8",
                               (const char *)tai_web_explorer);
    if (strcmp(name, "/reload.js") == 0)
        return tai_answer_text(cx, reply, 200, "text/javascript", (const char *)tai_web_reload);
    if (strcmp(name, "/actors") == 0)
        return tai_answer_text(cx, reply, 200, "application/json", list_listeners(watch, cx));
    return tai_answer_missing(cx, reply);
}
