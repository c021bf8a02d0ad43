/*
 * Compiling a spore's source, and running it once for each record.
 */
#ifndef SPORE_CHUNK_H
#define SPORE_CHUNK_H

#include "spore/sandbox.h"

/* Compiles the source of a new sandbox, or fails its job. */
void tai_chunk_compile(struct sandbox *sandbox);

/* Runs one slice. `captures` is needed only for the first. */
void tai_chunk_run(struct spore_job *job, const ta_value *captures);

/* Erases all that the job has left behind. Returns false if the sandbox must not be reused. */
bool tai_chunk_clear(struct sandbox *sandbox);

#endif
