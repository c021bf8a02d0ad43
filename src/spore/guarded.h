/*
 * Calls the functions that serve a spore through their guards. Only a C++ program has those.
 *
 * - An exception crashes the actor, and fails the job. Lua cannot catch it.
 */
#ifndef SPORE_GUARDED_H
#define SPORE_GUARDED_H

#include "loop/guard.h"

#include <tellask/spore.h>

struct spore_job;

/* Returns NULL after an exception, and from then on. */
const void *tai_guarded_find(struct spore_job *job, size_t *at);

int tai_guarded_call(struct spore_job *job, const ta_spore_function *function,
                     ta_list(ta_value) arguments, ta_value *result);

/* Replaces the job's native with one that calls it. */
void tai_guarded_wrap_native(struct spore_job *job);

#endif
