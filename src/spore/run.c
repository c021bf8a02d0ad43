/*
 * ta_spore_run: starts a job, schedules its slices, and ends its sink.
 *
 * - Between slices, a job waits for room in its sink or for its turn in the loop's queue of jobs.
 * - A job is freed exactly once: when it ends, when its reader leaves, or when its actor stops.
 */
#include "actor/core/actor.h"
#include "spore/cache.h"
#include "spore/chunk.h"
#include "spore/named.h"
#include "spore/output.h"

#include <tellask/tellask.h>

/* Making and freeing. */

static void release_spores(struct loop_spores *spores)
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
    struct loop_spores *spores = container_of(owned, struct loop_spores, owned);
    tai_timers_clear(&cx->timers, &spores->scheduler);
    tai_timers_unreserve(&cx->timers, 1);
    loop_extend(cx, EXTENSION_SPORE, NULL, NULL);
    release_spores(spores);
}

static struct loop_spores *spores_of(ta_ctx *cx)
{
    if (likely(cx->extensions[EXTENSION_SPORE].state))
        return cx->extensions[EXTENSION_SPORE].state;
    uint64_t secret;
    struct loop_spores *spores =
        cx->host->random(cx->host, &secret, sizeof secret) ? ta_alloc(sizeof *spores) : NULL;
    if (!spores || !tai_timers_reserve(&cx->timers, 1)) {
        ta_free(spores);
        return NULL;
    }
    *spores = (struct loop_spores){.owned.end = on_loop_closed, .users = 1, .secret = secret};
    list_init(&spores->ready_jobs);
    list_init(&spores->idle);
    owned_give(cx, NULL, &spores->owned);
    loop_extend(cx, EXTENSION_SPORE, spores, NULL);
    return spores;
}

static void free_job(ta_ctx *cx, struct spore_job *job)
{
    struct loop_spores *spores = job->spores;
    list_remove(&job->owned.link);
    list_remove(&job->in_queue);
    if (job->sandbox)
        tai_cache_put(spores, job->sandbox);
    tai_output_free(job);
    if (job->failure)
        tai_error_free(job->failure);
    if (job->kept_filter)
        ta_drop(cx, job->kept_filter);
    if (job->native) {
        ta_drop(cx, job->kept_captures);
        ta_free(job->api.state);
    }
    spores->bytes -= job->bytes;
    if (spores->spare)
        ta_free(job);
    else
        spores->spare = job;
    release_spores(spores);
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

static int continue_job(struct spore_job *job);

static void run_slice(struct spore_job *job, const ta_value *captures)
{
    job->slice = (struct slice){0};
    if (job->native)
        tai_named_run(job);
    else
        tai_chunk_run(job, captures);
}

TA_STEP(a_spore, void, void, (ta_sink(ta_value), out))
{
    struct spore_job *job = self;
    bool is_resumed = job->wait.id && error && error->code == TA_ECANCELED;
    job->wait.id = 0;
    list_remove(&job->in_queue);
    if ((error && !is_resumed) || !ta_awaited(cx, out)) {
        free_job(cx, job);
        return TA_OK;
    }
    tai_output_flush(job);
    if (job->phase != JOB_ENDED && job->backlog.bytes == 0)
        run_slice(job, NULL);
    return continue_job(job);
}

/*
 * Jobs that have yielded wait in one queue, and each pass of the loop resumes one. So other work
 * waits for one slice at a time, and not for one slice of each job.
 *
 * A job is resumed by canceling its wait, because this library may call only the core's public API
 * for anything that has state.
 */
static void resume_first_job(ta_ctx *cx, struct timer *scheduler)
{
    struct loop_spores *spores = container_of(scheduler, struct loop_spores, scheduler);
    struct list *first = list_take(&spores->ready_jobs);
    if (first)
        ta_cancel(cx, container_of(first, struct spore_job, in_queue)->wait);
    if (!list_is_empty(&spores->ready_jobs))
        tai_timers_set(&cx->timers, scheduler, ta_now(cx), resume_first_job);
}

static ta_future(void) wait_in_queue(struct spore_job *job)
{
    ta_ctx *cx = job->api.cx;
    struct loop_spores *spores = job->spores;
    list_append(&spores->ready_jobs, &job->in_queue);
    if (!timer_is_set(&spores->scheduler))
        tai_timers_set(&cx->timers, &spores->scheduler, ta_now(cx), resume_first_job);
    return job->wait = ta_after(cx, UINT32_MAX);
}

static int suspend(struct spore_job *job)
{
    ta_ctx *cx = job->api.cx;
    if (!job->kept_filter) {
        job->kept_filter = job->filter = ta_raw_keep(cx, job->records->captures, job->filter);
        if (!job->kept_filter)
            return TA_ENOMEM;
        owned_give(cx, turn_of(cx)->actor, &job->owned);
    }
    ta_future(void) when = job->backlog.bytes > 0 ? ta_ready(cx, job->sink) : wait_in_queue(job);
    return ta_then(job, cx, when, a_spore, job->sink);
}

static int continue_job(struct spore_job *job)
{
    ta_ctx *cx = job->api.cx;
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
    struct loop_spores *spores = spores_of(cx);
    struct spore_job *job = !spores ? NULL : spores->spare ? spores->spare : ta_alloc(sizeof *job);
    if (!job) {
        ta_raw_reject(cx, sink, &tai_out_of_memory);
        return TA_OK;
    }
    spores->spare = NULL;
    spores->users++;
    *job = (struct spore_job){.api = {.cx = cx, .self = self},
                              .records = records,
                              .filter = captures,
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
        tai_named_open(job, spore);
    else
        open_source(job, spore->source ? spore->source : "");
    if (unlikely(guards()) && job->native)
        tai_guarded_wrap_native(job);
    if (job->phase != JOB_ENDED)
        run_slice(job, &spore->captures);
    return continue_job(job);
}
