/*
 * The native dialect: writing calls, answers and the definitions that they need.
 */
#include "actor/stream.h"
#include "base/text.h"
#include "codec/json_text.h"
#include "codec/number.h"
#include "rpc/outgoing.h"

#include <tellask/heap.h>

struct header {
    enum frame_kind kind;
    unsigned flags;
    size_t number;
    uint32_t subject;
};

/* Writes the header but for its size. */
static ALWAYS_INLINE uint8_t *begin(struct channel *channel, struct header header, size_t room)
{
    uint8_t *out = queue_begin(&channel->out.queue, size_add(FRAME_HEADER_BYTES, room));
    if (unlikely(!out)) {
        tai_error_no_memory(&channel->cx->error);
        return NULL;
    }
    store_le64(out + 4,
               native_header_word(header.kind, header.flags, header.number, header.subject));
    return out + FRAME_HEADER_BYTES;
}

static ALWAYS_INLINE size_t commit(struct channel *channel, uint8_t *end)
{
    uint8_t *start = channel->out.queue.sink.start;
    store_le32(start, (uint32_t)(end - start));
    return queue_commit(&channel->out.queue, end);
}

static bool put_whole(struct channel *channel, struct header header, const void *body, size_t size)
{
    uint8_t *out = begin(channel, header, size);
    if (!out)
        return false;
    memcpy(out, body, size);
    commit(channel, out + size);
    return true;
}

bool tai_native_put(struct channel *channel, enum frame_kind kind, unsigned flags, uint32_t subject,
                    const void *body, size_t size)
{
    return put_whole(channel, (struct header){kind, flags, 0, subject}, body, size);
}

static uint8_t *put_text(uint8_t *out, const char *text, size_t size)
{
    out = msgpack_put_str(out, (uint32_t)size);
    tai_text_repair(memcpy(out, text, size), size);
    return out + size;
}

/* [code, name, message] */
bool tai_native_put_error(struct channel *channel, enum frame_kind kind, uint32_t subject,
                          const ta_error *error)
{
    bool is_text = channel_is_text(channel);
    size_t most = channel->out.max_message_bytes - ERROR_OVERHEAD;
    size_t name_size = is_text ? MAX_NAME_BYTES : strnlen(error->name, MAX_NAME_BYTES);
    size_t size = is_text ? json_text_room(error->message, most) : strnlen(error->message, most);
    uint8_t *out =
        begin(channel, (struct header){kind, 0, 0, subject}, name_size + size + ENCODER_SLACK);
    if (!out)
        return false;
    if (is_text) {
        out = json_put_literal(number_put_int(json_put_literal(out, "["), error->code), ",");
        out = json_put_literal(tai_json_put_text(out, name_size, error->name), ",");
        out = json_put_literal(tai_json_put_text(out, size, error->message), "]");
    } else {
        out = msgpack_put_int(msgpack_put_array(out, 3), error->code);
        out = put_text(put_text(out, error->name, name_size), error->message, size);
    }
    commit(channel, out);
    return true;
}

static bool define_shape(struct channel *channel, struct sent_shape shape, size_t number)
{
    const ta_type *type = shape.type;
    size_t room = ENCODER_SLACK + sizeof CLASS_KEY;
    for (size_t i = 0; i < type->count; i++)
        room += type->fields[i].name_size + 5;
    uint8_t *out = begin(channel, (struct header){FRAME_SHAPE, 0, number, 0}, room);
    if (!out)
        return false;
    out = msgpack_put_array(out, type->count + shape.has_class);
    if (shape.has_class)
        out = put_text(out, CLASS_KEY, strlen(CLASS_KEY));
    for (size_t i = 0; i < type->count; i++)
        out = put_text(out, type->fields[i].name, type->fields[i].name_size);
    commit(channel, out);
    return true;
}

