/*
 * A job: one running spore, from ta_spore_run to the end of its sink.
 *
 * - It runs in slices, each within a turn of its actor, and waits for its reader between them.
 * - What it has emitted reaches the reader before its end or its error does.
 * - It keeps no pointer into the actor's data from one slice to the next.
 */
#ifndef SPORE_JOB_H
#define SPORE_JOB_H

#include "actor/core/actor.h"
#include "spore/guarded.h"

#include <tellask/spore.h>

/*
 * What the jobs of one loop share. It is freed when the loop has closed and the last job has ended.
 */
struct loop_spores {
    struct owned owned;
    size_t users;
    size_t bytes; /* held by all jobs */
    struct spore_job *spare;

    struct list ready_jobs; /* jobs that have yielded, in order */
    struct timer scheduler; /* resumes the first of them */

    struct table cached; /* idle sandboxes, by the hash of their source */
    struct list idle;    /* the same sandboxes, least recently used first */
    size_t idle_bytes;
    uint64_t secret;
};

/* Results that the sink had no room for. */
struct job_backlog {
    struct buffer kept; /* of struct kept_result */
    size_t sent;
    size_t bytes;
};

/* The clock is first read at the first check, so a small spore never reads it. */
struct slice {
    uint64_t began;
    unsigned checks;
    bool is_over;
};

enum job_phase { JOB_FRESH, JOB_RECORDS, JOB_CONCLUDING, JOB_ENDED };

struct spore_job {
    ta_spore_job api;
    enum job_phase phase;
    bool has_begun_record;
    const ta_records *records;
    const void *filter; /* the captures of `records` */
    const void *kept_filter;
    const ta_value *kept_captures;
    ta_spore_options options;

    struct sandbox *sandbox; /* a job has either this or `native` */
    const ta_spore_native *native;
    const ta_spore_native *guarded_native; /* in a C++ program, `native` only calls this one */

    struct slice slice;
    struct list in_queue;
    ta_future(void) wait; /* valid while the job is in `ready_jobs` */
    ta_sink(ta_value) sink;
    struct job_backlog backlog;
    size_t output_bytes;
    ta_error *failure;
    size_t bytes; /* its share of `spores->bytes`, without the sandbox and the backlog */

    struct loop_spores *spores;
    struct owned owned;
};

/* Returns the first record at `*at` or beyond, or NULL. An exception fails the job. */
static inline const void *job_find(struct spore_job *job, size_t *at)
{
    return unlikely(guards()) ? tai_guarded_find(job, at)
                              : job->records->find(job->api.self, at, job->filter);
}

/* Moves to the next record. Returns false if there is none. */
static inline bool job_advance(struct spore_job *job)
{
    ta_spore_job *api = &job->api;
    api->at += job->has_begun_record;
    job->has_begun_record = true;
    api->record = job_find(job, &api->at);
    return api->record != NULL;
}

/* Looks up the current record again, because the actor's data may have changed. */
static inline void job_refresh_record(struct spore_job *job)
{
    ta_spore_job *api = &job->api;
    size_t at = api->at;
    if (api->record)
        api->record = job_find(job, &at);
    if (at != api->at)
        api->record = NULL;
}

/* Whether the job must not begin another record in this slice. */
static inline bool job_should_pause(const struct spore_job *job)
{
    return job->slice.is_over || job->backlog.bytes > 0;
}

/* Call this after each small piece of work. It may end the slice. Returns the time. */
uint64_t tai_job_check(struct spore_job *job);

/* Whether a C function of the program has stopped or crashed the job's actor. */
bool tai_job_actor_has_stopped(const struct spore_job *job);

/*
 * These end the job with the error, unless it has already failed. They return the job's error code.
 */
int tai_job_fail(struct spore_job *job, const ta_error *error);
int tai_job_failf(struct spore_job *job, int code, const char *name, const char *format, ...)
    PRINTF(4, 5);

/* The error for a status that a C function of the program returned. */
ta_error tai_job_error_of(const struct spore_job *job, int status);

#endif
