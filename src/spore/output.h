/*
 * A job's results. They go straight to the sink while it has credit, and otherwise to the backlog.
 * Either way they keep their order.
 */
#ifndef SPORE_OUTPUT_H
#define SPORE_OUTPUT_H

#include "spore/job.h"

/* Sends the value, or adds it to the backlog. If this fails, the job has failed. */
int tai_output_send(struct spore_job *job, const ta_value *value, size_t bytes);

/* Sends as much of the backlog as the sink has room for. */
void tai_output_flush(struct spore_job *job);
void tai_output_free(struct spore_job *job);

#endif
