/*
 * Jobs whose spore is the name of a C function that the method offers. They use no Lua.
 */
#ifndef SPORE_NAMED_H
#define SPORE_NAMED_H

#include "spore/job.h"

/* Finds the function and sets up its state, or fails the job. */
void tai_named_open(struct spore_job *job, const ta_spore *spore);

/* Runs one slice. */
void tai_named_run(struct spore_job *job);

#endif
