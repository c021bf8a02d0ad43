/*
 * Memory for users: scratch that lasts a turn, and copies that last until dropped.
 */
#ifndef ACTOR_MEMORY_H
#define ACTOR_MEMORY_H

#include "actor/loop.h"

/* Formats into the arena; NULL if memory runs out. */
char *tai_loop_format(ta_ctx *cx, const char *format, va_list arguments) PRINTF(2, 0);

/* A copy that holds the references in it, unless `cx` is NULL. NULL on failure. */
SHARED void *tai_keep(ta_ctx *cx, const ta_type *type, const void *value, size_t limit,
                      struct error *error);

size_t tai_kept_size(const void *value);

/* The failure of a send in a turn whose ta_fmt ran out of memory. */
COLD int tai_loop_starved(ta_ctx *cx);

#endif
