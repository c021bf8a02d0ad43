/*
 * The native dialect: writing calls, answers and the definitions that they need.
 */
#include "actor/stream.h"
#include "base/text.h"
#include "codec/common/number.h"
#include "codec/json/text.h"
#include "rpc/outgoing.h"
#include "rpc/owed.h"

#include <tellask/heap.h>

struct header {
    enum frame_kind kind;
    unsigned flags;
    size_t number;
    uint32_t subject;
};

/* These two write the header but for its size. */

static ALWAYS_INLINE uint8_t *put_header(uint8_t *out, struct header header)
{
    out[4] = (uint8_t)header.kind;
    out[5] = (uint8_t)header.flags;
    store_le16(out + 6, (uint16_t)header.number);
    store_le32(out + 8, header.subject);
    return out + FRAME_HEADER_BYTES;
}

static ALWAYS_INLINE uint8_t *begin(struct channel *channel, struct header header, size_t room)
{
    struct queue *queue = &channel->out.queue;
    uint8_t *out = queue->sink.start;
    room = size_add(FRAME_HEADER_BYTES, room);
    if (unlikely(queue_room(queue) < room) && !(out = queue_begin(queue, room))) {
        tai_error_no_memory(&channel->cx->error);
        return NULL;
    }
    return put_header(out, header);
}

