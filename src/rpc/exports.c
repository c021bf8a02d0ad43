#include "rpc/exports.h"

#include "actor/stream/arguments.h"
#include "rpc/backlog.h"
#include "rpc/identity.h"
#include "rpc/input.h"
#include "rpc/parked_call.h"
#include "rpc/ties.h"
#include "session/references.h"

#include <tellask/heap.h>

/* An export's memory, including its table entries. */
#define EXPORT_BYTES (sizeof(struct export) + 8 * sizeof(struct table_entry))

static bool is_same(const struct export *export, const ta_type *type)
{
    const ta_interface *interface = type->interface;
    return export->interface && interface ? strcmp(export->interface->name, interface->name) == 0
                                          : export->interface == interface;
}

/* Only a ta_ref(void) exposes all the methods of its actor. */
static void set_methods(ta_ctx *cx, struct export *export, const ta_type *type)
{
    export->item = type->kind == TA_KIND_STREAM ? type->item : NULL;
    export->interface = type->interface;
    if (!export->interface && !export->item)
        export->behavior = tai_actor_behavior(cx, export->handle);
}

static void resume(ta_ctx *cx, struct task *task)
{
    (void)cx;
    struct export *export = container_of(task, struct export, stall.resume);
    struct endpoint *endpoint = export->endpoint;
    export->stall.is_active = false;
    endpoint->references.stalled--;
    export->pins++;
    endpoint->dialect->resume(endpoint, export);
    export->pins--;
    tai_export_collect(endpoint, export);
    tai_endpoint_after_read(endpoint);
}

static struct export *open_numbered(struct endpoint *endpoint, const ta_type *type,
                                    ta_handle handle, uint32_t number, struct error *error)
{
    struct references *references = &endpoint->references;
    struct export *first = table_get(&references->handles, handle);
    struct export *export = tai_alloc_zeroed(sizeof *export);
    if (!export || !tai_table_set(&references->exports, number, (uintptr_t)export) ||
        !tai_table_set(&references->handles, handle, (uintptr_t)export)) {
        tai_table_remove(&references->exports, number);
        ta_free(export);
        tai_error_no_memory(error);
        return NULL;
    }
    *export = (struct export){.endpoint = endpoint,
                              .number = number,
                              .handle = handle,
                              .serial = endpoint->calls.serial,
                              .stall.resume.run = resume,
                              .sibling = first};
    set_methods(endpoint->cx, export, type);
    references->streams += export->item != NULL;
    tai_queue_init(&export->backlog, &endpoint->account);
    tai_reference_retain(endpoint->cx, handle);
    account_charge(&endpoint->account, EXPORT_BYTES);
    tai_ties_share(endpoint, handle);
    return export;
}

/* The numbers of an HTTP request belong to its session, so that they outlast the request. */
static uint32_t next_number(struct endpoint *endpoint, const ta_type *type, ta_handle handle,
                            struct error *error)
{
    if (!endpoint->options.is_per_request)
        return endpoint->references.last_number += 2;
    struct session *session = tai_identity_need_session(endpoint, error);
    struct session_reference reference = {.handle = handle,
                                          .interface = type->interface,
                                          .access_hash = endpoint->owner->access_hash};
    return session && tai_session_add_reference(endpoint->cx, session, &reference, true, error) ==
                          TA_OK
               ? reference.number
               : 0;
}

struct export *tai_export_open(struct endpoint *endpoint, const ta_type *type, ta_handle handle,
                               struct error *error)
{
    struct references *references = &endpoint->references;
    if (endpoint_caller(endpoint)->gets_no_references) {
        tai_error_set(error, TA_EDENIED, "the caller has logged in as another user since");
        return NULL;
    }
    for (struct export *known = table_get(&references->handles, handle); known;
         known = known->sibling)
        if (is_same(known, type))
            return known;
    size_t limit = size_min(references->max_exports, endpoint->limits->max_references);
    if (references->exports.count >= limit || references->last_number >= UINT32_MAX - 4) {
        tai_error_set(error, TA_ELIMIT,
                      "the peer holds too many references (limit max_references)");
        return NULL;
    }
    uint32_t number = next_number(endpoint, type, handle, error);
    return number ? open_numbered(endpoint, type, handle, number, error) : NULL;
}

