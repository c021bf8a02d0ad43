/*
 * Record queues. A record is a head followed by a deep copy of a value. Such queues hold an actor's
 * calls, a stream's items, and the messages between loops. All zeros is an empty queue.
 *
 * - Records lie one after another in segments, and never move.
 * - A record retains the counted references in its value.
 * - A segment that user code could have pointed into is freed, never reused.
 * - A value that the loop's arena has adopted is not copied. Its record has a segment to itself,
 *   and both count the value's full size.
 * - If the loop's arena is checked, each value with pointers has a segment to itself. So its memory
 *   is freed as soon as its record is removed.
 * - An empty queue owns no memory.
 */
#ifndef LOOP_RECORDS_H
#define LOOP_RECORDS_H

#include "value/arena.h"

#include <tellask/types.h>

/* The first member of every head. */
struct record {
    size_t size; /* including the value; plus 1 if the record retains references */
};

struct segment {
    struct segment *next;
    size_t capacity;
    size_t read;
    size_t written;
    uint32_t from; /* in an inbox: the loop that sent it */
    bool lent;
    bool has_adoption; /* a struct adoption precedes its only record */
};

#define SMALLEST_SEGMENT (256 - sizeof(struct segment))

struct record_queue {
    struct segment *first;
    struct segment *last;
    size_t bytes;
};

struct segment_list {
    struct segment *first;
    size_t count;
};

/* Empty segments that a loop keeps for reuse, by size. */
struct spare_segments {
    struct segment_list small;
    struct segment_list roomy;
};

enum records_end { RECORDS_BACK, RECORDS_FRONT };

static inline size_t record_size(const struct record *record)
{
    return record->size & ~(size_t)1;
}

/*
 * Copies the value, however long the queue is. Returns the head to fill in, whose size must be a
 * multiple of 8. On failure it returns NULL, with ta_last_error set.
 */
void *tai_records_put(ta_ctx *cx, struct record_queue *queue, enum records_end end,
                      size_t head_size, const ta_type *type, const void *value);

/* Whether the value is a few words without pointers, as most are. */
static ALWAYS_INLINE bool record_is_flat(size_t head_size, const ta_type *type)
{
    return type->size % 8 == 0 && head_size + type->size <= SMALLEST_SEGMENT &&
           !(type->flags & (TA_FLAG_DEEP | TA_FLAG_HANDLES));
}

/* Adds a flat value. The last segment must have room for it. */
static ALWAYS_INLINE void *records_put_flat(struct record_queue *queue, size_t head_size,
                                            const ta_type *type, const void *value)
{
    size_t size = head_size + type->size;
    struct segment *segment = queue->last;
    char *head = (char *)(segment + 1) + segment->written;
    segment->written += size;
    queue->bytes += size;
    store_le64(head, size);
    for (size_t at = head_size; at < size; at += 8)
        store_le64(head + at, load_le64((const char *)value + (at - head_size)));
    return head;
}

/* Like tai_records_put, with the common case inline. */
static ALWAYS_INLINE void *records_put(ta_ctx *cx, struct record_queue *queue, enum records_end end,
                                       size_t head_size, const ta_type *type, const void *value)
{
    const struct segment *last = queue->last;
    if (end == RECORDS_BACK && last && record_is_flat(head_size, type) &&
        likely(last->capacity - last->written >= head_size + type->size))
        return records_put_flat(queue, head_size, type, value);
    return tai_records_put(cx, queue, end, head_size, type, value);
}

static inline void *records_first(const struct record_queue *queue)
{
    struct segment *segment = queue->first;
    return segment ? (char *)(segment + 1) + segment->read : NULL;
}

/*
 * Lets the first record's adopted value be queued again without a copy, until the record is
 * removed.
 */
static inline void records_lend_first(const struct record_queue *queue, struct arena *arena)
{
    if (unlikely(queue->first->has_adoption))
        arena_set_adoption(arena, *(const struct adoption *)(queue->first + 1));
}

void tai_records_remove_generally(ta_ctx *cx, struct record_queue *queue);

static ALWAYS_INLINE void records_remove_first(ta_ctx *cx, struct record_queue *queue)
{
    struct segment *segment = queue->first;
    size_t size = ((const struct record *)records_first(queue))->size;
    if (size % 2 != 0 || segment->read + size == segment->written) {
        tai_records_remove_generally(cx, queue);
        return;
    }
    queue->bytes -= size;
    segment->read += size;
}

/* Calls between loops carry segments in one direction. Grants of credit carry spare ones back. */
struct segment *tai_records_give_spares(ta_ctx *cx, size_t bytes);
void tai_records_take_spares(ta_ctx *cx, struct segment *given);

/* Moves all of `from` to the back of `to`. */
void tai_records_append(struct record_queue *to, struct record_queue *from);

void tai_records_clear(ta_ctx *cx, struct record_queue *queue);
void tai_records_free_spares(ta_ctx *cx);

#endif
