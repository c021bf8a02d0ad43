/*
 * The guarded calls of a spore's records, host functions and natives.
 */
#include "spore/guarded.h"

#include "spore/job.h"

#include <tellask/runtime.h>

static int fail(struct spore_job *job, const char *thrower, const ta_thrown_ *thrown)
{
    ta_raw_thrown(job->api.cx, thrower, thrown->what);
    return tai_job_fail(job, ta_last_error(job->api.cx));
}

const void *tai_guarded_find(struct spore_job *job, size_t *at)
{
    ta_thrown_ thrown;
    const void *record = NULL;
    if (!job->failure &&
        !guards()->find(&thrown, &record, job->records->find, job->api.self, at, job->filter))
        fail(job, job->records->name, &thrown);
    return record;
}

int tai_guarded_call(struct spore_job *job, const ta_spore_function *function,
                     ta_list(ta_value) arguments, ta_value *result)
{
    ta_thrown_ thrown;
    int status;
    return guards()->function(&thrown, &status, function->call, &job->api, arguments, result)
               ? status
               : fail(job, function->name, &thrown);
}

static struct spore_job *job_of(ta_spore_job *api)
{
    return container_of(api, struct spore_job, api);
}

static int run(struct spore_job *job, int (*function)(ta_spore_job *))
{
    if (job->failure)
        return tai_job_fail(job, job->failure);
    ta_thrown_ thrown;
    int status = TA_OK;
    return !function || guards()->native(&thrown, &status, function, &job->api)
               ? status
               : fail(job, job->guarded_native->name, &thrown);
}

static int begin(ta_spore_job *api)
{
    return run(job_of(api), job_of(api)->guarded_native->begin);
}

static int each(ta_spore_job *api)
{
    return run(job_of(api), job_of(api)->guarded_native->each);
}

static int done(ta_spore_job *api)
{
    return run(job_of(api), job_of(api)->guarded_native->done);
}

void tai_guarded_wrap_native(struct spore_job *job)
{
    static const ta_spore_native wrapper = {.begin = begin, .each = each, .done = done};
    job->guarded_native = job->native;
    job->native = &wrapper;
}
