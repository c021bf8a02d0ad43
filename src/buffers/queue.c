#include "buffers/queue.h"

#include <tellask/heap.h>

struct shared_insert {
    uint64_t offset;
    uint64_t earlier; /* the total size of the inserts before it */
    struct shared *shared;
};

/* The contents of the block `queue->inserts`. */
struct shared_inserts {
    size_t first;
    size_t end;
    uint64_t total; /* the size of all inserts, released or not */
    struct shared_insert all[];
};

static struct shared_inserts *inserts_of(const struct queue *queue)
{
    return (struct shared_inserts *)(void *)queue->inserts->bytes;
}

size_t tai_queue_shared_size(const struct queue *queue)
{
    const struct shared_inserts *inserts = queue->inserts ? inserts_of(queue) : NULL;
    return inserts ? (size_t)(inserts->total - inserts->all[inserts->first].earlier) : 0;
}

/* Writing. */

static struct block *last_block(const struct queue *queue)
{
    return list_is_empty(&queue->blocks) ? NULL : (struct block *)queue->blocks.previous;
}

static size_t size_of(const struct queue *queue, const struct block *block)
{
    return block->link.next == &queue->blocks ? (size_t)(queue->sink.start - block->bytes)
                                              : block->size;
}

static void set_write_block(struct queue *queue, struct block *block)
{
    queue->sink.start = block ? block->bytes + block->size : NULL;
    queue->sink.end = block ? block->bytes + block->capacity : NULL;
}

/* Blocks grow with the queue. A record that outgrows the largest block doubles its block. */
static size_t capacity_for(const struct queue *queue, size_t begun, size_t more)
{
    size_t needed = size_add(begun, more);
    if (needed > LARGE_BLOCK)
        return size_add(needed, size_max(begun, 4 * KIB));
    size_t backlog = queue_size(queue) - size_min(queue_size(queue), tai_queue_shared_size(queue));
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
    set_write_block(queue, block);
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
    set_write_block(queue, last_block(queue));
}

/* Moves the remaining inserts into a block with room for twice as many. */
static NOINLINE bool grow_inserts(struct queue *queue)
{
    const struct shared_inserts *old =
        queue->inserts ? inserts_of(queue) : &(struct shared_inserts){0};
    size_t count = old->end - old->first;
    struct block *block = tai_block_take(
        queue->account, sizeof *old + (2 * count + 1) * sizeof(struct shared_insert));
    if (!block) {
        tai_queue_abandon(queue);
        return false;
    }
    struct shared_inserts *inserts = (struct shared_inserts *)(void *)block->bytes;
    *inserts = (struct shared_inserts){.end = count, .total = old->total};
    memcpy(inserts->all, old->all + old->first, count * sizeof(struct shared_insert));
    tai_block_return(queue->account, queue->inserts);
    queue->inserts = block;
    return true;
}

bool tai_queue_insert_shared(struct queue *queue, size_t position, struct shared *shared)
{
    bool has_room =
        queue->inserts && sizeof(struct shared_inserts) +
                                  (inserts_of(queue)->end + 1) * sizeof(struct shared_insert) <=
                              queue->inserts->capacity;
    if (!has_room && !grow_inserts(queue))
        return false;
    struct shared_inserts *inserts = inserts_of(queue);
    inserts->all[inserts->end++] =
        (struct shared_insert){queue->committed + position, inserts->total, shared};
    inserts->total += shared->size;
    queue->committed += shared->size;
    shared_hold(queue->account->pool->cx, shared);
    block_pool_check(queue->account->pool);
    return true;
}

/* Reading. */

