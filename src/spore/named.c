#include "spore/named.h"

#include "spore/output.h"

#include <tellask/tellask.h>

enum { RECORDS_PER_CHECK = 256 };

/* The approximate size of a value. A container that occurs twice in it counts once. */
static size_t weigh(const ta_value *value, struct table *visited, unsigned depth)
{
    if (value->kind < TA_STRING)
        return sizeof *value;
    if (value->kind < TA_LIST)
        return sizeof *value + value->count;
    size_t bytes = sizeof *value;
    if (value->count == 0 || depth == 1024 || table_find(visited, (uintptr_t)value->as.items) ||
        (depth > 0 && !tai_table_set(visited, (uintptr_t)value->as.items, 0)))
        return bytes;
    for (size_t i = 0; i < value->count; i++)
        bytes += value->kind == TA_LIST ? weigh(&value->as.items[i], visited, depth + 1)
                                        : weigh(&value->as.pairs[i].key, visited, depth + 1) +
                                              weigh(&value->as.pairs[i].value, visited, depth + 1);
    return bytes;
}

static size_t weight_of(const ta_value *value)
{
    struct table visited = {0};
    size_t bytes = weigh(value, &visited, 0);
    tai_table_free(&visited);
    return bytes;
}

int ta_spore_emit(ta_spore_job *api, ta_value value)
{
    struct spore_job *job = container_of(api, struct spore_job, api);
    size_t bytes = weight_of(&value);
    size_t limit = job->options.max_output_bytes;
    if (bytes > limit - job->output_bytes)
        tai_job_failf(job, TA_ELIMIT, NULL, "the results are over %s (limit max_output_bytes)",
                      tai_size_phrase(limit).text);
    return job->failure ? job->failure->code : tai_output_send(job, &value, bytes);
}

void tai_named_open(struct spore_job *job, const ta_spore *spore)
{
    const ta_spore_native *native = job->options.natives;
    while (native && native->name && strcmp(native->name, spore->name) != 0)
        native++;
    if (!native || !native->name) {
        tai_job_failf(job, TA_EFAILED, "spore.unknown", "this method has no spore named %s",
                      tai_quote(spore->name, strlen(spore->name)).text);
        return;
    }
    ta_ctx *cx = job->api.cx;
    job->bytes = sizeof *job + native->state_size + weight_of(&spore->captures);
    job->spores->bytes += job->bytes;
    if (job->spores->bytes > cx->options.limits.max_spore_bytes) {
        tai_job_failf(job, TA_ELIMIT, NULL, "the spores under way hold %s (limit max_spore_bytes)",
                      tai_size_phrase(cx->options.limits.max_spore_bytes).text);
        return;
    }
    job->native = native;
    job->api.state = tai_alloc_zeroed(size_max(native->state_size, 1));
    job->kept_captures = ta_keep(cx, ta_value, spore->captures);
    if (job->api.state && job->kept_captures)
        job->api.captures = *job->kept_captures;
    else
        tai_job_fail(job, &tai_out_of_memory);
}

/* Calls one of the spore's C functions. On success, the job moves to the phase `next`. */
static void call(struct spore_job *job, int (*function)(ta_spore_job *), enum job_phase next)
{
    int status = function ? function(&job->api) : TA_OK;
    if (unlikely(status != TA_OK && status != TA_END)) {
        ta_error error = tai_job_error_of(job, status);
        tai_job_fail(job, &error);
    } else if (unlikely(tai_job_actor_has_stopped(job))) {
        tai_job_failf(job, TA_ENOACTOR, NULL, "the actor has stopped");
    } else if (likely(!job->failure)) {
        job->phase = status == TA_END && next == JOB_RECORDS ? JOB_CONCLUDING : next;
    }
}

void tai_named_run(struct spore_job *job)
{
    if (job->phase == JOB_FRESH)
        call(job, job->native->begin, JOB_RECORDS);

    /* The first checks come quickly, so that slow records do not make a long slice. */
    for (size_t count = 1, due = 1; job->phase == JOB_RECORDS && !job_should_pause(job); count++) {
        if (job_advance(job))
            call(job, job->native->each, JOB_RECORDS);
        else
            job->phase = JOB_CONCLUDING;
        if (count == due) {
            due += size_min(due, RECORDS_PER_CHECK);
            tai_job_check(job);
        }
    }
    job->api.record = NULL;
    if (job->phase == JOB_CONCLUDING)
        call(job, job->native->done, JOB_ENDED);
}
