/*
 * Resizing a block from ta_alloc. A large block of the hardened heap is remapped, and not copied.
 */
#ifndef HEAP_RESIZE_H
#define HEAP_RESIZE_H

#include "base/compiler.h"

/*
 * Like realloc. `old_size` is at most the block's size, and is 0 for NULL. If memory runs out, it
 * returns NULL and leaves the block unchanged.
 */
void *tai_alloc_resize(void *block, size_t old_size, size_t size);

#endif
