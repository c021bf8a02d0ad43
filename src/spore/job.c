#include "spore/job.h"

#include "actor/core/actor.h"

#include <stdio.h>
#include <tellask/tellask.h>

/* A slice ends after SLICE_NS. If the clock stands still, it ends after CHECKS_PER_SLICE checks. */
#define SLICE_NS MILLISECOND
enum { CHECKS_PER_SLICE = 256 };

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
    const ta_error *last = ta_last_error(job->api.cx);
    return last->code == status ? *last
                                : error_of(status < 0 ? status : TA_EINVAL, "a C function failed");
}

/* What a slice needs. */

uint64_t tai_job_check(struct spore_job *job)
{
    struct slice *slice = &job->slice;
    uint64_t now = ta_now(job->api.cx);
    if (slice->checks++ == 0)
        slice->began = now;
    slice->is_over = slice->checks >= CHECKS_PER_SLICE || now - slice->began >= SLICE_NS;
    return now;
}

bool tai_job_actor_has_stopped(const struct spore_job *job)
{
    const struct actor *actor = turn_of(job->api.cx)->actor;
    return actor && (actor->pauses & PAUSES_THAT_DROP_STEPS);
}
