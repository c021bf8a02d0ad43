/*
 * Input: the bytes that have arrived and are not yet frames, in one piece. All zeros is none.
 *
 * A link reads into a large block, which goes back to the pool as soon as it has been used. Only
 * the unfinished end of it stays with the endpoint, in a block that follows its size.
 */
#ifndef BUFFERS_INPUT_H
#define BUFFERS_INPUT_H

#include "buffers/blocks.h"

struct input {
    struct block *block;
    size_t start;
};

static inline size_t input_size(const struct input *input)
{
    return input->block ? input->block->size - input->start : 0;
}

/* Where to read to, and how much at most; NULL if memory runs out. */
uint8_t *tai_input_space(struct input *input, struct account *account, size_t *size);

/* False if memory runs out. */
bool tai_input_append(struct input *input, struct account *account, struct span bytes);

/* Drops the first `size` bytes, and the memory that the rest does not need. */
void tai_input_consume(struct input *input, struct account *account, size_t size);

#endif