static ALWAYS_INLINE size_t commit(struct channel *channel, uint8_t *end)
{
    uint8_t *start = channel->out.queue.sink.start;
    size_t size = queue_commit(&channel->out.queue, end);
    store_le32(start, (uint32_t)size);
    assume(size > 0 && size <= PTRDIFF_MAX);
    return size;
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

bool tai_native_put_ack(struct channel *channel, unsigned flags, bool is_steady)
{
    uint8_t *out = begin(channel, (struct header){FRAME_ACK, flags, 0, is_steady}, 8);
    if (unlikely(!out))
        return false;
    store_le64(out, channel->native.received);
    commit(channel, out + 8);
    return true;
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

/* False if memory runs out. */
static NOINLINE bool define_new_shapes(struct channel *channel)
{
    struct sent_shapes *shapes = &channel->native.sent_shapes;
    for (const struct sent_shape *shape; (shape = shapes_undefined(shapes)); shapes->defined++)
        if (!define_shape(channel, *shape, shapes->defined))
            return false;
    return true;
}

/* The frame that ends at `out` has new shapes. It is moved behind their definitions. */
static uint8_t *define_shapes(struct channel *channel, const uint8_t *out)
{
    struct queue *queue = &channel->out.queue;
    size_t size = (size_t)(out - queue->sink.start);
    uint8_t *frame = ta_alloc(size);
    if (frame)
        memcpy(frame, queue->sink.start, size);
    tai_queue_abandon(queue);
    uint8_t *start = frame && define_new_shapes(channel) ? queue_begin(queue, size) : NULL;
    if (start)
        memcpy(start, frame, size);
    else
        tai_error_no_memory(&channel->cx->error);
    ta_free(frame);
    return start ? start + size : NULL;
}

/* Where the body of the frame that is being written begins. */
static size_t body_offset(const uint8_t *start)
{
    size_t offset = FRAME_HEADER_BYTES + (start[5] & FRAME_HAS_ID ? 4U : 0U) +
                    (start[5] & FRAME_HAS_DEADLINE ? 4U : 0U);
    return start[5] & FRAME_HAS_METADATA ? offset + 4 + load_le32(start + offset) : offset;
}

/* They are known only now, and stand before the body. */
static uint8_t *put_handles(struct encoder *encoder, uint8_t *out, const struct buffer *numbers)
{
    size_t size = sizeof(uint32_t) + numbers->size;
    if (!(out = encoder_room(encoder, out, size)))
        return NULL;
    uint8_t *start = encoder->sink->start;
    uint8_t *body = start + body_offset(start);
    memmove(body + size, body, (size_t)(out - body));
    store_le32(body, (uint32_t)buffer_count(numbers, uint32_t));
    memcpy(body + sizeof(uint32_t), numbers->bytes, numbers->size);
    start[5] |= FRAME_HAS_HANDLES;
    return encoder_check_size(encoder, out + size);
}

/* For a value that has failed, or has references or new shapes. */
static NOINLINE ptrdiff_t finish_value(struct channel *channel, uint8_t *out)
{
    struct hub *hub = channel->cx->hub;
    if (out && hub->handles.proposed.size > 0)
        out = put_handles(&hub->encoder, out, &hub->handles.proposed);
    if (out && shapes_undefined(&channel->native.sent_shapes))
        out = define_shapes(channel, out);
    if (!out) {
        tai_queue_abandon(&channel->out.queue);
        channel_wrote_body(channel, false);
        return channel->cx->error.view.code;
    }
    size_t size = commit(channel, out);
    channel_wrote_body(channel, true);
    return (ptrdiff_t)size;
}

/* Ends the frame that has been begun with a value. Gives its size, or an error. */
static ALWAYS_INLINE ptrdiff_t put_value(struct channel *channel, struct encoder *encoder,
                                         uint8_t *out, const ta_type *type, const void *value)
{
    out = tai_encode(encoder, out, type, value);
    if (unlikely(!out || container_of(encoder, struct hub, encoder)->handles.proposed.size > 0 ||
                 shapes_undefined(&channel->native.sent_shapes)))
        return finish_value(channel, out);
    return (ptrdiff_t)commit(channel, out);
}

/* Calls. */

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

/* Makes the method the last, and defines it if need be. False sets ta_last_error. */
static NOINLINE bool number_method(struct channel *channel, const struct request *request)
{
    struct native *native = &channel->native;
    struct table *numbers = &native->method_numbers;
    const size_t *known = request->method ? table_find(numbers, request->method) : NULL;
    size_t number = known ? *known : request->method ? (numbers->count + 1) % MAX_METHODS : 0;
    if (request->name_size == 0 || request->name_size > MAX_NAME_BYTES)
        return !loop_fail(channel->cx, TA_EINVAL, "a method's name has 1 to %d bytes",
                          MAX_NAME_BYTES);
    if (!known && !(number == 0 ? define_loosely(channel, request)
                                : define_method(channel, request, number) &&
                                      tai_table_set(numbers, request->method, number)))
        return !tai_error_no_memory(&channel->cx->error);
    native->last_method = number > 0 ? request->method : NULL;
    native->last_number = (uint16_t)number;
    return true;
}

static uint32_t milliseconds_left(const ta_ctx *cx, struct deadline deadline)
{
    if (deadline.timeout_ms)
        return deadline.timeout_ms;
    uint64_t now = loop_now(cx);
    return (uint32_t)size_min((size_max(deadline.due, now + 1) - now - 1) / MILLISECOND + 1,
                              UINT32_MAX);
}

/* The parts of a header that only some calls have. */
static uint8_t *put_deadline_and_metadata(struct channel *channel, uint8_t *out,
                                          const struct request *request)
{
    struct sink *sink = &channel->out.queue.sink;
    if (request->deadline.due) {
        sink->start[5] |= FRAME_HAS_DEADLINE;
        store_le32(out, milliseconds_left(channel->cx, request->deadline));
        out += 4;
    }
    struct span metadata = context_metadata_to_send(request->context);
    if (channel->native.max_metadata_bytes == 0)
        return out;
    if (channel->options.dials && context_relays(request->context))
        sink->start[5] |= FRAME_IS_RELAYED;
    if (metadata.size == 0)
        return out;
    if (!(out = encoder_room(&channel->cx->hub->encoder, out, 4 + metadata.size)))
        return NULL;
    sink->start[5] |= FRAME_HAS_METADATA;
    store_le32(out, (uint32_t)metadata.size);
    return (uint8_t *)memcpy(out + 4, metadata.bytes, metadata.size) + metadata.size;
}

static ALWAYS_INLINE int write_call(struct channel *channel, struct target *target,
                                    const struct request *request, uint32_t id)
{
    struct native *native = &channel->native;
    if (unlikely(!request->method || request->method != native->last_method) &&
        !number_method(channel, request))
        return channel->cx->error.view.code;

    struct encoder *encoder = channel_encoder(channel, true);
    struct header header = {FRAME_CALL, native->marks, native->last_number, target->number};
    uint8_t *out = begin(channel, header, 8 + ENCODER_SLACK);
    if (unlikely(!out))
        return TA_ENOMEM;
    if (request->future) {
        out[5 - FRAME_HEADER_BYTES] |=
            future_stream(request->future) ? FRAME_HAS_ID | FRAME_WANTS_ITEMS : FRAME_HAS_ID;
        store_le32(out, id);
        out += 4;
    }
    if ((request->deadline.due | request->context.serial) &&
        unlikely(!(out = put_deadline_and_metadata(channel, out, request))))
        return (int)finish_value(channel, NULL);

    ptrdiff_t size = put_value(channel, encoder, out, request->type, request->arguments);
    if (unlikely(size < 0))
        return (int)size;
    native_charge(native, target, (size_t)size);
    return TA_OK;
}

static int call(struct channel *channel, struct target *target, const struct request *request)
{
    if (unlikely(!native_has_room(channel, target)))
        return tai_outgoing_refuse(channel, target);
    return request->future ? outgoing_call(channel, target, request, request->future, write_call)
                           : outgoing_call(channel, target, request, NULL, write_call);
}

/* Answers. */

/* Gives the size of the frame, or an error. */
static ALWAYS_INLINE ptrdiff_t put_answer(struct channel *channel, enum frame_kind kind,
                                          uint64_t token, const ta_type *type, const void *value)
{
    struct encoder *encoder = channel_encoder(channel, false);
    struct header header = {kind, channel->native.marks, 0, (uint32_t)id_of_token(token)};
    uint8_t *out = begin(channel, header, ENCODER_SLACK);
    return likely(out) ? put_value(channel, encoder, out, type, value) : TA_ENOMEM;
}

static ALWAYS_INLINE int write_reply(struct channel *channel, uint64_t token, const ta_type *type,
                                     const void *value)
{
    ptrdiff_t size = put_answer(channel, FRAME_REPLY, token, type, value);
    return likely(size > 0) ? TA_OK : (int)size;
}

static int reply(void *owner, uint64_t token, const ta_method *method, const void *value)
{
    return owed_reply(owner, token, method, value, write_reply);
}

ptrdiff_t tai_native_put_item(struct channel *channel, uint64_t token, const ta_type *type,
                              const void *value)
{
    ptrdiff_t size = put_answer(channel, FRAME_ITEM, token, type, value);
    return likely(size > 0) ? size + CALL_CHARGE : size;
}

ptrdiff_t tai_native_put_shared(struct channel *channel, uint64_t token,
                                struct shared *const *bodies, size_t count, bool has_marks)
{
    struct queue *queue = &channel->out.queue;
    if (shapes_undefined(&channel->native.sent_shapes) && !define_new_shapes(channel))
        return TA_ENOMEM;
    struct header header = {FRAME_ITEM, has_marks ? FRAME_HAS_MARKS : 0, 0,
                            (uint32_t)id_of_token(token)};
    size_t room = 0;
    for (size_t i = 0; i < count; i++)
        room += FRAME_HEADER_BYTES + queue_room_for_shared(bodies[i]);
    if (unlikely(!queue_begin(queue, room)))
        return tai_error_no_memory(&channel->cx->error);

    uint64_t start = queue->committed;
    for (size_t i = 0; i < count; i++) {
        uint8_t *out = put_header(queue->sink.start, header);
        store_le32(queue->sink.start, (uint32_t)(FRAME_HEADER_BYTES + bodies[i]->size));
        if (unlikely(!queue_commit_shared(queue, out, bodies[i], (struct span){0})))
            return tai_error_no_memory(&channel->cx->error);
    }
    return (ptrdiff_t)(queue->committed - start + count * CALL_CHARGE);
}

static int write_error(struct channel *channel, uint64_t token, const ta_error *error,
                       bool is_refusal)
{
    (void)is_refusal;
    enum frame_kind kind = token ? FRAME_ERROR : FRAME_REFUSAL;
    return tai_native_put_error(channel, kind, (uint32_t)id_of_token(token), error) ? TA_OK
                                                                                    : TA_ENOMEM;
}

const struct dialect tai_native_dialect = {.read = tai_native_read,
                                           .read_remains = tai_native_read_remains,
                                           .call = call,
                                           .reply = reply,
                                           .write_call = write_call,
                                           .write_reply = write_reply,
                                           .write_error = write_error};
