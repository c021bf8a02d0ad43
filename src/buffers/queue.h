/*
 * The byte queue: records are written at the back through a sink, and released from the front.
 *
 * - A record is not part of the queue until it is committed. It is in one piece, unless a shared
 *   block is spliced into it: that is read where it lies, between two of the queue's own bytes.
 * - Offsets count every byte ever committed.
 * - An empty queue owns no memory, and a nearly empty one little.
 */
#ifndef BUFFERS_QUEUE_H
#define BUFFERS_QUEUE_H

#include "base/host.h"
#include "buffers/blocks.h"
#include "codec/encoder.h"
#include "loop/shared.h"

struct queue {
    struct sink sink; /* in the last block, whose own size is out of date */
    struct list blocks;
    struct account *account;
    struct block *splices; /* NULL if it has none */
    uint64_t first_offset; /* of the first block, as if the splices that remain were not there */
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

/* A shared block that is smaller than this is copied, which costs less than referring to it. */
enum { LEAST_SPLICED = 128 };

static inline size_t queue_room_for_shared(const struct shared *shared)
{
    return shared->size < LEAST_SPLICED ? shared->size : 0;
}

bool tai_queue_splice(struct queue *queue, size_t position, struct shared *shared);

/*
 * Ends the record, which has reached `out`, with a shared block and then `tail`. It needs room for
 * that and queue_room_for_shared. If memory runs out it gives false, and the record is given up.
 */
static ALWAYS_INLINE bool queue_commit_shared(struct queue *queue, uint8_t *out,
                                              struct shared *shared, struct span tail)
{
    if (shared->size < LEAST_SPLICED)
        out = (uint8_t *)memcpy(out, shared->bytes, shared->size) + shared->size;
    else if (unlikely(!tai_queue_splice(queue, (size_t)(out - queue->sink.start), shared)))
        return false;
    if (tail.size > 0)
        memcpy(out, tail.bytes, tail.size);
    queue_commit(queue, out + tail.size);
    return true;
}

/* The size of the shared blocks that it holds. */
size_t tai_queue_shared_size(const struct queue *queue);

/* Gives up the record begun, and the memory that it took. */
void tai_queue_abandon(struct queue *queue);

/* The bytes from `offset` on, in at most `most` spans. Returns how many. */
size_t tai_queue_read(const struct queue *queue, uint64_t offset, struct span *spans, size_t most);

static inline struct block *queue_first_block(const struct queue *queue)
{
    return list_is_empty(&queue->blocks) ? NULL : (struct block *)queue->blocks.next;
}

/* The first record of a queue that is not empty, and has no splices. */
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
