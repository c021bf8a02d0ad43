/*
 * A job: one spore under way, from ta_spore_run to the end of its sink.
 *
 * - It runs in slices, each within a turn of its actor, and waits for its reader between them.
 * - What it has emitted reaches the reader before its end or its error does.
 * - It keeps no pointer into the actor's data from one slice to the next.
 */
#ifndef SPORE_JOB_H
#define SPORE_JOB_H

#include "actor/core/actor.h"

#include <tellask/spore.h>

/* What the jobs of one loop share. It goes when the loop has closed and the last job has ended. */
struct loop_spores {
    struct owned owned;
    size_t users;
    size_t bytes; /* that jobs hold */
    struct spore_job *spare;

    struct list ready_jobs; /* of jobs that have given way */
    struct timer scheduler; /* lets the first of them go on */

    struct table cached; /* idle machines, by the hash of their source */
    struct list idle;    /* the same, least recently used first */
    size_t idle_bytes;
    uint64_t secret;
};

/* Results that the sink had no room for. */
struct job_backlog {
    struct buffer kept; /* of struct result */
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

    struct sandbox *sandbox; /* one of these two */
    const ta_spore_native *native;

    struct slice slice;
    struct list in_queue;
    ta_future(void) wait; /* while it is in line */
    ta_sink(ta_value) sink;
    struct job_backlog backlog;
    size_t output_bytes;
    ta_error *failure;
    size_t bytes; /* of the loop's, apart from the machine's and the backlog's */

    struct loop_spores *spores;
    struct owned owned;
};

/* Moves on to the next record. False if there is none. */
static inline bool job_advance(struct spore_job *job)
{
    ta_spore_job *api = &job->api;
    api->at += job->has_begun_record;
    job->has_begun_record = true;
    api->record = job->records->find(api->self, &api->at, job->filter);
    return api->record != NULL;
}

/* Finds the current record anew, after the actor's data may have changed. */
void tai_job_refresh_record(struct spore_job *job);

/* Whether it should not begin another record in this slice. */
static inline bool job_should_pause(const struct spore_job *job)
{
    return job->slice.is_over || job->backlog.bytes > 0;
}

/* To be called after each little piece of work. Gives the time. */
uint64_t tai_job_check(struct spore_job *job);

/* Whether a function of the program's has stopped or crashed the actor. */
bool tai_job_actor_has_stopped(const struct spore_job *job);

/* Ends the job with this error, unless it has one. Both return its code. */
int tai_job_fail(struct spore_job *job, const ta_error *error);
int tai_job_failf(struct spore_job *job, int code, const char *name, const char *format, ...)
    PRINTF(4, 5);

/* What a function of the program's meant by returning `status`. */
ta_error tai_job_error_of(const struct spore_job *job, int status);

#endif
