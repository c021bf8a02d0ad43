/*
 * The byte queue: records are written at the back through a sink, and released from the front.
 *
 * - A record is in one piece, and is not part of the queue until it is committed.
 * - Offsets count every byte ever committed.
 * - An empty queue owns no memory, and a nearly empty one little.
 */
#ifndef RPC_QUEUE_H
#define RPC_QUEUE_H

#include "base/host.h"
#include "codec/encoder.h"
#include "rpc/blocks.h"

struct queue {
    struct sink sink; /* in the last block, whose own size is out of date */
    struct list blocks;
    struct account *account;
    uint64_t first_offset; /* of the first block */
    uint64_t released;
    uint64_t committed;
};

void tai_queue_init(struct queue *queue, struct account *account);

static inline size_t queue_size(const struct queue *queue)
{
    return (size_t)(queue->committed - queue->released);
}

static inline size_t queue_room(const struct queue *queue)
{
    return (uintptr_t)queue->sink.end - (uintptr_t)queue->sink.start;
}

/* Begins a record with room for `size` bytes; NULL if memory runs out. */
static inline uint8_t *queue_begin(struct queue *queue, size_t size)
{
    struct sink *sink = &queue->sink;
    if (likely(queue_room(queue) >= size))
        return sink->start;
    return sink->grow(sink, sink->start, size);
}

/* Returns the record's size. */
static inline size_t queue_commit(struct queue *queue, uint8_t *end)
{
    size_t size = (size_t)(end - queue->sink.start);
    queue->committed += size;
    queue->sink.start = end;
    return size;
}

/* Gives up the record begun, and the memory that it took. */
void tai_queue_abandon(struct queue *queue);

/* The bytes from `offset` on, in at most `most` spans. Returns how many. */
size_t tai_queue_read(const struct queue *queue, uint64_t offset, struct span *spans, size_t most);

/* The first record of a queue that is not empty. */
static inline const uint8_t *queue_front(const struct queue *queue)
{
    const struct block *first = (const struct block *)queue->blocks.next;
    return first->bytes + (queue->released - queue->first_offset);
}

/* Lets go of everything before `offset`. Not while a record is being written. */
void tai_queue_release(struct queue *queue, uint64_t offset);

static inline void queue_clear(struct queue *queue)
{
    tai_queue_release(queue, queue->committed);
}

#endif
