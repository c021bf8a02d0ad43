/*
 * The audit's memory. It has nothing to save or undo, so when memory runs out it says so and exits.
 */
#ifndef AUDIT_MEMORY_H
#define AUDIT_MEMORY_H

#include <stdlib.h>

/* Zeroed, and never NULL. Free it with free. */
void *allocate(size_t count, size_t size) __attribute__((returns_nonnull));

/* Like reallocarray, but never NULL. */
void *resize(void *memory, size_t count, size_t size) __attribute__((returns_nonnull));

/* For what a library allocated: gives it back unless it is NULL. */
void *needed(void *memory) __attribute__((returns_nonnull));

#endif
