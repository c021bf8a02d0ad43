#include "spore/job.h"

#include "actor/actor.h"
#include "spore/cache.h"

#include <stdio.h>
#include <tellask/tellask.h>

/* A slice ends after this long; or, on a clock that stands still, after so many checks. */
#define SLICE_NS MILLISECOND
enum { CHECKS_A_SLICE = 256 };

/* Failing. */

int tai_job_fail(struct spore_job *job, const ta_error *error)
{
    if (!job->failure)
        job->failure = tai_error_copy(error);
    job->phase = JOB_ENDED;
    return job->failure->code;
}

int tai_job_failf(struct spore_job *job, int code, const char *name, const char *format, ...)
{
    char message[640];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    return tai_job_fail(job, &(ta_error){code, name ? name : ta_error_name(code), message});
}

ta_error tai_job_error_of(const struct spore_job *job, int status)
{
    const ta_error *last = ta_last_error(job->shown.cx);
    return last->code == status ? *last
                                : error_of(status < 0 ? status : TA_EINVAL, "a C function failed");
}

/* What a slice needs. */

void tai_job_find_again(struct spore_job *job)
{
    ta_spore_job *shown = &job->shown;
    size_t at = shown->at;
    if (shown->record)
        shown->record = job->records->find(shown->self, &at, job->choice);
    if (at != shown->at)
        shown->record = NULL;
}

uint64_t tai_job_check(struct spore_job *job)
{
    struct slice *slice = &job->slice;
    uint64_t now = ta_now(job->shown.cx);
    if (slice->checks++ == 0)
        slice->began = now;
    slice->is_over = slice->checks >= CHECKS_A_SLICE || now - slice->began >= SLICE_NS;
    return now;
}

bool tai_job_is_orphaned(const struct spore_job *job)
{
    const struct actor *actor = job->shown.cx->turn.actor;
    return actor && (actor->pauses & PAUSES_OF_STEPS);
}

/* Making and freeing. */

static void leave(struct spores *spores)
{
    if (--spores->users > 0)
        return;
    tai_cache_free(spores);
    ta_free(spores->spare);
    ta_free(spores);
}

static void on_loop_closed(ta_ctx *cx, struct owned *owned, const ta_error *why)
{
    (void)why;
    list_remove(&owned->link);
    struct spores *spores = container_of(owned, struct spores, owned);
    tai_timers_clear(&cx->timers, &spores->usher);
    tai_timers_unreserve(&cx->timers);
    cx->spores = NULL;
    leave(spores);
}

static struct spores *spores_of(ta_ctx *cx)
{
    if (likely(cx->spores))
        return cx->spores;
    uint64_t secret;
    struct spores *spores =
        cx->host->random(cx->host, &secret, sizeof secret) ? ta_alloc(sizeof *spores) : NULL;
    if (!spores || !tai_timers_reserve(&cx->timers)) {
        ta_free(spores);
        return NULL;
    }
    *spores = (struct spores){.owned.end = on_loop_closed, .users = 1, .secret = secret};
    list_init(&spores->line);
    list_init(&spores->idle);
    owned_give(cx, NULL, &spores->owned);
    return cx->spores = spores;
}

static void free_job(ta_ctx *cx, struct spore_job *job)
{
    struct spores *spores = job->spores;
    list_remove(&job->owned.link);
    list_remove(&job->in_line);
    if (job->machine)
        tai_cache_put(spores, job->machine);
    tai_output_free(job);
    if (job->failure)
        tai_error_free(job->failure);
    if (job->kept_choice)
        ta_drop(cx, job->kept_choice);
    if (job->native) {
        ta_drop(cx, job->kept_captures);
        ta_free(job->shown.state);
    }
    spores->bytes -= job->bytes;
    if (spores->spare)
        ta_free(job);
    else
        spores->spare = job;
    leave(spores);
}

static void on_actor_stopped(ta_ctx *cx, struct owned *owned, const ta_error *why)
{
    (void)why;
    free_job(cx, container_of(owned, struct spore_job, owned));
}

static void complete_options(ta_spore_options *options, const ta_limits *limits)
{
    if (options->max_record_ms == 0)
        options->max_record_ms = 1000;
    if (options->max_record_instructions == 0)
        options->max_record_instructions = 100000000;
    if (options->max_memory_bytes == 0)
        options->max_memory_bytes = limits->max_spore_bytes / 16;
    if (options->max_string_bytes == 0)
        options->max_string_bytes = options->max_memory_bytes / 16;
    if (options->max_source_bytes == 0)
        options->max_source_bytes = 64 * KIB;
    if (options->max_output_bytes == 0)
        options->max_output_bytes = 256 * MIB;

    /* Lua needs strings for its own names and messages, and a ta_value counts in 32 bits. */
    options->max_string_bytes = size_min(size_max(options->max_string_bytes, KIB), GIB);
}

/* Running. */

static int go_on(struct spore_job *job);

static void run_slice(struct spore_job *job, const ta_value *captures)
{
    job->slice = (struct slice){0};
    if (job->native)
        tai_native_run(job);
    else
        tai_chunk_run(job, captures);
}

