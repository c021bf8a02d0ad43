/*
 * Kept values: deep copies in one block of the heap, which last until ta_drop.
 */
#ifndef ACTOR_CORE_KEEP_H
#define ACTOR_CORE_KEEP_H

#include "loop/loop.h"

/* The copy retains the references in it, unless `cx` is NULL. Returns NULL on failure. */
void *tai_keep(ta_ctx *cx, const ta_type *type, const void *value, size_t limit,
               struct error *error);

/* Bytes for the caller to fill, which ta_drop frees too. Returns NULL if memory runs out. */
void *tai_keep_bytes(size_t size);

size_t tai_kept_size(const void *value);

#endif
