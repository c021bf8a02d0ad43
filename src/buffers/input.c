#include "buffers/input.h"

/* Small messages are read a little at a time, so that the sender gets credit back as we go. */
#define USUAL_READ (60 * KIB)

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
    size_t held = input_size(input);
    struct block *block = input->block;
    if (!block) {
        block = input->block = tai_block_take(account, USUAL_READ);
        *size = USUAL_READ;
        return block ? block->bytes : NULL;
    }
    if (block->capacity - block->size < SMALL_BLOCK + 1) {
        if (!move_to(input, account, size_max(size_multiply(held, 2), held + USUAL_READ)))
            return NULL;
        block = input->block;
    }
    size_t wanted = held > SMALL_BLOCK ? LARGE_BLOCK : USUAL_READ;
    *size = size_min(block->capacity - block->size, wanted);
    return block->bytes + block->size;
}

bool tai_input_append(struct input *input, struct account *account, struct span bytes)
{
    size_t held = input_size(input);
    if (bytes.size == 0)
        return true;
    if ((!input->block || input->block->capacity - input->block->size < bytes.size) &&
        !move_to(input, account, size_max(size_multiply(held, 2), size_add(held, bytes.size))))
        return false;
    memcpy(input->block->bytes + input->block->size, bytes.bytes, bytes.size);
    input->block->size += bytes.size;
    return true;
}

void tai_input_consume(struct input *input, struct account *account, size_t size)
{
    input->start += size;
    size_t held = input_size(input);
    if (held == 0) {
        tai_block_return(account, input->block);
        *input = (struct input){0};
    } else if (input->block->capacity >
               (held <= SMALL_BLOCK ? SMALL_BLOCK : size_max(LARGE_BLOCK, held * 4))) {
        move_to(input, account, held);
    }
}
