#include "loop/records.h"

#include "loop/loop.h"

#include <tellask/heap.h>

/*
 * A segment that user code will point into is as large as the queue before it, between
 * SMALLEST_SEGMENT and LARGEST_SEGMENT. Any other segment is small, or roomy if the queue is long,
 * and is kept for reuse.
 */
#define LARGEST_SEGMENT (32 * KIB - sizeof(struct segment))
#define ROOMY_SEGMENT (8 * KIB - sizeof(struct segment))

enum { MAX_SMALL_SPARES = 1024, MAX_ROOMY_SPARES = 160, BACKLOG = 1024 };

static struct segment_list *spares_for(ta_ctx *cx, size_t capacity)
{
    if (capacity == SMALLEST_SEGMENT)
        return &cx->spare_segments.small;
    return capacity == ROOMY_SEGMENT ? &cx->spare_segments.roomy : NULL;
}

static struct segment *take_spare(struct segment_list *spares)
{
    struct segment *segment = spares->first;
    spares->first = segment->next;
    spares->count--;
    return segment;
}

static ALWAYS_INLINE struct segment *segment_new(ta_ctx *cx, size_t capacity)
{
    struct segment_list *spares = spares_for(cx, capacity);
    struct segment *segment = spares && spares->first
                                  ? take_spare(spares)
                                  : ta_alloc(size_add(sizeof *segment, capacity));
    if (segment)
        *segment = (struct segment){.capacity = capacity};
    return segment;
}

static void segment_free(ta_ctx *cx, struct segment *segment)
{
    if (unlikely(segment->has_adoption)) {
        struct adopted *memory = ((struct adoption *)(segment + 1))->memory;
        if (cx->arena.adoption.memory == memory)
            arena_set_adoption(&cx->arena, (struct adoption){0});
        if (tai_adopted_handles(memory))
            cx->hooks->release_references(cx, tai_adopted_handles(memory));
        tai_adopted_release(memory);
    }
    struct segment_list *spares = segment->lent ? NULL : spares_for(cx, segment->capacity);
    if (!spares || spares->count >= (spares == &cx->spare_segments.small ? MAX_SMALL_SPARES
                                                                         : MAX_ROOMY_SPARES)) {
        ta_free(segment);
        return;
    }
    segment->next = spares->first;
    spares->first = segment;
    spares->count++;
}

static size_t usual_capacity(const struct record_queue *queue, const ta_type *type)
{
    if (type->flags & TA_FLAG_DEEP)
        return size_max(size_min(queue->bytes, LARGEST_SEGMENT), SMALLEST_SEGMENT);
    return queue->bytes < BACKLOG ? SMALLEST_SEGMENT : ROOMY_SEGMENT;
}

static void link_segment(struct record_queue *queue, enum records_end end, struct segment *segment)
{
    if (!queue->last) {
        queue->first = segment;
        queue->last = segment;
    } else if (end == RECORDS_FRONT) {
        segment->next = queue->first;
        queue->first = segment;
    } else {
        queue->last->next = segment;
        queue->last = segment;
    }
}

static size_t room_of(const struct segment *segment)
{
    return segment ? segment->capacity - segment->written : 0;
}

static char *next_head(struct segment *segment)
{
    return (char *)(segment + 1) + segment->written;
}

/*
 * Measures the value and copies it behind a segment's next head. Returns that segment, or NULL.
 * With `is_alone`, the segment is new and has no room to spare.
 */
static ALWAYS_INLINE struct segment *copy_measured(ta_ctx *cx, struct record_queue *queue,
                                                   enum records_end end, size_t head_size,
                                                   const ta_type *type, const void *value,
                                                   struct copy *copy, bool is_alone)
{
    if (unlikely(copy_measure(type, value, copy, &cx->error) != TA_OK))
        return NULL;
    size_t size = copy->size + head_size;
    bool fits = !is_alone && end == RECORDS_BACK && room_of(queue->last) >= size;
    struct segment *segment =
        fits ? queue->last
             : segment_new(cx, is_alone ? size : size_max(size, usual_capacity(queue, type)));
    if (unlikely(!segment)) {
        tai_error_no_memory(&cx->error);
        return NULL;
    }
    if (unlikely(copy_into(type, next_head(segment) + head_size, value, copy, &cx->error) !=
                 TA_OK)) {
        if (!fits)
            segment_free(cx, segment);
        return NULL;
    }
    if (!fits)
        link_segment(queue, end, segment);
    return segment;
}

/* Returns NULL if the arena has not adopted the value, or if memory runs out. */
static COLD void *put_adopted(ta_ctx *cx, struct record_queue *queue, enum records_end end,
                              size_t head_size, const ta_type *type, const void *value)
{
    size_t own = head_size + size_round_up(type->size, 8);
    struct segment *segment = tai_adoption_is_of(cx->arena.adoption, value, type->size)
                                  ? ta_alloc(sizeof *segment + sizeof(struct adoption) + own)
                                  : NULL;
    if (!segment)
        return NULL;
    struct adoption *adoption = (struct adoption *)(segment + 1);
    struct record *record = (struct record *)(adoption + 1);
    *adoption = (struct adoption){cx->arena.adoption.memory,
                                  memcpy((char *)record + head_size, value, type->size)};
    tai_adopted_retain(adoption->memory);
    if (tai_adopted_handles(adoption->memory))
        cx->hooks->retain_references(cx, tai_adopted_handles(adoption->memory));
    record->size = own + tai_adopted_size(adoption->memory);
    *segment = (struct segment){.capacity = sizeof *adoption + record->size,
                                .read = sizeof *adoption,
                                .written = sizeof *adoption + record->size,
                                .lent = true,
                                .has_adoption = true};
    link_segment(queue, end, segment);
    queue->bytes += record->size;
    return record;
}

