#include "rpc/handles.h"

#include "actor/stream/arguments.h"
#include "rpc/endpoint.h"
#include "rpc/exports.h"
#include "rpc/imports.h"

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
    struct endpoint *endpoint = handles->endpoint;
    *number = 0;
    if (!endpoint)
        return true;
    struct import *import =
        type->kind == TA_KIND_REF ? tai_import_of_handle(endpoint, handle) : NULL;
    if (import)
        return propose(handles, *number = import->target.number, &import->is_proposed, error);
    if (!endpoint->dialect->lists_references &&
        (handles->writes_call || type->kind == TA_KIND_STREAM))
        return !tai_error_set(error, TA_ETYPE,
                              "only the native dialect can pass a %s of ours to a peer",
                              type->kind == TA_KIND_REF ? "reference" : "stream");
    struct export *export = tai_export_open(endpoint, type, handle, error);
    if (export && propose(handles, *number = export->number, &export->is_proposed, error))
        return true;
    if (export)
        tai_export_collect(endpoint, export);
    return false;
}

void tai_handles_commit(struct handles *handles, bool is_committed)
{
    struct endpoint *endpoint = handles->endpoint;
    for (size_t i = 0; i < buffer_count(&handles->proposed, uint32_t); i++) {
        uint32_t number = buffer_items(&handles->proposed, uint32_t)[i];
        if (!endpoint_owns_number(endpoint, number)) {
            import_find(endpoint, number)->is_proposed = false;
            continue;
        }
        struct export *export = export_find(endpoint, number);
        export->is_proposed = false;
        export->count += is_committed;
        export->was_sent |= is_committed;
        tai_export_collect(endpoint, export);
    }
    handles->proposed.size = 0;
}

/* Reading. */

static bool get_export(struct endpoint *endpoint, const ta_type *type, uint32_t number,
                       ta_handle *handle, struct error *error)
{
    const struct export *export = tai_export_look_up(endpoint, number);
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

static bool get_import(struct handles *handles, const ta_type *type, uint32_t number,
                       ta_handle *handle, struct error *error)
{
    struct endpoint *endpoint = handles->endpoint;
    bool has_no_list =
        !endpoint->dialect->lists_references && !handles->reads_call && endpoint->options.dials;
    if (has_no_list &&
        (!tai_buffer_reserve(&handles->pinned, sizeof number) || !tai_import_pin(endpoint, number)))
        return !tai_error_set(error, TA_ELIMIT,
                              "no room for another reference (limit max_references)");
    if (has_no_list)
        tai_buffer_append(&handles->pinned, &number, sizeof number);
    struct import *import = import_find(endpoint, number);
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
    struct endpoint *endpoint = handles->endpoint;
    handles->has_any = true;
    tai_error_set(error, TA_ENOACTOR,
                  "the number %u was not handed over this channel, or has been released", number);
    if (!endpoint || number == 0)
        return false;
    return endpoint_owns_number(endpoint, number)
               ? get_export(endpoint, type, number, handle, error)
               : get_import(handles, type, number, handle, error);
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

void tai_handles_drop_unused_streams(struct handles *handles, const ta_type *type,
                                     const void *arguments)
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
        tai_handles_unpin(handles->endpoint,
                          (struct span){handles->pinned.bytes, handles->pinned.size});
    handles->pinned.size = 0;
    handles->has_any = false;
}

/* The lists of numbers in native frames. */

bool tai_handles_check(struct endpoint *endpoint, struct span numbers)
{
    for (size_t at = 0; at < numbers.size; at += sizeof(uint32_t)) {
        uint32_t number = load_le32((const char *)numbers.bytes + at);
        const struct export *export = export_find(endpoint, number);
        if (endpoint_owns_number(endpoint, number) ? export && export->count > 0 : number > 0)
            continue;
        tai_endpoint_protocol_error(
            endpoint, "a frame lists the number %u, which is not the peer's to use", number);
        return false;
    }
    return true;
}

bool tai_handles_pin(struct endpoint *endpoint, struct span numbers)
{
    if (!tai_handles_check(endpoint, numbers))
        return false;
    for (size_t at = 0; at < numbers.size; at += sizeof(uint32_t)) {
        uint32_t number = load_le32((const char *)numbers.bytes + at);
        if (endpoint_owns_number(endpoint, number)) {
            export_find(endpoint, number)->pins++;
        } else if (!tai_import_pin(endpoint, number)) {
            tai_handles_unpin(endpoint, (struct span){numbers.bytes, at});
            tai_endpoint_protocol_error(
                endpoint, "no room for the reference %u (limit max_references)", number);
            return false;
        }
    }
    return true;
}

void tai_handles_unpin(struct endpoint *endpoint, struct span numbers)
{
    for (size_t at = 0; at < numbers.size; at += sizeof(uint32_t)) {
        uint32_t number = load_le32((const char *)numbers.bytes + at);
        struct export *export = export_find(endpoint, number);
        if (export) {
            export->pins--;
            tai_export_collect(endpoint, export);
        } else if (import_find(endpoint, number)) {
            tai_import_unpin(import_find(endpoint, number));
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
