/*
 * Allocation that exits the process on failure.
 */
#include "memory.h"

#include "../cli.h"

void *needed(void *memory)
{
    if (!memory)
        exit(print_error(EXIT_FAILED, "out of memory"));
    return memory;
}

void *allocate(size_t count, size_t size)
{
    return needed(calloc(count ? count : 1, size ? size : 1));
}

void *resize(void *memory, size_t count, size_t size)
{
    return needed(reallocarray(memory, count ? count : 1, size));
}
