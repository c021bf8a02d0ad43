/*
 * Serves a site from a pack.
 *
 * - Nothing here may call the code that builds pages, so that a static link can omit it.
 */
#include "web/pack.h"
#include "web/publish.h"

#include <tellask/tellask.h>

typedef struct {
    struct pack pack;
    struct buffer file;
} packed_site;
TA_ACTOR(packed_site, ta_http, TA_ON_STOP(stop));

static void stop(packed_site *self, ta_ctx *cx)
{
    (void)cx;
    tai_pack_close(&self->pack);
    tai_buffer_free(&self->file);
}

static int packed_site_serve(packed_site *self, ta_ctx *cx, http_promise reply,
                             ta_http_request request)
{
    const struct asset_cache *cache = &self->pack.cache;
    char path[PATH_BYTES];
    if (!tai_file_response_begin(cx, reply, &request, path))
        return TA_OK;
    const asset *found = tai_asset_cache_find(cache, path);
    if (!found && tai_asset_cache_has_under(cache, ta_fmt(cx, "%s/", path)))
        return tai_file_response_folder(cx, reply, &request);
    if (!found && tai_file_response_may_fall_back(&request))
        found = tai_asset_cache_find(cache, self->pack.index.fallback);
    return found ? tai_file_response_asset(cx, reply, &request, found, false)
                 : tai_file_response_missing(cx, reply);
}

static int serve(ta_ctx *cx, const char *url, packed_site *site, const char *name, ta_bytes bytes,
                 const ta_listen_options *listen)
{
    const char *problem = tai_pack_open(&site->pack, bytes);
    ta_ref(ta_http) actor = problem ? (ta_ref(ta_http)){0} : ta_spawn(cx, packed_site, site);
    if (actor.id)
        return tai_site_publish(cx, url, actor, listen);
    stop(site, cx);
    return problem ? tai_site_refuse(cx, ta_fmt(cx, "%s: %s", name, problem))
                   : ta_last_error(cx)->code;
}

int ta_raw_serve_packed(ta_ctx *cx, const char *url, ta_bytes pack, const ta_listen_options *listen)
{
    return serve(cx, url, &(packed_site){0}, "the pack in memory", pack, listen);
}

int ta_raw_serve_pack(ta_ctx *cx, const char *url, const char *file,
                      const ta_listen_options *listen)
{
    packed_site site = {0};
    int problem = tai_file_read(file, 0, 0, SIZE_MAX, &site.file);
    if (!problem)
        return serve(cx, url, &site, file, (ta_bytes){site.file.bytes, site.file.size}, listen);
    stop(&site, cx);
    return tai_site_refuse(cx, ta_fmt(cx, "%s: %s", file, strerror(problem)));
}