/* Completes the record whose value has been copied into the segment. Returns its head. */
static ALWAYS_INLINE void *commit(ta_ctx *cx, struct record_queue *queue, struct segment *segment,
                                  size_t head_size, const ta_type *type, const struct copy *copy)
{
    char *head = next_head(segment);
    size_t size = copy->size + head_size;
    if (unlikely(copy->holds > 0))
        cx->hooks->retain_references(cx, head + size);
    ((struct record *)(void *)head)->size = size + (copy->holds > 0);
    segment->lent |= type->flags & TA_FLAG_DEEP;
    segment->written += size;
    queue->bytes += size;
    return head;
}

/* For a loop whose arena is checked or has an adoption. */
static COLD void *put_unusually(ta_ctx *cx, struct record_queue *queue, enum records_end end,
                                size_t head_size, const ta_type *type, const void *value)
{
    void *adopted =
        cx->arena.adoption.memory ? put_adopted(cx, queue, end, head_size, type, value) : NULL;
    if (adopted)
        return adopted;
    struct copy copy;
    loop_copy_init(cx, &copy);
    bool is_alone = cx->arena.is_checked && (type->flags & TA_FLAG_DEEP);
    struct segment *segment =
        copy_measured(cx, queue, end, head_size, type, value, &copy, is_alone);
    return segment ? commit(cx, queue, segment, head_size, type, &copy) : NULL;
}

static NOINLINE void *put_generally(ta_ctx *cx, struct record_queue *queue, enum records_end end,
                                    size_t head_size, const ta_type *type, const void *value)
{
    if (unlikely(cx->arena.is_unusual))
        return put_unusually(cx, queue, end, head_size, type, value);
    struct copy copy;
    loop_copy_init(cx, &copy);
    struct segment *segment = queue->last;
    bool is_copied =
        end == RECORDS_BACK && room_of(segment) > head_size &&
        copy_try(type, next_head(segment) + head_size, room_of(segment) - head_size, value, &copy);
    if (!is_copied &&
        !(segment = copy_measured(cx, queue, end, head_size, type, value, &copy, false)))
        return NULL;
    return commit(cx, queue, segment, head_size, type, &copy);
}

void *tai_records_put(ta_ctx *cx, struct record_queue *queue, enum records_end end,
                      size_t head_size, const ta_type *type, const void *value)
{
    const struct segment *last = queue->last;
    if (unlikely(end != RECORDS_BACK || !record_is_flat(head_size, type) ||
                 (last ? room_of(last) < head_size + type->size : !cx->spare_segments.small.first)))
        return put_generally(cx, queue, end, head_size, type, value);
    if (!last)
        queue->first = queue->last = segment_new(cx, SMALLEST_SEGMENT);
    return records_put_flat(queue, head_size, type, value);
}

void tai_records_remove_generally(ta_ctx *cx, struct record_queue *queue)
{
    struct segment *segment = queue->first;
    const struct record *record = records_first(queue);
    size_t size = record_size(record);
    if (unlikely(record->size != size))
        cx->hooks->release_references(cx, (const char *)record + size);
    queue->bytes -= size;
    segment->read += size;
    if (segment->read < segment->written)
        return;
    queue->first = segment->next;
    if (!queue->first)
        queue->last = NULL;
    segment_free(cx, segment);
}

void tai_records_append(struct record_queue *to, struct record_queue *from)
{
    if (!from->first)
        return;
    *(to->last ? &to->last->next : &to->first) = from->first;
    to->last = from->last;
    to->bytes += from->bytes;
    *from = (struct record_queue){0};
}

void tai_records_clear(ta_ctx *cx, struct record_queue *queue)
{
    while (queue->first)
        records_remove_first(cx, queue);
}

struct segment *tai_records_give_spares(ta_ctx *cx, size_t bytes)
{
    struct segment *given = NULL;
    for (size_t i = 0; i <= bytes / ROOMY_SEGMENT + 1 && cx->spare_segments.roomy.first; i++) {
        struct segment *segment = take_spare(&cx->spare_segments.roomy);
        segment->next = given;
        given = segment;
    }
    return given;
}

void tai_records_take_spares(ta_ctx *cx, struct segment *given)
{
    for (struct segment *next; given; given = next) {
        next = given->next;
        segment_free(cx, given);
    }
}

void tai_records_free_spares(ta_ctx *cx)
{
    while (cx->spare_segments.small.first)
        ta_free(take_spare(&cx->spare_segments.small));
    while (cx->spare_segments.roomy.first)
        ta_free(take_spare(&cx->spare_segments.roomy));
}
