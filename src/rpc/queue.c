#include "rpc/queue.h"

static struct block *last_block(const struct queue *queue)
{
    return list_is_empty(&queue->blocks) ? NULL : (struct block *)queue->blocks.previous;
}

static size_t size_of(const struct queue *queue, const struct block *block)
{
    return block->link.next == &queue->blocks ? (size_t)(queue->sink.start - block->bytes)
                                              : block->size;
}

static void write_on_in(struct queue *queue, struct block *block)
{
    queue->sink.start = block ? block->bytes + block->size : NULL;
    queue->sink.end = block ? block->bytes + block->capacity : NULL;
}

/* Blocks grow with the backlog; a record that outgrows the largest doubles. */
static size_t capacity_for(const struct queue *queue, size_t begun, size_t more)
{
    size_t needed = size_add(begun, more);
    if (needed > LARGE_BLOCK)
        return size_max(size_add(needed, 4 * KIB), size_multiply(begun, 2));
    size_t backlog = queue_size(queue);
    if (backlog < TINY_BLOCK / 2)
        return needed;
    return size_max(needed, backlog < SMALL_BLOCK / 2 ? SMALL_BLOCK : MEDIUM_BLOCK);
}

static uint8_t *grow(struct sink *sink, uint8_t *cursor, size_t more)
{
    struct queue *queue = container_of(sink, struct queue, sink);
    size_t begun = (uintptr_t)cursor - (uintptr_t)sink->start;
    struct block *block = tai_block_take(queue->account, capacity_for(queue, begun, more));
    if (!block)
        return NULL;

    struct block *last = last_block(queue);
    if (last) {
        memcpy(block->bytes, sink->start, begun);
        last->size = size_of(queue, last);
    }
    list_append(&queue->blocks, &block->link);
    if (last && last->size == 0)
        tai_block_return(queue->account, last);
    write_on_in(queue, block);
    return block->bytes + begun;
}

void tai_queue_init(struct queue *queue, struct account *account)
{
    *queue = (struct queue){.sink.grow = grow, .account = account};
    list_init(&queue->blocks);
}

void tai_queue_abandon(struct queue *queue)
{
    struct block *last = last_block(queue);
    if (!last || size_of(queue, last) > 0)
        return;
    tai_block_return(queue->account, last);
    write_on_in(queue, last_block(queue));
}

size_t tai_queue_read(const struct queue *queue, uint64_t offset, struct span *spans, size_t most)
{
    size_t skipped = (size_t)(offset - queue->first_offset);
    size_t count = 0;
    list_each (node, &queue->blocks) {
        const struct block *block = (const struct block *)node;
        size_t size = size_of(queue, block);
        if (skipped < size)
            spans[count++] = (struct span){block->bytes + skipped, size - skipped};
        if (count == most)
            break;
        skipped -= size_min(skipped, size);
    }
    return count;
}

/* A few bytes must not keep a large block from an idle channel. */
static void compact(struct queue *queue)
{
    struct block *last = last_block(queue);
    size_t size = queue_size(queue);
    if (last->capacity == TINY_BLOCK || size > TINY_BLOCK / 2 || queue->blocks.next != &last->link)
        return;
    struct block *tiny = tai_block_take(queue->account, size);
    if (!tiny)
        return;
    tiny->size = size;
    memcpy(tiny->bytes, queue_front(queue), size);
    tai_block_return(queue->account, last);
    list_append(&queue->blocks, &tiny->link);
    queue->first_offset = queue->released;
    write_on_in(queue, tiny);
}

void tai_queue_release(struct queue *queue, uint64_t offset)
{
    if (offset > queue->released)
        queue->released = offset;
    while (!list_is_empty(&queue->blocks)) {
        struct block *first = (struct block *)queue->blocks.next;
        size_t size = size_of(queue, first);
        if (queue->first_offset + size > queue->released) {
            compact(queue);
            return;
        }
        queue->first_offset += size;
        tai_block_return(queue->account, first);
    }
    write_on_in(queue, NULL);
}