static COLD int define_shapes(struct channel *channel)
{
    struct sent_shapes *shapes = &channel->native.sent_shapes;
    tai_queue_abandon(&channel->out.queue);
    for (const struct sent_shape *shape; (shape = shapes_undefined(shapes)); shapes->defined++)
        if (!define_shape(channel, *shape, shapes->defined))
            return TA_ENOMEM;
    return TA_OK;
}

/* They are known only now, and stand before the body. */
static NOINLINE uint8_t *put_handles(struct encoder *encoder, size_t body_at, uint8_t *out,
                                     const struct buffer *numbers)
{
    size_t size = sizeof(uint32_t) + numbers->size;
    if (!(out = encoder_room(encoder, out, size)))
        return NULL;
    uint8_t *start = encoder->sink->start;
    memmove(start + body_at + size, start + body_at, (size_t)(out - start) - body_at);
    store_le32(start + body_at, (uint32_t)buffer_count(numbers, uint32_t));
    memcpy(start + body_at + sizeof(uint32_t), numbers->bytes, numbers->size);
    start[5] |= FRAME_HAS_HANDLES;
    return encoder_check_size(encoder, out + size);
}

/* The optional parts of a call's header, where its flags have them. */
struct extras_of_call {
    uint32_t id;
    uint32_t timeout_ms;
    struct span metadata;
};

static ALWAYS_INLINE uint8_t *put_extras(uint8_t *out, unsigned flags,
                                         const struct extras_of_call *extras)
{
    if (flags & FRAME_HAS_ID) {
        store_le32(out, extras->id);
        store_le32(out + 4, extras->timeout_ms);
        out += flags & FRAME_HAS_DEADLINE ? 8 : 4;
    }
    if (flags & FRAME_HAS_METADATA) {
        store_le32(out, (uint32_t)extras->metadata.size);
        memcpy(out + 4, extras->metadata.bytes, extras->metadata.size);
        out += 4 + extras->metadata.size;
    }
    return out;
}

/*
 * Writes a frame with a value in it, and gives its size; 0 on failure. If the value turns out to
 * need new shapes, they are defined and it is written again behind them.
 */
static ALWAYS_INLINE size_t put_value(struct channel *channel, struct header header,
                                      struct extras_of_call extras, const ta_type *type,
                                      const void *value)
{
    struct queue *queue = &channel->out.queue;
    struct sent_shapes *shapes = &channel->native.sent_shapes;
    bool has_marks = !channel_is_text(channel);
    header.flags |= has_marks ? FRAME_HAS_MARKS : 0;
    for (;;) {
        uint8_t *out = begin(channel, header, 12 + extras.metadata.size + ENCODER_SLACK);
        if (unlikely(!out))
            return 0;
        out = put_extras(out, header.flags, &extras);
        struct encoder *encoder = channel_encoder(channel, queue, header.kind == FRAME_CALL);
        encoder->shapes = has_marks ? shapes : NULL;
        size_t body_at = (size_t)(out - queue->sink.start);
        out = tai_encode(encoder, out, type, value);
        if (unlikely(channel->cx->hub->handles.proposed.size > 0) && out)
            out = put_handles(encoder, body_at, out, &channel->cx->hub->handles.proposed);
        if (unlikely(!out)) {
            tai_queue_abandon(queue);
            return 0;
        }
        if (likely(!shapes_undefined(shapes)))
            return commit(channel, out);
        if (define_shapes(channel) != TA_OK)
            return 0;
    }
}

static bool define_method(struct channel *channel, const struct request *request, size_t number)
{
    struct header header = {FRAME_METHOD, 0, number, 0};
    return put_whole(channel, header, request->name, request->name_size);
}

/* Number 0 is defined anew whenever it has to mean another name. */
static bool define_loosely(struct channel *channel, const struct request *request)
{
    struct native *native = &channel->native;
    if (native->loose_name && strcmp(native->loose_name, request->name) == 0)
        return true;
    if (!native->loose_name && !(native->loose_name = ta_alloc(MAX_NAME_BYTES + 1)))
        return false;
    native->loose_name[0] = '\0';
    if (!define_method(channel, request, 0))
        return false;
    memcpy(native->loose_name, request->name, request->name_size + 1);
    return true;
}

