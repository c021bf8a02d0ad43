/*
 * The byte queue: records are written at the back through a sink, and released from the front.
 *
 * - A record is not part of the queue until it is committed.
 * - A record is contiguous, unless it has an *insert*: a shared block that stands between two of
 *   the queue's own bytes, and is read in place.
 * - Offsets count every byte ever committed.
 * - An empty queue owns no memory, and a nearly empty one owns little.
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
    struct block *inserts; /* NULL if it has none */
    uint64_t first_offset; /* of the first block, not counting the inserts that remain */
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

/* Begins a record with room for `size` bytes. Returns NULL if memory runs out. */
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
enum { MIN_SHARED_BYTES = 128 };

static inline size_t queue_room_for_shared(const struct shared *shared)
{
    return shared->size < MIN_SHARED_BYTES ? shared->size : 0;
}

bool tai_queue_insert_shared(struct queue *queue, size_t position, struct shared *shared);

/*
 * Commits the record, which has reached `out`, with a shared block and then `tail` added. The
 * record needs room for `tail` and for queue_room_for_shared. If memory runs out, this abandons the
 * record and returns false.
 */
static ALWAYS_INLINE bool queue_commit_shared(struct queue *queue, uint8_t *out,
                                              struct shared *shared, struct span tail)
{
    if (shared->size < MIN_SHARED_BYTES)
        out = (uint8_t *)memcpy(out, shared->bytes, shared->size) + shared->size;
    else if (unlikely(!tai_queue_insert_shared(queue, (size_t)(out - queue->sink.start), shared)))
        return false;
    if (tail.size > 0)
        memcpy(out, tail.bytes, tail.size);
    queue_commit(queue, out + tail.size);
    return true;
}

/* Returns the total size of the shared blocks in the queue. */
size_t tai_queue_shared_size(const struct queue *queue);

/* Abandons the record that was begun, and frees the memory that it took. */
void tai_queue_abandon(struct queue *queue);

/* Fills at most `most` spans with the bytes from `offset` on. Returns how many it filled. */
size_t tai_queue_read(const struct queue *queue, uint64_t offset, struct span *spans, size_t most);

static inline struct block *queue_first_block(const struct queue *queue)
{
    return list_is_empty(&queue->blocks) ? NULL : (struct block *)queue->blocks.next;
}

/* Returns the first record. The queue must not be empty, and must have no inserts. */
static inline const uint8_t *queue_front(const struct queue *queue)
{
    const struct block *first = (const struct block *)queue->blocks.next;
    return first->bytes + (queue->released - queue->first_offset);
}

/* Releases everything before `offset`. Do not call it while a record is being written. */
void tai_queue_release(struct queue *queue, uint64_t offset);

static inline void queue_clear(struct queue *queue)
{
    tai_queue_release(queue, queue->committed);
}

#endif
