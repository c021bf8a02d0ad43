/*
 * Starts a queue and two workers, submits three jobs and prints the receipts.
 */
#include "jobs.h"

#include <stdio.h>

static int run(ta_ctx *cx)
{
    ta_ref(queue) jobs = start_queue(cx);
    TA_TRY(worker_hire(cx, start_worker(cx), "first", jobs));
    TA_TRY(worker_hire(cx, start_worker(cx), "second", jobs));

    job compile = {.name = "compile", .cost_ms = 20};
    job test = {.name = "test", .parts = ta_list_of(job, {.name = "unit"}, {.name = "fuzz"})};
    ta_future(receipt) receipts[] = {
        queue_submit(cx, jobs, (job){.name = "release", .parts = ta_list_of(job, compile, test)}),
        queue_submit(cx, jobs, (job){.name = "backup", .cost_ms = 10}),
        queue_submit(cx, jobs, (job){.name = "hotfix", .urgency = priority_urgent}),
    };
    TA_TRY(ta_wait(cx, queue_idle(cx, jobs), NULL));

    for (size_t i = 0; i < sizeof receipts / sizeof *receipts; i++) {
        receipt done;
        TA_TRY(ta_wait(cx, receipts[i], &done));
        printf("%s: %d done by the %s worker\n", done.job, done.tasks, done.worker);
    }
    return TA_OK;
}

int main(void)
{
    ta_ctx *cx = ta_open(NULL);
    if (!cx) {
        perror("jobs");
        return 1;
    }
    bool failed = run(cx) != TA_OK;
    if (failed)
        fprintf(stderr, "jobs: %s\n", ta_last_error(cx)->message);
    ta_close(cx);
    return failed;
}
