/*
 * An input buffer: the bytes that have arrived and are not yet parsed, in one piece. All zeros is
 * an empty buffer.
 *
 * A link reads into a large block, which returns to the block pool as soon as it has been parsed.
 * Only an unfinished message stays with the endpoint, in a block that suits its size.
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

/* The bytes last until the input is next changed. */
static inline struct span input_bytes(const struct input *input)
{
    return input->block ? (struct span){input->block->bytes + input->start, input_size(input)}
                        : span_of("");
}

/* Returns where to read to, and sets the most to read. Returns NULL if memory runs out. */
uint8_t *tai_input_space(struct input *input, struct account *account, size_t *size);

/* Returns false if memory runs out. */
bool tai_input_append(struct input *input, struct account *account, struct span bytes);

/* Drops the first `size` bytes, and the memory that the rest does not need. */
void tai_input_consume(struct input *input, struct account *account, size_t size);

#endif
