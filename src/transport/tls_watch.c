#include "transport/tls_watch.h"

#include "transport/url.h"

#include <stdio.h>
#include <tellask/heap.h>

enum { WATCH_MS = 1000 };

struct tls_watch {
    struct pool_job job;
    ta_ctx *cx; /* NULL once the watch is closed */
    struct url url;
    struct tls *current;
    struct timer timer;
    bool is_in_pool;

    /* The job owns these while it is in the pool. */
    uint64_t digest;
    struct tls *reloaded;
    struct error error;
};

static uint64_t digest_files(const struct url *url)
{
    static const char *const options[] = {"cert", "key", "ca"};
    uint64_t digest = 0;
    for (size_t i = 0; i < count_of(options); i++) {
        const char *name = tai_url_setting(url, options[i], 0);
        FILE *file = name ? fopen(name, "rbe") : NULL;
        uint64_t words[512] = {0};
        for (size_t size = 0; file && size < 16 * MIB && fread(words, 1, sizeof words, file) > 0;) {
            for (size_t k = 0; k < count_of(words); words[k++] = 0)
                digest = table_secret_key(words[k], digest);
            size += sizeof words;
        }
        if (file)
            fclose(file);
    }
    return digest;
}

static void reload(struct pool_job *job)
{
    struct tls_watch *watch = container_of(job, struct tls_watch, job);
    uint64_t digest = digest_files(&watch->url);
    watch->error.view.code = TA_OK;
    if (digest != watch->digest)
        watch->reloaded = tai_tls_open(&watch->url, true, &watch->error);
    watch->digest = digest;
}

static void free_watch(struct pool_job *job)
{
    struct tls_watch *watch = container_of(job, struct tls_watch, job);
    tai_tls_release(watch->current);
    tai_tls_release(watch->reloaded);
    tai_url_free(&watch->url);
    ta_free(watch);
}

static void on_timer(ta_ctx *cx, struct timer *timer)
{
    struct tls_watch *watch = container_of(timer, struct tls_watch, timer);
    struct error ignored;
    tai_timers_set(&cx->timers, timer, tai_loop_later(cx, WATCH_MS), on_timer);
    watch->is_in_pool =
        watch->is_in_pool || cx->host->submit(cx->host, &watch->job, &ignored) == TA_OK;
}

static void on_reloaded(struct pool_job *job)
{
    struct tls_watch *watch = container_of(job, struct tls_watch, job);
    watch->is_in_pool = false;
    if (!watch->cx) {
        free_watch(job);
    } else if (watch->reloaded) {
        tai_tls_release(watch->current);
        watch->current = watch->reloaded;
        watch->reloaded = NULL;
    } else if (watch->error.view.code != TA_OK) {
        ta_log(watch->cx, "%s; the certificate before it stays in use", watch->error.view.message);
    }
}

struct tls_watch *tai_tls_watch_open(ta_ctx *cx, const struct url *url)
{
    struct tls_watch *watch = tai_alloc_zeroed(sizeof *watch);
    if (!watch || !tai_timers_reserve(&cx->timers, 1)) {
        ta_free(watch);
        tai_error_no_memory(&cx->error);
        return NULL;
    }
    watch->job = (struct pool_job){.run = reload, .done = on_reloaded, .abandon = free_watch};
    watch->cx = cx;
    watch->digest = digest_files(url);
    watch->timer.is_weak = true;
    tai_timers_set(&cx->timers, &watch->timer, tai_loop_later(cx, WATCH_MS), on_timer);
    if (tai_url_parse(&watch->url, span_of(url->text), URL_TO_LISTEN, &cx->error) == TA_OK &&
        (watch->current = tai_tls_open(url, true, &cx->error)))
        return watch;
    tai_tls_watch_close(watch);
    return NULL;
}

struct tls *tai_tls_watch_current(const struct tls_watch *watch)
{
    return watch ? watch->current : NULL;
}

void tai_tls_watch_close(struct tls_watch *watch)
{
    if (!watch)
        return;
    tai_timers_clear(&watch->cx->timers, &watch->timer);
    tai_timers_unreserve(&watch->cx->timers, 1);
    watch->cx = NULL;
    if (!watch->is_in_pool)
        free_watch(&watch->job);
}
