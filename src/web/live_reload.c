/*
 * Polls the watched files, and answers the pages that wait for a change.
 */
#include "web/live_reload.h"

#include <inttypes.h>
#include <openssl/rand.h>
#include <stdio.h>
#include <tellask/heap.h>

enum { PERIOD_MS = 150, POLLS_PER_ASK = 4, MAX_WATCHED = 4096 };

/* From src/web/CMakeLists.txt. A NUL follows each. */
extern const unsigned char tai_web_explorer[], tai_web_reload[];

struct live_reload {
    const site_config *config;
    const char *origin; /* of the site's URL */
    char token[33];     /* for pages; "" if they need none */
    unsigned owners;
    uint32_t version; /* it differs between runs, so a restart reloads too */
    struct buffer dependencies;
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
    struct live_reload *reload;
} reload_service;
TA_ACTOR(reload_service, watcher, TA_ON_STOP(stop));

#define dependencies_of(reload) buffer_items(&(reload)->dependencies, dependency)
#define dependency_count(reload) buffer_count(&(reload)->dependencies, dependency)

void tai_live_reload_close(struct live_reload *reload, ta_ctx *cx)
{
    if (!reload || --reload->owners > 0)
        return;
    for (size_t i = 0; i < dependency_count(reload); i++)
        ta_free((void *)dependencies_of(reload)[i].path);
    tai_buffer_free(&reload->dependencies);
    tai_buffer_free(&reload->waiters);
    ta_drop(cx, reload->config);
    ta_free((void *)reload->origin);
    ta_free(reload);
}

static void stop(reload_service *self, ta_ctx *cx)
{
    tai_live_reload_close(self->reload, cx);
}

static void wake(struct live_reload *reload, ta_ctx *cx, bool has_changed)
{
    ta_promise(bool) *waiters = buffer_items(&reload->waiters, ta_promise(bool));
    for (size_t i = 0; i < buffer_count(&reload->waiters, ta_promise(bool)); i++)
        ta_reply(cx, bool, waiters[i], has_changed);
    reload->waiters.size = 0;
}

/* A page that is loading gets the current file, so only waiting pages are notified. */
void tai_live_reload_note(struct live_reload *reload, ta_ctx *cx, dependency seen)
{
    if (!reload)
        return;
    for (size_t i = 0; i < dependency_count(reload); i++) {
        dependency *known = &dependencies_of(reload)[i];
        if (strcmp(known->path, seen.path) == 0) {
            if (known->stamp != seen.stamp)
                wake(reload, cx, true);
            known->stamp = seen.stamp;
            return;
        }
    }
    if (!(seen.path = tai_text_copy(seen.path, strlen(seen.path))))
        return;
    if (dependency_count(reload) == MAX_WATCHED) {
        dependency *oldest = &dependencies_of(reload)[reload->oldest++ % MAX_WATCHED];
        ta_free((void *)oldest->path);
        *oldest = seen;
    } else if (!tai_buffer_append(&reload->dependencies, &seen, sizeof seen)) {
        ta_free((void *)seen.path);
    }
}

/* Returns the dependencies that have changed. */
TA_TASK(look_again, ta_list(dependency), (ta_list(ta_str), folders), (ta_list(dependency), known))
{
    dependency *changed = ta_task_alloc(task, (known.count + 1) * sizeof *changed);
    if (!changed)
        return TA_ENOMEM;
    result->items = changed;
    result->count = 0;
    for (size_t i = 0; i < known.count; i++) {
        struct resource found;
        tai_resource_find(&found, folders, known.items[i].path);
        if (found.info.stamp != known.items[i].stamp)
            changed[result->count++] = (dependency){known.items[i].path, found.info.stamp};
    }
    return TA_OK;
}

static void look_soon(reload_service *self, ta_ctx *cx);

TA_STEP(looked, reload_service, ta_list(dependency))
{
    (void)error;
    struct live_reload *reload = self->reload;
    for (size_t i = 0; i < value.count; i++)
        tai_live_reload_note(reload, cx, value.items[i]);
    reload->version += value.count > 0;
    if (++reload->looks % POLLS_PER_ASK == 0)
        wake(reload, cx, false);
    reload->is_looking = false;
    look_soon(self, cx);
    return TA_OK;
}

TA_STEP(look, reload_service, void)
{
    (void)error;
    struct live_reload *reload = self->reload;
    ta_list(dependency) known = {dependencies_of(reload), dependency_count(reload)};
    reload->is_looking =
        ta_then(self, cx, ta_offload(ta_detached(cx), look_again, reload->config->folders, known),
                looked) == TA_LATER;
    return TA_OK;
}

