/*
 * A growable buffer for bytes and arrays. A zeroed struct is an empty buffer.
 */
#ifndef BASE_BUFFER_H
#define BASE_BUFFER_H

#include "base/compiler.h"

struct buffer {
    uint8_t *bytes;
    size_t size;
    size_t capacity;
};

/* Reserves `more` bytes past the size. Returns false if memory runs out. */
SHARED bool tai_buffer_reserve(struct buffer *buffer, size_t more);

/* Appends `size` uninitialized bytes and returns them, or NULL. `size` must not be 0. */
static inline void *buffer_extend(struct buffer *buffer, size_t size)
{
    if (buffer->capacity - buffer->size < size && !tai_buffer_reserve(buffer, size))
        return NULL;
    buffer->size += size;
    return buffer->bytes + buffer->size - size;
}

SHARED bool tai_buffer_append(struct buffer *buffer, const void *bytes, size_t size);
SHARED void tai_buffer_free(struct buffer *buffer);

#define buffer_items(buffer, type) ((type *)(void *)(buffer)->bytes)
#define buffer_count(buffer, type) ((buffer)->size / sizeof(type))

/* Like calloc and strndup, but from ta_alloc. They return NULL if memory runs out. */
SHARED void *tai_alloc_zeroed(size_t size);
SHARED char *tai_text_copy(const char *text, size_t size);

#endif