/* Defines the method, and gives its number; or -1. */
static NOINLINE int number_method(struct channel *channel, const struct request *request)
{
    struct table *numbers = &channel->native.method_numbers;
    size_t number = numbers->count + 1;
    if (request->name_size == 0 || request->name_size > MAX_NAME_BYTES) {
        loop_fail(channel->cx, TA_EINVAL, "a method's name has 1 to %d bytes", MAX_NAME_BYTES);
        return -1;
    }
    if (!request->method || number == MAX_METHODS) {
        if (define_loosely(channel, request))
            return 0;
    } else if (define_method(channel, request, number) &&
               tai_table_set(numbers, request->method, number)) {
        return (int)number;
    }
    tai_error_no_memory(&channel->cx->error);
    return -1;
}

static uint32_t milliseconds_left(const ta_ctx *cx, struct deadline deadline)
{
    if (deadline.timeout_ms)
        return deadline.timeout_ms;
    uint64_t now = loop_now(cx);
    return (uint32_t)size_min((size_max(deadline.due, now + 1) - now - 1) / MILLISECOND + 1,
                              UINT32_MAX);
}

static int write_call(struct channel *channel, struct target *target, const struct request *request,
                      uint32_t id)
{
    struct native *native = &channel->native;
    const size_t *known =
        request->method ? table_find(&native->method_numbers, request->method) : NULL;
    int number = likely(known) ? (int)*known : number_method(channel, request);
    if (unlikely(number < 0))
        return channel->cx->error.view.code;

    struct extras_of_call extras = {.id = id};
    unsigned flags = 0;
    if (request->future)
        flags = future_stream(request->future) ? FRAME_HAS_ID | FRAME_WANTS_ITEMS : FRAME_HAS_ID;
    if (request->deadline.due) {
        flags |= FRAME_HAS_DEADLINE;
        extras.timeout_ms = milliseconds_left(channel->cx, request->deadline);
    }
    if (request->context.serial && native->max_metadata_bytes) {
        extras.metadata = context_metadata_to_send(request->context);
        flags |= extras.metadata.size > 0 ? FRAME_HAS_METADATA : 0;
    }
    struct header header = {FRAME_CALL, flags, (size_t)number, target->number};
    size_t size = put_value(channel, header, extras, request->type, request->arguments);
    if (unlikely(size == 0))
        return channel->cx->error.view.code;
    native_charge(native, target, size);
    return TA_OK;
}

static int write_reply(struct channel *channel, uint64_t token, const ta_type *type,
                       const void *value)
{
    struct header header = {FRAME_REPLY, 0, 0, (uint32_t)id_of_token(token)};
    return likely(put_value(channel, header, (struct extras_of_call){0}, type, value))
               ? TA_OK
               : channel->cx->error.view.code;
}

ptrdiff_t tai_native_put_item(struct channel *channel, uint64_t token, const ta_type *type,
                              const void *value)
{
    struct header header = {FRAME_ITEM, 0, 0, (uint32_t)id_of_token(token)};
    size_t size = put_value(channel, header, (struct extras_of_call){0}, type, value);
    return likely(size > 0) ? (ptrdiff_t)size + CALL_CHARGE : channel->cx->error.view.code;
}

static int write_error(struct channel *channel, uint64_t token, const ta_error *error,
                       bool is_refusal)
{
    (void)is_refusal;
    enum frame_kind kind = token ? FRAME_ERROR : FRAME_REFUSAL;
    return tai_native_put_error(channel, kind, (uint32_t)id_of_token(token), error) ? TA_OK
                                                                                    : TA_ENOMEM;
}

const struct dialect tai_native_dialect = {tai_native_read, tai_native_read_remains, write_call,
                                           write_reply, write_error};
