/*
 * Each record is a struct call, followed by the call's name, metadata, reference numbers and body.
 */
#include "rpc/backlog.h"

enum { CALL_PARTS = 4 };

static struct span *part_of(struct call *call, size_t index)
{
    struct span *parts[CALL_PARTS] = {&call->name, &call->metadata, &call->handles,
                                      &call->body.bytes};
    return parts[index];
}

bool tai_backlog_add(struct queue *backlog, const struct call *call)
{
    struct call kept = *call;
    size_t size = sizeof kept;
    for (size_t i = 0; i < CALL_PARTS; i++)
        size += part_of(&kept, i)->size;
    uint8_t *out = queue_begin(backlog, size);
    if (!out)
        return false;
    context_retain(kept.context.shared);
    memcpy(out, &kept, sizeof kept);
    out += sizeof kept;
    for (size_t i = 0; i < CALL_PARTS; i++) {
        struct span part = *part_of(&kept, i);
        if (part.size > 0)
            memcpy(out, part.bytes, part.size);
        out += part.size;
    }
    queue_commit(backlog, out);
    return true;
}

size_t tai_backlog_peek(const struct queue *backlog, struct call *call)
{
    const uint8_t *record = queue_front(backlog);
    size_t size = sizeof *call;
    memcpy(call, record, size);
    for (size_t i = 0; i < CALL_PARTS; i++) {
        part_of(call, i)->bytes = record + size;
        size += part_of(call, i)->size;
    }
    return size;
}

void tai_backlog_remove(struct queue *backlog, const struct call *call, size_t size)
{
    context_release(call->context.shared);
    tai_queue_release(backlog, backlog->released + size);
}

void tai_backlog_clear(struct queue *backlog)
{
    while (queue_size(backlog) > 0) {
        struct call call;
        size_t size = tai_backlog_peek(backlog, &call);
        tai_backlog_remove(backlog, &call, size);
    }
    queue_clear(backlog);
}
