/*
 * Compiling a spore's source, and running it once a record.
 */
#ifndef SPORE_CHUNK_H
#define SPORE_CHUNK_H

#include "spore/machine.h"

/* Fills a new machine, or fails its job. */
void tai_chunk_compile(struct machine *machine);

/* Erases all that the job has left, so that another can run. False if the machine is not fit to. */
bool tai_chunk_clear(struct machine *machine);

#endif