struct export *tai_export_look_up(struct endpoint *endpoint, uint32_t number)
{
    struct export *export = export_find(endpoint, number);
    struct session *session = endpoint->member.session;
    struct session_reference reference;
    if (export || !endpoint->options.is_per_request || !session || number == 0 ||
        !tai_session_find_reference(endpoint->cx, session, number, &reference) ||
        !access_admits(reference.access_hash, endpoint->owner->access_hash))
        return export;
    ta_type type = {.kind = TA_KIND_REF, .interface = reference.interface};
    struct error ignored;
    export = open_numbered(endpoint, &type, reference.handle, number, &ignored);
    if (export) {
        export->count = 1;
        export->was_sent = true;
    }
    return export;
}

static void drop_handle(const struct endpoint *endpoint, struct export *export)
{
    if (export->handle && export->item && export->was_sent)
        tai_stream_drop(endpoint->cx, export->handle);
    tai_reference_release(endpoint->cx, export->handle);
    export->handle = 0;
}

static void free_export(struct endpoint *endpoint, struct export *export)
{
    endpoint->references.streams -= export->item != NULL;
    tai_parked_call_drop(export);
    drop_handle(endpoint, export);
    list_remove(&export->stall.resume.link);
    tai_backlog_clear(&export->backlog);
    account_refund(&endpoint->account, EXPORT_BYTES);
    ta_free(export);
}

void tai_export_revoke(struct endpoint *endpoint, struct export *export)
{
    if (!export->handle)
        return;
    struct references *references = &endpoint->references;
    uint64_t key = export->handle;
    size_t *first = table_find(&references->handles, key);
    struct export *before = load_pointer(first);
    while (before != export && before->sibling != export)
        before = before->sibling;
    if (before != export)
        before->sibling = export->sibling;
    else if (export->sibling)
        *first = (uintptr_t)export->sibling;
    else
        tai_table_remove(&references->handles, key);

    if (export->was_sent)
        tai_ties_remove_export(endpoint, export);
    drop_handle(endpoint, export);
}

void tai_export_collect(struct endpoint *endpoint, struct export *export)
{
    if (export->count > 0 || export->pins > 0 || export->stall.is_active || export->is_proposed ||
        export->number == 0)
        return;
    tai_export_revoke(endpoint, export);
    tai_table_remove(&endpoint->references.exports, export->number);
    free_export(endpoint, export);
}

bool tai_export_release(struct endpoint *endpoint, uint32_t number, size_t count)
{
    struct export *export = tai_export_look_up(endpoint, number);
    if (!export || export->count == 0 || (count > export->count && count != SIZE_MAX))
        return false;
    export->count -= size_min(count, export->count);
    tai_export_collect(endpoint, export);
    return true;
}

bool tai_exports_have_unsent(const struct endpoint *endpoint, bool or_end)
{
    if (endpoint->references.streams == 0)
        return false;
    table_each(entry, &endpoint->references.exports)
    {
        const struct export *export = load_pointer(&entry->value);
        if (!export->item || !export->handle || !loop_owns(endpoint->cx, export->handle))
            continue;
        const struct stream *stream = stream_find(endpoint->cx, export->handle);
        if ((stream && stream->items.first) ||
            (or_end && (!stream || !future_pending(endpoint->cx, stream->future))))
            return true;
    }
    return false;
}

void tai_exports_free(struct endpoint *endpoint)
{
    struct references *references = &endpoint->references;
    tai_parked_call_drop(&endpoint->published);
    tai_ties_end(endpoint);
    table_each(entry, &references->exports) free_export(endpoint, load_pointer(&entry->value));
    tai_table_free(&references->exports);
    tai_table_free(&references->handles);
}
