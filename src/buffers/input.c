#include "buffers/input.h"

/* Small messages are read a little at a time, so that the sender gets credit back as we go. */
#define DEFAULT_READ_BYTES (60 * KIB)

static bool move_to(struct input *input, struct account *account, size_t capacity)
{
    struct block *block = tai_block_take(account, capacity);
    if (!block)
        return false;
    block->size = input_size(input);
    if (block->size > 0)
        memcpy(block->bytes, input->block->bytes + input->start, block->size);
    if (input->block)
        tai_block_return(account, input->block);
    *input = (struct input){block, 0};
    return true;
}

uint8_t *tai_input_space(struct input *input, struct account *account, size_t *size)
{
    size_t unread = input_size(input);
    struct block *block = input->block;
    if (!block) {
        block = input->block = tai_block_take(account, DEFAULT_READ_BYTES);
        *size = DEFAULT_READ_BYTES;
        return block ? block->bytes : NULL;
    }
    if (block->capacity - block->size < SMALL_BLOCK + 1) {
        if (!move_to(input, account,
                     size_max(size_multiply(unread, 2), unread + DEFAULT_READ_BYTES)))
            return NULL;
        block = input->block;
    }
    size_t wanted = unread > SMALL_BLOCK ? LARGE_BLOCK : DEFAULT_READ_BYTES;
    *size = size_min(block->capacity - block->size, wanted);
    return block->bytes + block->size;
}

bool tai_input_append(struct input *input, struct account *account, struct span bytes)
{
    size_t unread = input_size(input);
    if (bytes.size == 0)
        return true;
    if ((!input->block || input->block->capacity - input->block->size < bytes.size) &&
        !move_to(input, account, size_max(size_multiply(unread, 2), size_add(unread, bytes.size))))
        return false;
    memcpy(input->block->bytes + input->block->size, bytes.bytes, bytes.size);
    input->block->size += bytes.size;
    return true;
}

void tai_input_consume(struct input *input, struct account *account, size_t size)
{
    input->start += size;
    size_t unread = input_size(input);
    if (unread == 0) {
        tai_block_return(account, input->block);
        *input = (struct input){0};
    } else if (input->block->capacity >
               (unread <= SMALL_BLOCK ? SMALL_BLOCK : size_max(LARGE_BLOCK, unread * 4))) {
        move_to(input, account, unread);
    }
}
