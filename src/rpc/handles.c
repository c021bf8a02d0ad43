#include "rpc/handles.h"

#include "actor/stream/arguments.h"
#include "actor/stream/stream.h"
#include "rpc/channel.h"

static struct handles *handles_of(struct handle_codec *handle_codec)
{
    return container_of(handle_codec, struct handles, handle_codec);
}

/* Writing. */

static bool propose(struct handles *handles, uint32_t number, bool *is_proposed,
                    struct error *error)
{
    *is_proposed = *is_proposed || tai_buffer_append(&handles->proposed, &number, sizeof number);
    return *is_proposed || !tai_error_no_memory(error);
}

static bool put(struct handle_codec *handle_codec, const ta_type *type, ta_handle handle,
                uint32_t *number, struct error *error)
{
    struct handles *handles = handles_of(handle_codec);
    struct channel *channel = handles->channel;
    *number = 0;
    if (!channel)
        return true;
    struct import *import = type->kind == TA_KIND_REF ? tai_import_named(channel, handle) : NULL;
    if (import)
        return propose(handles, *number = import->target.number, &import->is_proposed, error);
    if (!channel_is_native(channel) && (handles->writes_call || type->kind == TA_KIND_STREAM))
        return !tai_error_set(error, TA_ETYPE,
                              "only the native dialect can pass a %s of ours to a peer",
                              type->kind == TA_KIND_REF ? "reference" : "stream");
    struct export *export = tai_export_open(channel, type, handle, error);
    if (export && propose(handles, *number = export->number, &export->is_proposed, error))
        return true;
    if (export)
        tai_export_collect(channel, export);
    return false;
}

void tai_handles_settle(struct handles *handles, bool is_committed)
{
    struct channel *channel = handles->channel;
    for (size_t i = 0; i < buffer_count(&handles->proposed, uint32_t); i++) {
        uint32_t number = buffer_items(&handles->proposed, uint32_t)[i];
        if (!channel_owns_number(channel, number)) {
            import_find(channel, number)->is_proposed = false;
            continue;
        }
        struct export *export = export_find(channel, number);
        export->is_proposed = false;
        export->count += is_committed;
        export->was_sent |= is_committed;
        tai_export_collect(channel, export);
    }
    handles->proposed.size = 0;
}

/* Reading. */

static bool get_own(struct channel *channel, const ta_type *type, uint32_t number,
                    ta_handle *handle, struct error *error)
{
    const struct export *export = tai_export_look_up(channel, number);
    if (!export || (export->count == 0 && export->pins == 0) || export->item ||
        type->kind != TA_KIND_REF)
        return false;
    if (type->interface && export->interface &&
        strcmp(type->interface->name, export->interface->name) != 0)
        return !tai_error_set(error, TA_ETYPE, "the reference %u is to a %s, not a %s", number,
                              export->interface->name, type->interface->name);
    *handle = export->handle;
    return true;
}

static bool get_peers(struct handles *handles, const ta_type *type, uint32_t number,
                      ta_handle *handle, struct error *error)
{
    struct channel *channel = handles->channel;
    bool has_no_list =
        !channel_is_native(channel) && !handles->reads_call && channel->options.dials;
    if (has_no_list &&
        (!tai_buffer_reserve(&handles->pinned, sizeof number) || !tai_import_pin(channel, number)))
        return !tai_error_set(error, TA_ELIMIT,
                              "no room for another reference (limit max_references)");
    if (has_no_list)
        tai_buffer_append(&handles->pinned, &number, sizeof number);
    struct import *import = import_find(channel, number);
    if (!import)
        return false;
    if (!import->proxy.interface)
        import->proxy.interface = type->interface;
    *handle = import->name;
    return true;
}

