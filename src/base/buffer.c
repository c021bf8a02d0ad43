/*
 * Growing and freeing a buffer.
 *
 * - A failed call leaves the buffer unchanged.
 */
#include "base/buffer.h"

#include <tellask/heap.h>

bool tai_buffer_reserve(struct buffer *buffer, size_t more)
{
    size_t needed = size_add(buffer->size, more);
    if (needed <= buffer->capacity)
        return true;

    size_t capacity = size_max(size_max(needed, size_multiply(buffer->capacity, 2)), 32);
    uint8_t *bytes = ta_alloc(capacity);
    if (!bytes)
        return false;
    if (buffer->size > 0)
        memcpy(bytes, buffer->bytes, buffer->size);
    ta_free(buffer->bytes);
    buffer->bytes = bytes;
    buffer->capacity = capacity;
    return true;
}

bool tai_buffer_append(struct buffer *buffer, const void *bytes, size_t size)
{
    if (size == 0)
        return true;
    void *room = buffer_extend(buffer, size);
    if (room)
        memcpy(room, bytes, size);
    return room != NULL;
}

void tai_buffer_free(struct buffer *buffer)
{
    ta_free(buffer->bytes);
    *buffer = (struct buffer){0};
}

void *tai_alloc_zeroed(size_t size)
{
    void *block = ta_alloc(size);
    return block ? memset(block, 0, size) : NULL;
}

char *tai_text_copy(const char *text, size_t size)
{
    char *copy = ta_alloc(size_add(size, 1));
    if (!copy)
        return NULL;
    memcpy(copy, text, size);
    copy[size] = '\0';
    return copy;
}
