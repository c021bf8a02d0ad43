/*
 * The audit's allocator. If memory runs out it prints an error and exits, because the audit has
 * nothing to save or undo.
 */
#ifndef AUDIT_MEMORY_H
#define AUDIT_MEMORY_H

#include <stdlib.h>

/* Zeroed, and never NULL. Free it with free. */
void *allocate(size_t count, size_t size) __attribute__((returns_nonnull));

/* Like reallocarray, but never NULL. */
void *resize(void *memory, size_t count, size_t size) __attribute__((returns_nonnull));

/* Checks a library's allocation: returns `memory`, or exits if it is NULL. */
void *needed(void *memory) __attribute__((returns_nonnull));

#endif
