/*
 * The quarantine: freed small blocks, in one queue a size, under one budget.
 *
 * - The younger half of a queue is first in, first out. That is the floor. What leaves is drawn at
 *   random from the older half.
 * - Over budget, the size that holds the most gives blocks up. So no other size can take a queue
 *   below its fair share, and one that shrinks keeps its youngest.
 */
#ifndef HEAP_QUARANTINE_H
#define HEAP_QUARANTINE_H

#include "heap/spans.h"
#include "heap/system.h"

#include <tellask/heap.h>

/* The most blocks that move at once. */
enum { BATCH = 128 };

/* Blocks on their way in, and room for those of the same size that come out. */
struct exchange {
    unsigned size_class;
    char *const *freed;
    size_t freed_count;
    struct spare_block *released;
    size_t released_count; /* going in, the room; coming out, how much of it is used */
    struct dice *dice;
};

/* Unless `must`, it gives false and does nothing rather than wait for another thread. */
bool tai_quarantine_exchange(struct exchange *exchange, bool must);

void tai_quarantine_drain(struct dice *dice);
size_t tai_quarantine_bytes(void);
ta_heap_stats tai_quarantine_statistics(unsigned size_class);

void tai_quarantine_start(void);
void tai_quarantine_lock_all(bool locked);

#endif
