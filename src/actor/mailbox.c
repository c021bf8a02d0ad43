#include "actor/mailbox.h"

#include "actor/names.h"

#include <tellask/heap.h>

/* A segment is as large as the backlog before it, within these. */
#define SMALLEST_SEGMENT (256 - sizeof(struct segment))
#define LARGEST_SEGMENT (32 * KIB - sizeof(struct segment))

enum { MAX_SPARE_SEGMENTS = 1024 };

static struct segment *segment_new(ta_ctx *cx, size_t capacity)
{
    struct segment *segment = cx->spare_segments;
    if (segment && capacity == SMALLEST_SEGMENT) {
        cx->spare_segments = segment->next;
        cx->spare_segment_count--;
    } else {
        segment = ta_alloc(size_add(sizeof *segment, capacity));
    }
    if (segment)
        *segment = (struct segment){.capacity = capacity};
    return segment;
}

static void segment_free(ta_ctx *cx, struct segment *segment)
{
    if (segment->lent || segment->capacity != SMALLEST_SEGMENT ||
        cx->spare_segment_count == MAX_SPARE_SEGMENTS) {
        ta_free(segment);
        return;
    }
    segment->next = cx->spare_segments;
    cx->spare_segments = segment;
    cx->spare_segment_count++;
}

static void link_segment(struct mailbox *mailbox, enum mailbox_end end, struct segment *segment)
{
    if (!mailbox->last) {
        mailbox->first = segment;
        mailbox->last = segment;
    } else if (end == MAILBOX_FRONT) {
        segment->next = mailbox->first;
        mailbox->first = segment;
    } else {
        mailbox->last->next = segment;
        mailbox->last = segment;
    }
}

static NOINLINE void *put_generally(ta_ctx *cx, struct mailbox *mailbox, enum mailbox_end end,
                                    size_t head_size, const ta_type *type, const void *value)
{
    struct copy_plan plan = loop_copy_plan(cx);
    if (unlikely(copy_measure(type, value, &plan, &cx->error) != TA_OK))
        return NULL;
    size_t size = plan.size + head_size;

    struct segment *segment = mailbox->last;
    bool fits = end == MAILBOX_BACK && segment && segment->capacity - segment->written >= size;
    if (!fits) {
        size_t usual = size_max(size_min(mailbox->bytes, LARGEST_SEGMENT), SMALLEST_SEGMENT);
        if (!(segment = segment_new(cx, size_max(size, usual)))) {
            tai_error_no_memory(&cx->error);
            return NULL;
        }
    }

    char *head = (char *)(segment + 1) + segment->written;
    if (unlikely(copy_into(type, head + head_size, value, &plan, &cx->error) != TA_OK)) {
        if (!fits)
            segment_free(cx, segment);
        return NULL;
    }
    if (!fits)
        link_segment(mailbox, end, segment);
    if (unlikely(plan.holds > 0))
        tai_names_retain_all(cx, head + size);
    ((struct record *)(void *)head)->size = size + (plan.holds > 0);
    segment->lent |= type->flags & TA_FLAG_DEEP;
    segment->written += size;
    mailbox->bytes += size;
    return head;
}

/* The usual value is a few words without pointers. */
void *tai_mailbox_put(ta_ctx *cx, struct mailbox *mailbox, enum mailbox_end end, size_t head_size,
                      const ta_type *type, const void *value)
{
    size_t size = head_size + type->size;
    struct segment *segment = mailbox->last;
    if (unlikely(end != MAILBOX_BACK || size % 8 != 0 || size > SMALLEST_SEGMENT ||
                 (type->flags & (TA_FLAG_DEEP | TA_FLAG_HANDLES)) ||
                 (segment ? segment->capacity - segment->written < size : !cx->spare_segments)))
        return put_generally(cx, mailbox, end, head_size, type, value);
    if (!segment)
        segment = mailbox->first = mailbox->last = segment_new(cx, SMALLEST_SEGMENT);
    char *head = (char *)(segment + 1) + segment->written;
    segment->written += size;
    mailbox->bytes += size;
    store_le64(head, size);
    for (size_t at = head_size; at < size; at += 8)
        store_le64(head + at, load_le64((const char *)value + (at - head_size)));
    return head;
}

void tai_mailbox_remove_first(ta_ctx *cx, struct mailbox *mailbox)
{
    struct segment *segment = mailbox->first;
    const struct record *record = mailbox_first(mailbox);
    size_t size = record_size(record);
    if (unlikely(record->size != size))
        tai_names_release_all(cx, (const char *)record + size);
    mailbox->bytes -= size;
    segment->read += size;
    if (segment->read < segment->written)
        return;
    mailbox->first = segment->next;
    if (!mailbox->first)
        mailbox->last = NULL;
    segment_free(cx, segment);
}

void tai_mailbox_clear(ta_ctx *cx, struct mailbox *mailbox)
{
    while (mailbox->first)
        tai_mailbox_remove_first(cx, mailbox);
}

void tai_mailbox_free_spares(ta_ctx *cx)
{
    while (cx->spare_segments) {
        struct segment *segment = cx->spare_segments;
        cx->spare_segments = segment->next;
        ta_free(segment);
    }
}
