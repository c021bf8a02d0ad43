#include "actor/stream/arguments.h"

#include "actor/stream/sink.h"
#include "loop/bridge.h"

#define each_stream_in(field, bundle)                                                            \
    for (const ta_field *field = (bundle)->fields; (field) < (bundle)->fields + (bundle)->count; \
         (field)++)                                                                              \
        if ((field)->type->kind == TA_KIND_STREAM)

static struct stream *unread(ta_ctx *cx, ta_handle handle)
{
    struct stream *stream = stream_find(cx, handle);
    return stream && !stream_has_reader(cx, stream) ? stream : NULL;
}

static ta_handle handle_in(const void *arguments, const ta_field *field)
{
    return load_le64((const char *)arguments + field->offset);
}

void tai_stream_disown_all(ta_ctx *cx, const ta_type *type, const void *arguments)
{
    each_stream_in(field, type)
    {
        struct stream *stream = unread(cx, handle_in(arguments, field));
        if (stream)
            tai_stream_give(cx, stream, NULL);
    }
}

static ta_handle read_remote(ta_ctx *cx, const ta_type *type, ta_handle handle,
                             stream_read_fn *read)
{
    struct outgoing_call outgoing = {0};
    struct stream *stream = tai_stream_open(cx, type, false, &outgoing);
    if (stream)
        read(cx, outgoing.future, handle);
    else
        tai_stream_drop(cx, handle);
    return stream ? stream->slot.handle : 0;
}

void tai_stream_adopt_all(ta_ctx *cx, struct actor *actor, const ta_type *type, void *arguments,
                          stream_read_fn *read)
{
    each_stream_in(field, type)
    {
        ta_handle handle = handle_in(arguments, field);
        if (handle && (handle_is_counted(handle) || !loop_owns(cx, handle)))
            handle = read_remote(cx, field->type->item, handle, read);
        store_le64((char *)arguments + field->offset, handle);
        if (unread(cx, handle))
            tai_stream_give(cx, unread(cx, handle), actor);
    }
}

void tai_stream_drop_unread(ta_ctx *cx, struct actor *actor, const ta_type *type,
                            const void *arguments)
{
    each_stream_in(field, type)
    {
        const struct stream *stream = unread(cx, handle_in(arguments, field));
        if (stream && stream->owner == actor)
            tai_stream_cancel(cx, stream->slot.handle);
    }
}

static void on_dropped(ta_ctx *cx, const struct loop_message *message)
{
    if (unread(cx, message->target))
        tai_stream_cancel(cx, message->target);
}

void tai_stream_drop(ta_ctx *cx, ta_handle handle)
{
    struct loop_message message = {.handle = on_dropped, .target = handle};
    if (loop_owns(cx, handle))
        on_dropped(cx, &message);
    else if (handle_kind(handle) == HANDLE_STREAM)
        tai_bridge_send(cx, message);
}

int tai_stream_serve(ta_ctx *cx, ta_handle handle, const struct outgoing_call *outgoing)
{
    const struct stream *reader = future_stream(outgoing->future);
    if (!reader)
        return loop_fail(cx, TA_ETYPE, "rpc.read is a stream");
    struct incoming_call incoming = {.method = &tai_builtin_read,
                                     .origin.token = outgoing->future->slot.handle,
                                     .item = reader->type};
    struct promise *promise = tai_promise_open(cx, &incoming);
    if (!promise)
        return TA_ENOMEM;
    promise->flags |= PROMISE_RELAYS;
    outgoing->future->callee.handle = promise->slot.handle;
    int status = tai_stream_forward(cx, promise->slot.handle, handle);
    if (status != TA_LATER)
        promise_release(cx, promise);
    return status == TA_LATER ? TA_OK : status;
}
