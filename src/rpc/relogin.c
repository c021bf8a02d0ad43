#include "rpc/relogin.h"

#include "actor/future/after.h"
#include "actor/stream/stream.h"
#include "rpc/exports.h"
#include "rpc/imports.h"
#include "rpc/replies.h"
#include "rpc/ties.h"

static void revoke_exports(struct endpoint *endpoint)
{
    table_each(entry, &endpoint->references.exports)
    {
        struct export *export = load_pointer(&entry->value);
        if (export->serial >= endpoint->references.named_since)
            tai_export_revoke(endpoint, export);
    }
}

/* An import that came with the login call, or a later one, belongs to the new name. */
static void release_imports(struct endpoint *endpoint, const struct login *login)
{
    struct buffer revoked = {0};
    table_each(entry, &endpoint->references.imports)
    {
        const struct import *import = load_pointer(&entry->value);
        if (import->pins == 0 && import->serial >= endpoint->references.named_since &&
            import->serial < login->serial &&
            !tai_buffer_append(&revoked, &entry->value, sizeof(void *)))
            tai_endpoint_fail(endpoint, &tai_out_of_memory);
    }
    for (size_t i = 0; i < buffer_count(&revoked, void *); i++)
        tai_import_release(buffer_items(&revoked, void *)[i]);
    tai_buffer_free(&revoked);
}

/* A stream that the peer passed as an argument retains its import: see tai_send_read. */
static void abort_incoming_streams(struct endpoint *endpoint)
{
    ta_error ended = error_of(TA_EDENIED, "the peer has logged in as another user");
    for (size_t i = 0; i < endpoint->asks.capacity; i++) {
        struct future *future = future_pending(endpoint->cx, endpoint->asks.slots[i].future);
        if (future_stream(future) && !((future->flags & FUTURE_HOLDS_TARGET) &&
                                       tai_import_of_handle(endpoint, future->callee.target)))
            tai_future_abort(endpoint->cx, future, &ended);
    }
}

static void cancel_if_due(ta_ctx *cx, struct promise *promise, uint64_t now)
{
    if ((promise->flags & PROMISE_OUTLIVED) && promise->canceled_at <= now)
        tai_promise_signal(cx, promise->slot.handle, 0);
}

static int on_overdue(void *self, ta_ctx *cx, const ta_error *error, const void *value,
                      const void *caller)
{
    (void)self;
    (void)value;
    struct endpoint *endpoint = endpoint_find(cx, load_le64(caller));
    if (endpoint)
        tai_replies_each(endpoint, cancel_if_due, error ? UINT64_MAX : loop_now(cx));
    return TA_OK;
}

static bool is_revoked(const struct endpoint *endpoint, const struct promise *promise,
                       const struct login *login)
{
    bool is_from_guest = (promise->flags & PROMISE_CONTEXT) &&
                         promise->context.serial < endpoint->references.named_since;
    return !is_from_guest && !(promise->flags & PROMISE_OUTLIVED) &&
           promise->slot.handle != login->call && promise->method != &tai_builtin_watch &&
           promise->method->kind != TA_METHOD_TELL;
}

static void cancel_calls_later(struct endpoint *endpoint, const struct login *login)
{
    static const ta_step step = INTERNAL_STEP("the end of a login", on_overdue);
    ta_ctx *cx = endpoint->cx;
    uint64_t due = tai_loop_later(cx, cx->options.drain_ms);
    bool has_asks = false;
    list_each (node, &endpoint->calls.pending.promises) {
        struct promise *promise = container_of(node, struct promise, pending);
        if (!is_revoked(endpoint, promise, login))
            continue;
        promise->flags |= PROMISE_OUTLIVED;
        promise->canceled_at = promise->flags & PROMISE_SINK ? 0 : due;
        has_asks |= !(promise->flags & PROMISE_SINK);
    }
    struct future *timer = has_asks ? tai_after_new(cx, cx->options.drain_ms) : NULL;
    if (timer)
        tai_step_attach_internal(cx, timer, &step, NULL, endpoint->caller);
    tai_replies_each(endpoint, cancel_if_due, has_asks && !timer ? due : 0);
}

void tai_relogin_revoke(struct endpoint *endpoint, const struct login *login)
{
    endpoint->references.renamed_at = endpoint->calls.serial;
    tai_ties_forget_session(endpoint);
    revoke_exports(endpoint);
    release_imports(endpoint, login);
    abort_incoming_streams(endpoint);
    cancel_calls_later(endpoint, login);
}
