/*
 * A job queue and its workers: two interfaces that name each other.
 */
#ifndef JOBS_H
#define JOBS_H

#include <tellask/tellask.h>

TA_ENUM(priority, normal, urgent);

/* A job is done when it and all its parts are. */
TA_STRUCT(job, (ta_str, name, TA_REQUIRED), (int32_t, cost_ms, TA_DEFAULT(1)), (priority, urgency),
          (ta_list(job), parts));

TA_STRUCT(receipt, (ta_str, job), (ta_str, worker), (int32_t, tasks));

TA_DECLARE_INTERFACE(worker);

#define queue_METHODS                          \
    TA_TELL(connect, (ta_ref(worker), worker)) \
    TA_ASK(receipt, submit, (job, work))       \
    TA_ASK(void, idle)
TA_INTERFACE(queue);

#define worker_METHODS                                    \
    TA_TELL(hire, (ta_str, name), (ta_ref(queue), queue)) \
    TA_ASK(receipt, perform, (job, work))
TA_DEFINE_INTERFACE(worker);

ta_ref(queue) start_queue(ta_ctx *cx);
ta_ref(worker) start_worker(ta_ctx *cx);

#endif
