/*
 * The cache of compiled spores. It keeps one idle sandbox for each source, and uses at most a
 * sixteenth of max_spore_bytes.
 */
#ifndef SPORE_CACHE_H
#define SPORE_CACHE_H

#include "spore/job.h"

/* Gives the job a sandbox for this source, or fails the job. */
void tai_cache_take(struct spore_job *job, const char *source, size_t size);

/* Takes a sandbox back from its job, and caches or closes it. */
void tai_cache_put(struct loop_spores *spores, struct sandbox *sandbox);

void tai_cache_free(struct loop_spores *spores);

#endif
