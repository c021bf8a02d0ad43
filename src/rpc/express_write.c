/*
 * The express lane, outward.
 */
#include "codec/quick.h"
#include "rpc/dispatch.h"
#include "rpc/express.h"
#include "rpc/outgoing.h"
#include "rpc/owed.h"
#include "rpc/remote.h"

/* Enough for any header and a first field. */
enum { ROOM = 64 + QUICK_FIELD_ROOM };

static ALWAYS_INLINE bool has_block(const struct channel *channel)
{
    const struct sink *sink = &channel->out.queue.sink;
    return (uintptr_t)sink->end - (uintptr_t)sink->start >= ROOM;
}

/* The size of the frame that ends at `out`; 0 if there is none, or it is too large. */
static ALWAYS_INLINE size_t frame_size(const struct channel *channel, const uint8_t *out)
{
    size_t size = (uintptr_t)out - (uintptr_t)channel->out.queue.sink.start;
    return likely(size <= channel->out.max_message_bytes && out) ? size : 0;
}

static ALWAYS_INLINE int commit(struct channel *channel, uint8_t *out)
{
    queue_commit(&channel->out.queue, out);
    channel_queued(channel);
    return TA_OK;
}

static ALWAYS_INLINE int commit_call(struct channel *channel, uint8_t *out, size_t size,
                                     struct ask *ask, struct future *future)
{
    uint64_t offset = channel->out.queue.committed;
    if (ask)
        outgoing_note_ask(channel, ask, future, offset);
    else
        channel->out.last_tell_end = offset + size;
    return commit(channel, out);
}

static ALWAYS_INLINE int call_native(struct proxy *proxy, const ta_method *method,
                                     const void *arguments, struct future *future)
{
    struct channel *channel = container_of(proxy, struct remote, proxy)->channel;
    struct native *native = &channel->native;
    const size_t *number = table_find(&native->method_numbers, method);
    if (unlikely(!number || !outgoing_is_open(channel) ||
                 !native_has_room(channel, &native->published) || !has_block(channel)))
        return tai_proxy_call(proxy, method, arguments, future);

    struct ask *ask = future ? asks_prepare_in_place(&channel->asks) : NULL;
    if (future && unlikely(!ask))
        return tai_proxy_call(proxy, method, arguments, future);
    struct sink *sink = &channel->out.queue.sink;
    uint8_t *out = sink->start + FRAME_HEADER_BYTES;
    unsigned flags = FRAME_HAS_MARKS | (future ? FRAME_HAS_ID : 0);
    store_le64(out - 8, native_header_word(FRAME_CALL, flags, *number, 0));
    if (future) {
        store_le32(out, ask->id);
        out += 4;
    }
    out = quick_put_arguments(out, sink->end, method->arguments, arguments, &native->sent_shapes);
    size_t size = frame_size(channel, out);
    if (unlikely(size == 0))
        return tai_proxy_call(proxy, method, arguments, future);
    store_le32(sink->start, (uint32_t)size);
    native_charge(native, &native->published, size);
    return commit_call(channel, out, size, ask, future);
}

static NOINLINE int ask_native(struct proxy *proxy, const ta_method *method, const void *arguments,
                               struct future *future)
{
    if (!future)
        __builtin_unreachable();
    return call_native(proxy, method, arguments, future);
}

static NOINLINE int tell_native(struct proxy *proxy, const ta_method *method, const void *arguments)
{
    return call_native(proxy, method, arguments, NULL);
}

int tai_express_call_native(struct proxy *proxy, const ta_method *method, const void *arguments,
                            struct future *future)
{
    return future ? ask_native(proxy, method, arguments, future)
                  : tell_native(proxy, method, arguments);
}

int tai_express_call_plain(struct proxy *proxy, const ta_method *method, const void *arguments,
                           struct future *future)
{
    struct channel *channel = container_of(proxy, struct remote, proxy)->channel;
    size_t name_size = method->name_size;
    struct ask *ask = future ? asks_prepare_in_place(&channel->asks) : NULL;
    if (unlikely(name_size > 31 || (future && !ask) || !outgoing_is_open(channel) ||
                 !outgoing_has_room(channel, &channel->native.published) || !has_block(channel)))
        return tai_proxy_call(proxy, method, arguments, future);

    struct sink *sink = &channel->out.queue.sink;
    uint8_t *out =
        plain_put_head(sink->start, ask ? PLAIN_REQUEST : PLAIN_NOTIFICATION, ask ? ask->id : 0);
    *out++ = (uint8_t)(MP_FIXSTR + name_size);
    text_copy_is_plain(out, method->name, name_size);
    out = quick_put_arguments(out + name_size, sink->end, method->arguments, arguments, NULL);
    size_t size = frame_size(channel, out);
    if (unlikely(size == 0))
        return tai_proxy_call(proxy, method, arguments, future);
    return commit_call(channel, out, size, ask, future);
}

static ALWAYS_INLINE bool can_reply(const struct channel *channel)
{
    return !channel->out.lost && !channel_has_waiting_calls(channel) &&
           channel->phase == PHASE_OPEN && has_block(channel);
}

int tai_express_reply_native(void *owner, uint64_t token, const ta_method *method,
                             const void *value)
{
    struct channel *channel = owner;
    struct sink *sink = &channel->out.queue.sink;
    uint8_t *out = likely(can_reply(channel))
                       ? quick_put(sink->start + FRAME_HEADER_BYTES, sink->end, method->result,
                                   value, &channel->native.sent_shapes)
                       : NULL;
    size_t size = frame_size(channel, out);
    if (unlikely(size == 0))
        return tai_owed_reply(owner, token, method, value);
    store_le32(sink->start, (uint32_t)size);
    store_le64(sink->start + 4,
               native_header_word(FRAME_REPLY, FRAME_HAS_MARKS, 0, (uint32_t)id_of_token(token)));
    channel->in.owed--;
    return commit(channel, out);
}

ptrdiff_t tai_express_item(void *owner, uint64_t token, const ta_type *type, const void *value)
{
    struct channel *channel = owner;
    struct sink *sink = &channel->out.queue.sink;
    uint8_t *out = likely(!channel->out.lost && has_block(channel) && owed_takes_items(channel))
                       ? quick_put(sink->start + FRAME_HEADER_BYTES, sink->end, type, value,
                                   &channel->native.sent_shapes)
                       : NULL;
    size_t size = frame_size(channel, out);
    if (unlikely(size == 0))
        return tai_owed_item(owner, token, type, value);
    store_le32(sink->start, (uint32_t)size);
    store_le64(sink->start + 4,
               native_header_word(FRAME_ITEM, FRAME_HAS_MARKS, 0, (uint32_t)id_of_token(token)));
    commit(channel, out);
    return (ptrdiff_t)size + CALL_CHARGE;
}

int tai_express_reply_plain(void *owner, uint64_t token, const ta_method *method, const void *value)
{
    struct channel *channel = owner;
    struct sink *sink = &channel->out.queue.sink;
    if (unlikely(!can_reply(channel) || channel->options.is_exchange))
        return tai_owed_reply(owner, token, method, value);
    uint8_t *out = plain_put_head(sink->start, PLAIN_RESPONSE, id_of_token(token));
    *out = MP_NIL;
    out = quick_put(out + 1, sink->end, method->result, value, NULL);
    if (unlikely(frame_size(channel, out) == 0))
        return tai_owed_reply(owner, token, method, value);
    channel->in.owed--;
    return commit(channel, out);
}
