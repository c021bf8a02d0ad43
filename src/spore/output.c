#include "spore/output.h"

#include <tellask/tellask.h>

struct kept_result {
    ta_value *value;
    size_t bytes;
};

/* The overhead of a kept copy. */
enum { KEEPING_BYTES = 96 };

/* The reader has gone or has been sent an error, so drop the remaining results. */
static int give_up(struct spore_job *job)
{
    int status = tai_job_fail(job, ta_last_error(job->api.cx));
    tai_output_free(job);
    return status;
}

static int keep(struct spore_job *job, const ta_value *value, size_t bytes)
{
    struct job_backlog *backlog = &job->backlog;
    struct kept_result result = {ta_keep(NULL, ta_value, *value), bytes + KEEPING_BYTES};
    if (!result.value || !tai_buffer_append(&backlog->kept, &result, sizeof result)) {
        ta_drop(NULL, result.value);
        return tai_job_fail(job, &tai_out_of_memory);
    }
    backlog->bytes += result.bytes;
    job->spores->bytes += result.bytes;
    return TA_OK;
}

int tai_output_send(struct spore_job *job, const ta_value *value, size_t bytes)
{
    job->output_bytes += bytes;
    int status =
        job->backlog.bytes > 0 ? TA_EFULL : ta_push(job->api.cx, ta_value, job->sink, *value);
    if (likely(status == TA_OK))
        return TA_OK;
    return status == TA_EFULL ? keep(job, value, bytes) : give_up(job);
}

static void drop_first(struct spore_job *job)
{
    struct job_backlog *backlog = &job->backlog;
    const struct kept_result *first =
        &buffer_items(&backlog->kept, struct kept_result)[backlog->sent++];
    ta_drop(NULL, first->value);
    backlog->bytes -= first->bytes;
    job->spores->bytes -= first->bytes;
    if (backlog->bytes == 0) {
        tai_buffer_free(&backlog->kept);
        backlog->sent = 0;
    }
}

void tai_output_flush(struct spore_job *job)
{
    struct job_backlog *backlog = &job->backlog;
    while (backlog->bytes > 0) {
        const struct kept_result *first =
            &buffer_items(&backlog->kept, struct kept_result)[backlog->sent];
        int status = ta_push(job->api.cx, ta_value, job->sink, *first->value);
        if (status == TA_EFULL)
            return;
        if (status == TA_OK)
            drop_first(job);
        else
            give_up(job);
    }
}

void tai_output_free(struct spore_job *job)
{
    while (job->backlog.bytes > 0)
        drop_first(job);
}
