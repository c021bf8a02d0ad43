/*
 * The cache of compiled spores: one idle machine for a source, within a sixteenth of
 * max_spore_bytes.
 */
#ifndef SPORE_CACHE_H
#define SPORE_CACHE_H

#include "spore/job.h"

/* Gives the job a machine for this source, or fails it. */
void tai_cache_take(struct spore_job *job, const char *source, size_t size);

/* Takes a machine back from its job, and keeps or closes it. */
void tai_cache_put(struct loop_spores *spores, struct sandbox *sandbox);

void tai_cache_free(struct loop_spores *spores);

#endif