TA_STEP(a_spore, void, void, (ta_sink(ta_value), out))
{
    struct spore_job *job = self;
    bool is_let_go = job->wait.id && error && error->code == TA_ECANCELED;
    job->wait.id = 0;
    list_remove(&job->in_line);
    if ((error && !is_let_go) || !ta_awaited(cx, out)) {
        free_job(cx, job);
        return TA_OK;
    }
    tai_output_flush(job);
    if (job->phase != JOB_ENDED && job->backlog.bytes == 0)
        run_slice(job, NULL);
    return go_on(job);
}

/*
 * Jobs that give way stand in one line, and each pass of the loop takes one. So other work waits
 * for one slice at a time, and not for one of each job.
 *
 * A job's wait ends by being canceled, since a shared library can call only the core's public API
 * for whatever has state.
 */
static void let_first_go(ta_ctx *cx, struct timer *usher)
{
    struct spores *spores = container_of(usher, struct spores, usher);
    struct list *first = list_take(&spores->line);
    if (first)
        ta_cancel(cx, container_of(first, struct spore_job, in_line)->wait);
    if (!list_is_empty(&spores->line))
        tai_timers_set(&cx->timers, usher, ta_now(cx), let_first_go);
}

static ta_future(void) wait_in_line(struct spore_job *job)
{
    ta_ctx *cx = job->shown.cx;
    struct spores *spores = job->spores;
    list_append(&spores->line, &job->in_line);
    if (!timer_is_set(&spores->usher))
        tai_timers_set(&cx->timers, &spores->usher, ta_now(cx), let_first_go);
    return job->wait = ta_after(cx, UINT32_MAX);
}

static int suspend(struct spore_job *job)
{
    ta_ctx *cx = job->shown.cx;
    if (!job->kept_choice) {
        job->kept_choice = job->choice = ta_raw_keep(cx, job->records->captures, job->choice);
        if (!job->kept_choice)
            return TA_ENOMEM;
        owned_give(cx, cx->turn.actor, &job->owned);
    }
    ta_future(void) when = job->backlog.bytes > 0 ? ta_ready(cx, job->sink) : wait_in_line(job);
    return ta_then(job, cx, when, a_spore, job->sink);
}

static int go_on(struct spore_job *job)
{
    ta_ctx *cx = job->shown.cx;
    if (job->phase != JOB_ENDED || job->backlog.bytes > 0) {
        if (suspend(job) == TA_LATER)
            return TA_LATER;
        tai_job_fail(job, &tai_out_of_memory);
    }
    if (job->failure)
        ta_reject(cx, job->sink, job->failure);
    else
        ta_end(cx, job->sink);
    free_job(cx, job);
    return TA_OK;
}

static void open_source(struct spore_job *job, const char *source)
{
    size_t size = strlen(source);
    if (job->options.refuse_source)
        tai_job_failf(job, TA_EDENIED, NULL, "this method takes no source, only a spore's name");
    else if (size > job->options.max_source_bytes)
        tai_job_failf(job, TA_ELIMIT, NULL,
                      "the spore's source is over %s (limit max_source_bytes)",
                      tai_size_phrase(job->options.max_source_bytes).text);
    else
        tai_cache_take(job, source, size);
}

static const char *find_fault(const ta_spore *spore)
{
    const ta_value *captures = &spore->captures;
    if (spore->name && *spore->name && spore->source && *spore->source)
        return "a spore has a source or a name, not both";

    /* Lua and PHP write an empty map as an empty list. */
    if (captures->kind != TA_NIL && captures->kind != TA_DICT &&
        (captures->kind != TA_LIST || captures->count > 0))
        return "a spore's captures are a map from names to values";
    for (size_t i = 0; captures->kind == TA_DICT && i < captures->count; i++)
        if (captures->as.pairs[i].key.kind != TA_STRING)
            return "the name of a spore's capture is a string";
    return NULL;
}

int ta_raw_spore_run(void *self, ta_ctx *cx, ta_handle sink, const ta_spore *spore,
                     const ta_spore_options *options, const ta_records *records,
                     const void *captures)
{
    cx = loop_of(cx);
    struct spores *spores = spores_of(cx);
    struct spore_job *job = !spores ? NULL : spores->spare ? spores->spare : ta_alloc(sizeof *job);
    if (!job) {
        ta_raw_reject(cx, sink, &tai_out_of_memory);
        return TA_OK;
    }
    spores->spare = NULL;
    spores->users++;
    *job = (struct spore_job){.shown = {.cx = cx, .self = self},
                              .records = records,
                              .choice = captures,
                              .sink.id = sink,
                              .spores = spores,
                              .owned.end = on_actor_stopped};
    if (options)
        job->options = *options;
    complete_options(&job->options, &cx->options.limits);

    const char *fault = find_fault(spore);
    if (fault)
        tai_job_failf(job, TA_ETYPE, NULL, "%s", fault);
    else if (spore->name && *spore->name)
        tai_native_open(job, spore);
    else
        open_source(job, spore->source ? spore->source : "");
    if (job->phase != JOB_ENDED)
        run_slice(job, &spore->captures);
    return go_on(job);
}