static void look_soon(reload_service *self, ta_ctx *cx)
{
    if (!self->reload->is_looking && self->reload->waiters.size > 0)
        self->reload->is_looking = ta_then(self, cx, ta_after(cx, PERIOD_MS), look) == TA_LATER;
}

static int reload_service_changed(reload_service *self, ta_ctx *cx, ta_promise(bool) reply,
                                  uint32_t version)
{
    if (version != self->reload->version)
        return ta_reply(cx, bool, reply, true);
    if (!tai_buffer_append(&self->reload->waiters, &reply, sizeof reply))
        return TA_ENOMEM;
    look_soon(self, cx);
    return TA_LATER;
}

static bool make_token(struct live_reload *reload)
{
    uint64_t words[2];
    return RAND_bytes((unsigned char *)words, sizeof words) == 1 &&
           snprintf(reload->token, sizeof reload->token, "%016" PRIx64 "%016" PRIx64, words[0],
                    words[1]) > 0;
}

static bool publish(struct live_reload *reload, ta_ctx *cx, ta_ref(watcher) actor,
                    const char *query, const ta_site_options *options)
{
    const char *token = options->listen ? options->listen->token : NULL;
    bool has_token = token || strstr(query, "?token_file=") || strstr(query, "&token_file=");
    if (!has_token && !options->expose_development) {
        if (!make_token(reload))
            return false;
        token = reload->token;
    }
    const char *url =
        ta_fmt(cx, "%s%s" OWN_FOLDER "%s", reload->origin, reload->config->prefix, query);
    return ta_listen_with(cx, url, actor, &(ta_listen_options){.token = token}) == TA_OK;
}

struct live_reload *tai_live_reload_open(ta_ctx *cx, const site_config *given, const char *url,
                                         const char *query, const ta_site_options *options)
{
    const char *host = strstr(url, "//") + 2;
    size_t origin_size = (size_t)(host - url) + strcspn(host, "/?");
    struct live_reload *reload = tai_alloc_zeroed(sizeof *reload);
    if (!reload)
        return NULL;
    *reload = (struct live_reload){.config = ta_keep(cx, site_config, *given),
                                   .origin = tai_text_copy(url, origin_size),
                                   .owners = 1,
                                   .version = (uint32_t)(ta_now(cx) >> 10)};
    ta_ref(watcher) actor = reload->config && reload->origin
                                ? ta_spawn(cx, reload_service, &(reload_service){reload})
                                : (ta_ref(watcher)){0};
    reload->owners += actor.id != 0;
    if (reload->config && actor.id && publish(reload, cx, actor, query, options))
        return reload;
    if (actor.id)
        ta_stop(cx, actor);
    tai_live_reload_close(reload, cx);
    return NULL;
}

uint32_t tai_live_reload_version(const struct live_reload *reload)
{
    return reload->version;
}

const char *tai_live_reload_tag(const struct live_reload *reload, ta_ctx *cx)
{
    return ta_fmt(
        cx, "\n<script src=\"%s" OWN_FOLDER "/reload.js?%u\" data-token=\"%s\" async></script>\n",
        reload->config->prefix, reload->version, reload->token);
}

/* The paths of the listeners that share the site's port. */
static const char *list_listeners(const struct live_reload *reload, ta_ctx *cx)
{
    const char *list = "";
    const char *url;
    size_t size = strlen(reload->origin);
    for (size_t i = 0; (url = ta_listener_url(cx, i)); i++) {
        bool is_beside = strncmp(url, reload->origin, size) == 0 && strchr("/?", url[size]);
        if (is_beside && !strstr(url, OWN_FOLDER) && !strpbrk(url, "\"\\"))
            list = ta_fmt(cx, "%s%s\"%s%s\"", list, *list ? "," : "", url[size] == '/' ? "" : "/",
                          url + size);
    }
    return ta_fmt(cx, "[%s]\n", list);
}

int tai_live_reload_serve(const struct live_reload *reload, ta_ctx *cx, http_promise reply,
                          const ta_http_request *request)
{
    const char *name = request->rest + strlen(OWN_FOLDER);
    if (strcmp(name, "/explorer") == 0)
        return tai_file_response_text(cx, reply, 200, "text/html; charset=utf-8",
                                      (const char *)tai_web_explorer);
    if (strcmp(name, "/reload.js") == 0)
        return tai_file_response_text(cx, reply, 200, "text/javascript",
                                      (const char *)tai_web_reload);
    if (strcmp(name, "/actors") == 0)
        return tai_file_response_text(cx, reply, 200, "application/json",
                                      list_listeners(reload, cx));
    return tai_file_response_missing(cx, reply);
}
