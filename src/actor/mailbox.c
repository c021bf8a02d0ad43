#include "actor/mailbox.h"

#include "value/copy.h"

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

int tai_mailbox_put(ta_ctx *cx, struct mailbox *mailbox, enum mailbox_end end,
                    const ta_method *method, struct origin origin, const void *arguments)
{
    const ta_type *type = method->arguments;
    struct copy_plan plan = loop_copy_plan(cx);
    int status = copy_measure(type, arguments, &plan, &cx->error);
    if (unlikely(status != TA_OK))
        return status;
    size_t size = plan.size + sizeof(struct message);

    struct segment *segment = mailbox->last;
    bool fits = end == MAILBOX_BACK && segment && segment->capacity - segment->written >= size;
    if (!fits) {
        size_t usual = size_max(size_min(mailbox->bytes, LARGEST_SEGMENT), SMALLEST_SEGMENT);
        segment = segment_new(cx, size_max(size, usual));
        if (!segment)
            return tai_error_no_memory(&cx->error);
    }

    struct message *message = (struct message *)(void *)((char *)(segment + 1) + segment->written);
    *message = (struct message){size, method, origin};
    status = copy_into(type, message + 1, arguments, &plan, &cx->error);
    if (unlikely(status != TA_OK)) {
        if (!fits)
            segment_free(cx, segment);
        return status;
    }
    if (!fits)
        link_segment(mailbox, end, segment);
    segment->lent |= type->flags & TA_FLAG_DEEP;
    segment->written += size;
    mailbox->bytes += size;
    cx->mail++;
    return TA_OK;
}

void tai_mailbox_remove_first(ta_ctx *cx, struct mailbox *mailbox)
{
    struct segment *segment = mailbox->first;
    size_t size = mailbox_first(mailbox)->size;
    mailbox->bytes -= size;
    cx->mail--;
    segment->read += size;
    if (segment->read < segment->written)
        return;
    mailbox->first = segment->next;
    if (!mailbox->first)
        mailbox->last = NULL;
    segment_free(cx, segment);
}

void tai_mailbox_free_spares(ta_ctx *cx)
{
    while (cx->spare_segments) {
        struct segment *segment = cx->spare_segments;
        cx->spare_segments = segment->next;
        ta_free(segment);
    }
}
