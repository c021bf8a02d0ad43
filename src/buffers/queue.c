#include "buffers/queue.h"

#include <tellask/heap.h>

struct splice {
    uint64_t offset;
    uint64_t earlier; /* the size of all the splices before it */
    struct shared *shared;
};

/* What `queue->splices` holds. */
struct splices {
    size_t first;
    size_t end;
    uint64_t total; /* the size of them all, released or not */
    struct splice all[];
};

static struct splices *splices_of(const struct queue *queue)
{
    return (struct splices *)(void *)queue->splices->bytes;
}

size_t tai_queue_shared_size(const struct queue *queue)
{
    const struct splices *splices = queue->splices ? splices_of(queue) : NULL;
    return splices ? (size_t)(splices->total - splices->all[splices->first].earlier) : 0;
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

/* Moves those that remain into a block with room for as many again. */
static NOINLINE bool make_room_for_splices(struct queue *queue)
{
    const struct splices *old = queue->splices ? splices_of(queue) : &(struct splices){0};
    size_t count = old->end - old->first;
    struct block *block =
        tai_block_take(queue->account, sizeof *old + (2 * count + 1) * sizeof(struct splice));
    if (!block) {
        tai_queue_abandon(queue);
        return false;
    }
    struct splices *splices = (struct splices *)(void *)block->bytes;
    *splices = (struct splices){.end = count, .total = old->total};
    memcpy(splices->all, old->all + old->first, count * sizeof(struct splice));
    tai_block_return(queue->account, queue->splices);
    queue->splices = block;
    return true;
}

bool tai_queue_splice(struct queue *queue, size_t position, struct shared *shared)
{
    bool has_room = queue->splices &&
                    sizeof(struct splices) + (splices_of(queue)->end + 1) * sizeof(struct splice) <=
                        queue->splices->capacity;
    if (!has_room && !make_room_for_splices(queue))
        return false;
    struct splices *splices = splices_of(queue);
    splices->all[splices->end++] =
        (struct splice){queue->committed + position, splices->total, shared};
    splices->total += shared->size;
    queue->committed += shared->size;
    shared_hold(queue->account->pool->cx, shared);
    pool_check(queue->account->pool);
    return true;
}

/* Reading. */

/* The first that ends after `offset`, or the end of them. */
static const struct splice *splice_at(const struct splices *splices, uint64_t offset)
{
    size_t low = splices->first;
    for (size_t high = splices->end; low < high;) {
        size_t middle = (low + high) / 2;
        if (splices->all[middle].offset + splices->all[middle].shared->size <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return splices->all + low;
}

/* Where the first of the queue's own bytes from `offset` on lies, counted as first_offset is. */
static uint64_t own_offset(const struct splices *splices, const struct splice *next,
                           uint64_t offset)
{
    bool is_past_all = next == splices->all + splices->end;
    uint64_t before = is_past_all ? splices->total : next->earlier;
    return (is_past_all || offset < next->offset ? offset : next->offset) -
           (before - splices->all[splices->first].earlier);
}

struct reader {
    const struct list *block;
    size_t skipped; /* of that block and those after it */
};

/* The next of the queue's own bytes that lie together, but at most `most`. Some must be left. */
static ALWAYS_INLINE struct span read_own(const struct queue *queue, struct reader *reader,
                                          uint64_t most)
{
    size_t size;
    while (reader->skipped >= (size = size_of(queue, (const struct block *)reader->block))) {
        reader->skipped -= size;
        reader->block = reader->block->next;
    }
    struct span span = {((const struct block *)reader->block)->bytes + reader->skipped,
                        size_min(size - reader->skipped, most)};
    reader->skipped += span.size;
    return span;
}

static NOINLINE size_t read_spliced(const struct queue *queue, uint64_t offset, struct span *spans,
                                    size_t most)
{
    const struct splices *splices = splices_of(queue);
    const struct splice *next = splice_at(splices, offset);
    struct reader reader = {queue->blocks.next,
                            (size_t)(own_offset(splices, next, offset) - queue->first_offset)};
    size_t count = 0;
    for (; count < most && offset < queue->committed; offset += spans[count++].size) {
        uint64_t until = next < splices->all + splices->end ? next->offset : queue->committed;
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
    if (queue->splices)
        return read_spliced(queue, offset, spans, most);
    struct reader reader = {queue->blocks.next, (size_t)(offset - queue->first_offset)};
    size_t count = 0;
    for (; count < most && offset < queue->committed; offset += spans[count++].size)
        spans[count] = read_own(queue, &reader, SIZE_MAX);
    return count;
}

/* Releasing. */

/* A few bytes must not keep a large block from an idle endpoint. */
static void compact(struct queue *queue)
{
    struct block *last = last_block(queue);
    size_t size = queue_size(queue);
    if (last->capacity == TINY_BLOCK || size > TINY_BLOCK / 2 ||
        queue->blocks.next != &last->link || queue->splices)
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

/* Lets go of those that have been released. Gives `released`, counted as first_offset is. */
static NOINLINE uint64_t release_splices(struct queue *queue)
{
    struct splices *splices = splices_of(queue);
    for (; splices->first < splices->end; splices->first++) {
        const struct splice *splice = &splices->all[splices->first];
        if (splice->offset + splice->shared->size > queue->released)
            return own_offset(splices, splice, queue->released);
        queue->first_offset += splice->shared->size;
        if (shared_release_hold(queue->account->pool->cx, splice->shared))
            ta_free(splice->shared);
    }
    tai_block_return(queue->account, queue->splices);
    queue->splices = NULL;
    return queue->released;
}

void tai_queue_release(struct queue *queue, uint64_t offset)
{
    if (offset > queue->released)
        queue->released = offset;
    uint64_t released = queue->splices ? release_splices(queue) : queue->released;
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
    write_on_in(queue, NULL);
}