/* Returns the first insert that ends after `offset`, or the end of the array. */
static const struct shared_insert *insert_at(const struct shared_inserts *inserts, uint64_t offset)
{
    size_t low = inserts->first;
    for (size_t high = inserts->end; low < high;) {
        size_t middle = (low + high) / 2;
        if (inserts->all[middle].offset + inserts->all[middle].shared->size <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return inserts->all + low;
}

/* Returns where the queue's own bytes continue from `offset`, counted as `first_offset` is. */
static uint64_t own_offset(const struct shared_inserts *inserts, const struct shared_insert *next,
                           uint64_t offset)
{
    bool is_past_all = next == inserts->all + inserts->end;
    uint64_t before = is_past_all ? inserts->total : next->earlier;
    return (is_past_all || offset < next->offset ? offset : next->offset) -
           (before - inserts->all[inserts->first].earlier);
}

struct block_reader {
    const struct list *block;
    size_t skipped; /* bytes to skip, from the start of that block */
};

/* Returns the next contiguous span of the queue's own bytes, at most `most`. Some must be left. */
static ALWAYS_INLINE struct span read_own(const struct queue *queue, struct block_reader *reader,
                                          uint64_t most)
{
    size_t size;
    while (reader->skipped >= (size = size_of(queue, (const struct block *)reader->block))) {
        reader->skipped -= size;
        reader->block = reader->block->next;
    }
    struct span span = {((const struct block *)reader->block)->bytes + reader->skipped,
                        size_up_to(most, size - reader->skipped)};
    reader->skipped += span.size;
    return span;
}

static NOINLINE size_t read_with_inserts(const struct queue *queue, uint64_t offset,
                                         struct span *spans, size_t most)
{
    const struct shared_inserts *inserts = inserts_of(queue);
    const struct shared_insert *next = insert_at(inserts, offset);
    struct block_reader reader = {
        queue->blocks.next, (size_t)(own_offset(inserts, next, offset) - queue->first_offset)};
    size_t count = 0;
    for (; count < most && offset < queue->committed; offset += spans[count++].size) {
        uint64_t until = next < inserts->all + inserts->end ? next->offset : queue->committed;
        if (offset < until) {
            spans[count] = read_own(queue, &reader, until - offset);
            continue;
        }
        struct span whole = {next->shared->bytes, next->shared->size};
        spans[count] = span_from(whole, (size_t)(offset - until));
        next++;
    }
    return count;
}

size_t tai_queue_read(const struct queue *queue, uint64_t offset, struct span *spans, size_t most)
{
    if (queue->inserts)
        return read_with_inserts(queue, offset, spans, most);
    struct block_reader reader = {queue->blocks.next, (size_t)(offset - queue->first_offset)};
    size_t count = 0;
    for (; count < most && offset < queue->committed; offset += spans[count++].size)
        spans[count] = read_own(queue, &reader, SIZE_MAX);
    return count;
}

/* Releasing. */

/* Moves a small remainder to a tiny block, so that an idle endpoint keeps no large one. */
static void compact(struct queue *queue)
{
    struct block *last = last_block(queue);
    size_t size = queue_size(queue);
    if (last->capacity == TINY_BLOCK || size > TINY_BLOCK / 2 ||
        queue->blocks.next != &last->link || queue->inserts)
        return;
    struct block *tiny = tai_block_take(queue->account, size);
    if (!tiny)
        return;
    tiny->size = size;
    memcpy(tiny->bytes, queue_front(queue), size);
    tai_block_return(queue->account, last);
    list_append(&queue->blocks, &tiny->link);
    queue->first_offset = queue->released;
    set_write_block(queue, tiny);
}

/* Drops the inserts that were released. Returns `released`, counted as `first_offset` is. */
static NOINLINE uint64_t release_inserts(struct queue *queue)
{
    struct shared_inserts *inserts = inserts_of(queue);
    for (; inserts->first < inserts->end; inserts->first++) {
        const struct shared_insert *insert = &inserts->all[inserts->first];
        if (insert->offset + insert->shared->size > queue->released)
            return own_offset(inserts, insert, queue->released);
        queue->first_offset += insert->shared->size;
        if (shared_release_hold(queue->account->pool->cx, insert->shared))
            ta_free(insert->shared);
    }
    tai_block_return(queue->account, queue->inserts);
    queue->inserts = NULL;
    return queue->released;
}

void tai_queue_release(struct queue *queue, uint64_t offset)
{
    if (offset > queue->released)
        queue->released = offset;
    uint64_t released = queue->inserts ? release_inserts(queue) : queue->released;
    while (!list_is_empty(&queue->blocks)) {
        struct block *first = (struct block *)queue->blocks.next;
        size_t size = size_of(queue, first);
        if (queue->first_offset + size > released) {
            compact(queue);
            return;
        }
        queue->first_offset += size;
        tai_block_return(queue->account, first);
    }
    set_write_block(queue, NULL);
}
