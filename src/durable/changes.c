#include "durable/changes.h"

#include <tellask/heap.h>

struct pending_change *tai_change_new(const struct change *change)
{
    struct change copy = *change;
    struct stored_message *message = &copy.message;
    const char **texts[] = {&message->to.kind,  &message->to.key, &message->from.kind,
                            &message->from.key, &message->timer,  &message->method,
                            &copy.reason,       &copy.answer.name};
    struct span *spans[] = {&message->arguments, &copy.state};
    size_t lengths[count_of(texts)];
    size_t size = sizeof(struct pending_change) + message->arguments.size + copy.state.size;
    for (size_t i = 0; i < count_of(texts); i++)
        size += lengths[i] = *texts[i] ? strlen(*texts[i]) + 1 : 0;
    struct pending_change *pending = ta_alloc(size);
    if (!pending)
        return NULL;
    char *out = pending->bytes;
    for (size_t i = 0; i < count_of(texts); out += lengths[i++])
        if (*texts[i])
            *texts[i] = memcpy(out, *texts[i], lengths[i]);
    for (size_t i = 0; i < count_of(spans); out += spans[i++]->size)
        if (spans[i]->size > 0)
            spans[i]->bytes = memcpy(out, spans[i]->bytes, spans[i]->size);
    pending->link = (struct list){0};
    pending->size = size;
    pending->change = copy;
    return pending;
}

void tai_changes_free(struct list *changes)
{
    for (struct list *link; (link = list_take(changes));)
        ta_free(change_at(link));
}

int tai_changes_add(ta_ctx *cx, struct durable *self, const struct change *change)
{
    if (self->is_closing || (self->actor->pauses & PAUSE_STOPPING))
        return loop_fail(cx, TA_ENOACTOR, "the durable actor has stopped, and stores nothing more");
    struct pending_change *pending = tai_change_new(change);
    if (!pending)
        return tai_error_no_memory(&cx->error);
    list_append(&self->changes, &pending->link);
    self->has_sent |= turn_is_gated(cx);
    self->change_bytes += pending->size;
    count_held_bytes(cx, pending->size);
    return TA_OK;
}

size_t tai_changes_take(ta_ctx *cx, struct durable *self, struct list *to)
{
    size_t size = self->change_bytes;
    for (struct list *link; (link = list_take(&self->changes));)
        list_append(to, link);
    count_held_bytes(cx, 0 - size);
    self->change_bytes = 0;
    return size;
}

void tai_changes_add_attempts(ta_ctx *cx, int64_t id, int more)
{
    struct change change = {CHANGE_ADD_ATTEMPTS, .message = {.id = id, .attempts = more}};
    struct pending_change *pending = more != 0 ? tai_change_new(&change) : NULL;
    if (pending)
        list_append(&durable_loop(cx)->attempts, &pending->link);
}
