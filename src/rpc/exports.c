#include "actor/send.h"
#include "actor/stream.h"
#include "rpc/dispatch.h"

#include <tellask/heap.h>

/* With its places in the tables. */
#define EXPORT_BYTES (sizeof(struct export) + 8 * sizeof(struct table_entry))

static bool is_alike(const struct export *export, const ta_type *type)
{
    const ta_interface *interface = type->interface;
    return export->interface && interface ? strcmp(export->interface->name, interface->name) == 0
                                          : export->interface == interface;
}

/* Only a ta_ref(void) gives all that its actor has. */
static void learn_methods(ta_ctx *cx, struct export *export, const ta_type *type)
{
    ta_handle handle = export->handle;
    const struct actor *actor = actor_find(cx, handle);
    export->item = type->kind == TA_KIND_STREAM ? type->item : NULL;
    export->interface = type->interface;
    if (!export->interface && !export->item)
        export->behavior = actor ? actor->behavior
                                 : tai_names_behavior(cx, handle_is_name(handle, NAME_GROUP)
                                                              ? tai_group_member(cx, handle, 0)
                                                              : handle);
}

static void resume(ta_ctx *cx, struct task *task)
{
    (void)cx;
    struct export *export = container_of(task, struct export, resume);
    struct channel *channel = export->channel;
    export->stalled = false;
    channel->references.stalled--;
    export->pins++;
    tai_dispatch_backlog(channel, export);
    export->pins--;
    tai_export_collect(channel, export);
    tai_channel_has_read(channel);
}

struct export *tai_export_open(struct channel *channel, const ta_type *type, ta_handle handle,
                               struct error *error)
{
    struct references *references = &channel->references;
    struct export *first = table_get(&references->handles, table_key(handle));
    for (struct export *known = first; known; known = known->sibling)
        if (is_alike(known, type))
            return known;
    if (references->exports.count >= references->most_exports ||
        references->last_number >= UINT32_MAX - 4) {
        tai_error_set(error, TA_ELIMIT,
                      "the peer holds too many references (limit max_references)");
        return NULL;
    }
    uint32_t number = references->last_number += 2;
    struct export *export = tai_alloc_zeroed(sizeof *export);
    if (!export || !tai_table_set(&references->exports, table_key(number), (uintptr_t) export) ||
        !tai_table_set(&references->handles, table_key(handle), (uintptr_t) export)) {
        tai_table_remove(&references->exports, table_key(number));
        ta_free(export);
        tai_error_no_memory(error);
        return NULL;
    }
    *export = (struct export){.channel = channel,
                              .number = number,
                              .handle = handle,
                              .resume.run = resume,
                              .sibling = first};
    learn_methods(channel->cx, export, type);
    references->streams += export->item != NULL;
    tai_queue_init(&export->backlog, &channel->account);
    tai_names_retain(channel->cx, handle);
    tai_account_charge(&channel->account, EXPORT_BYTES);
    return export;
}

static void free_export(struct channel *channel, struct export *export)
{
    channel->references.streams -= export->item != NULL;
    if (export->item && export->was_sent)
        tai_stream_drop(channel->cx, export->handle);
    tai_names_release(channel->cx, export->handle);
    list_remove(&export->resume.link);
    queue_clear(&export->backlog);
    tai_account_refund(&channel->account, EXPORT_BYTES);
    ta_free(export);
}

void tai_export_collect(struct channel *channel, struct export *export)
{
    if (export->count > 0 || export->pins > 0 || export->stalled || export->is_proposed ||
        export->number == 0)
        return;
    struct references *references = &channel->references;
    const void *key = table_key(export->handle);
    size_t *first = table_find(&references->handles, key);
    struct export *before = load_pointer(first);
    while (before != export && before->sibling != export)
        before = before->sibling;
    if (before != export)
        before->sibling = export->sibling;
    else if (export->sibling)
        *first = (uintptr_t) export->sibling;
    else
        tai_table_remove(&references->handles, key);

    if (export->was_sent && !table_find(&references->handles, key) &&
        table_find(&references->tied, key)) {
        tai_table_remove(&references->tied, key);
        tai_send_stop(channel->cx, export->handle);
    }
    tai_table_remove(&references->exports, table_key(export->number));
    free_export(channel, export);
}

bool tai_export_release(struct channel *channel, uint32_t number, size_t count)
{
    struct export *export = export_find(channel, number);
    if (!export || export->count == 0 || (count > export->count && count != SIZE_MAX))
        return false;
    export->count -= size_min(count, export->count);
    tai_export_collect(channel, export);
    return true;
}

bool tai_exports_have_unsent(const struct channel *channel, bool or_end)
{
    if (channel->references.streams == 0)
        return false;
    table_each(entry, &channel->references.exports)
    {
        const struct export *export = load_pointer(&entry->value);
        if (!export->item || !loop_owns(channel->cx, export->handle))
            continue;
        const struct stream *stream = slots_find(&channel->cx->streams, export->handle);
        if ((stream && stream->items.first) ||
            (or_end && (!stream || !future_pending(channel->cx, stream->future))))
            return true;
    }
    return false;
}

int tai_export_tie(void *channel, ta_handle actor)
{
    struct channel *self = channel;
    if (self->references.tied.count >= self->cx->options.limits.max_references)
        return loop_fail(self->cx, TA_ELIMIT,
                         "too many actors are tied to the channel (limit max_references)");
    return tai_table_set(&self->references.tied, table_key(actor), 0)
               ? TA_OK
               : tai_error_no_memory(&self->cx->error);
}

void tai_exports_free(struct channel *channel)
{
    struct references *references = &channel->references;
    table_each(entry, &references->exports) free_export(channel, load_pointer(&entry->value));
    table_each(entry, &references->tied) tai_send_stop(channel->cx, (uintptr_t)entry->key);
    tai_table_free(&references->exports);
    tai_table_free(&references->handles);
    tai_table_free(&references->tied);
}