static bool get(struct handle_codec *handle_codec, const ta_type *type, uint32_t number,
                ta_handle *handle, struct error *error)
{
    struct handles *handles = handles_of(handle_codec);
    struct channel *channel = handles->channel;
    handles->has_any = true;
    tai_error_set(error, TA_ENOACTOR,
                  "the number %u was not handed over this channel, or has been released", number);
    if (!channel || number == 0)
        return false;
    return channel_owns_number(channel, number) ? get_own(channel, type, number, handle, error)
                                                : get_peers(handles, type, number, handle, error);
}

static bool fill(struct handle_codec *handle_codec, const ta_type *type, struct sequence items,
                 ta_handle *handle, struct error *error)
{
    struct handles *handles = handles_of(handle_codec);
    const ta_error *why = &handles->cx->error.view;
    if (!tai_buffer_reserve(&handles->streams, sizeof *handle))
        return !tai_error_no_memory(error);
    if (!(*handle = tai_stream_of_list(handles->cx, type->item, items.items, items.count)))
        return !tai_error_set(error, why->code, "%s", why->message);
    return tai_buffer_append(&handles->streams, handle, sizeof *handle);
}

void tai_handles_drop_strays(struct handles *handles, const ta_type *type, const void *arguments)
{
    for (size_t i = 0; i < buffer_count(&handles->streams, ta_handle); i++) {
        ta_handle stream = buffer_items(&handles->streams, ta_handle)[i];
        bool is_passed = false;
        for (size_t k = 0; arguments && k < type->count; k++)
            is_passed |= type->fields[k].type->kind == TA_KIND_STREAM &&
                         load_le64((const char *)arguments + type->fields[k].offset) == stream;
        if (!is_passed)
            tai_stream_drop(handles->cx, stream);
    }
    handles->streams.size = 0;
}

void tai_handles_finish(struct handles *handles)
{
    if (handles->pinned.size > 0)
        tai_handles_unpin(handles->channel,
                          (struct span){handles->pinned.bytes, handles->pinned.size});
    handles->pinned.size = 0;
    handles->has_any = false;
}

/* Lists. */

bool tai_handles_check(struct channel *channel, struct span numbers)
{
    for (size_t at = 0; at < numbers.size; at += sizeof(uint32_t)) {
        uint32_t number = load_le32((const char *)numbers.bytes + at);
        const struct export *export = export_find(channel, number);
        if (channel_owns_number(channel, number) ? export && export->count > 0 : number > 0)
            continue;
        tai_channel_violation(
            channel, "a frame lists the number %u, which is not the peer's to use", number);
        return false;
    }
    return true;
}

bool tai_handles_pin(struct channel *channel, struct span numbers)
{
    if (!tai_handles_check(channel, numbers))
        return false;
    for (size_t at = 0; at < numbers.size; at += sizeof(uint32_t)) {
        uint32_t number = load_le32((const char *)numbers.bytes + at);
        if (channel_owns_number(channel, number)) {
            export_find(channel, number)->pins++;
        } else if (!tai_import_pin(channel, number)) {
            tai_handles_unpin(channel, (struct span){numbers.bytes, at});
            tai_channel_violation(channel, "no room for the reference %u (limit max_references)",
                                  number);
            return false;
        }
    }
    return true;
}

void tai_handles_unpin(struct channel *channel, struct span numbers)
{
    for (size_t at = 0; at < numbers.size; at += sizeof(uint32_t)) {
        uint32_t number = load_le32((const char *)numbers.bytes + at);
        struct export *export = export_find(channel, number);
        if (export) {
            export->pins--;
            tai_export_collect(channel, export);
        } else if (import_find(channel, number)) {
            tai_import_unpin(import_find(channel, number));
        }
    }
}

void tai_handles_init(struct handles *handles, ta_ctx *cx)
{
    *handles = (struct handles){.handle_codec = {put, get, fill}, .cx = cx};
}

void tai_handles_free(struct handles *handles)
{
    tai_buffer_free(&handles->proposed);
    tai_buffer_free(&handles->pinned);
    tai_buffer_free(&handles->streams);
}
