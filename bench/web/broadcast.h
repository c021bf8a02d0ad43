/*
 * What the programs of the broadcast benchmark agree on: where an item has its number.
 */
#ifndef BENCH_BROADCAST_H
#define BENCH_BROADCAST_H

#include "../bench.h"

enum {
    FIRST_ID = 1 << 20,
    FRAME_HEAD = 12,
    ID_OFFSET = FRAME_HEAD + 6, /* behind an array's head, a shape's mark and an integer's tag */
    ID_END = ID_OFFSET + 4,
    FRAME_ITEM = 10,
    SUBSCRIPTION = 1, /* the id of each subscriber's ask */
};

/* The head of a native frame. */
static inline uint8_t *put_frame_head(uint8_t *out, uint32_t size, uint8_t kind, uint8_t flags,
                                      uint32_t subject)
{
    uint8_t head[FRAME_HEAD] = {[4] = kind, flags};
    memcpy(head, &size, sizeof size);
    memcpy(head + 8, &subject, sizeof subject);
    return (uint8_t *)memcpy(out, head, sizeof head) + sizeof head;
}

#endif
