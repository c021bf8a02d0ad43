#include "rpc/native/write.h"

#include "actor/stream/stream.h"
#include "base/text.h"
#include "codec/common/number.h"
#include "codec/json/text.h"
#include "rpc/coding.h"
#include "rpc/outgoing.h"
#include "rpc/replies.h"

#include <tellask/heap.h>

const ta_method tai_native_no_method;

struct frame_header {
    enum frame_kind kind;
    unsigned flags;
    size_t number;
    uint32_t subject;
};

/* These two write a header, except for its size field. */

static ALWAYS_INLINE uint8_t *put_header(uint8_t *out, struct frame_header header)
{
    out[4] = (uint8_t)header.kind;
    out[5] = (uint8_t)header.flags;
    store_le16(out + 6, (uint16_t)header.number);
    store_le32(out + 8, header.subject);
    return out + FRAME_HEADER_BYTES;
}

static ALWAYS_INLINE uint8_t *begin(struct endpoint *endpoint, struct frame_header header,
                                    size_t room)
{
    struct queue *queue = &endpoint->out.queue;
    uint8_t *out = queue->sink.start;
    room = size_add(FRAME_HEADER_BYTES, room);
    if (unlikely(queue_room(queue) < room) && !(out = queue_begin(queue, room))) {
        tai_error_no_memory(&endpoint->cx->error);
        return NULL;
    }
    return put_header(out, header);
}

static ALWAYS_INLINE size_t commit(struct endpoint *endpoint, uint8_t *end)
{
    uint8_t *start = endpoint->out.queue.sink.start;
    size_t size = queue_commit(&endpoint->out.queue, end);
    store_le32(start, (uint32_t)size);
    assume(size > 0 && size <= PTRDIFF_MAX);
    return size;
}

static bool put_whole(struct endpoint *endpoint, struct frame_header header, const void *body,
                      size_t size)
{
    uint8_t *out = begin(endpoint, header, size);
    if (!out)
        return false;
    memcpy(out, body, size);
    commit(endpoint, out + size);
    return true;
}

bool tai_native_put(struct endpoint *endpoint, enum frame_kind kind, unsigned flags,
                    uint32_t subject, const void *body, size_t size)
{
    return put_whole(endpoint, (struct frame_header){kind, flags, 0, subject}, body, size);
}

bool tai_native_put_ack(struct endpoint *endpoint, unsigned flags, bool is_steady)
{
    uint8_t *out = begin(endpoint, (struct frame_header){FRAME_ACK, flags, 0, is_steady}, 8);
    if (unlikely(!out))
        return false;
    store_le64(out, native_of(endpoint)->acks.received);
    commit(endpoint, out + 8);
    return true;
}

static uint8_t *put_text(uint8_t *out, const char *text, size_t size)
{
    out = msgpack_put_str(out, (uint32_t)size);
    tai_text_repair(memcpy(out, text, size), size);
    return out + size;
}

/* The body is [code, name, message]. */
bool tai_native_put_error(struct endpoint *endpoint, enum frame_kind kind, uint32_t subject,
                          const ta_error *error)
{
    bool is_text = endpoint_is_text(endpoint);
    size_t most = endpoint->out.max_message_bytes - ERROR_OVERHEAD;
    size_t name_size = is_text ? MAX_NAME_BYTES : strnlen(error->name, MAX_NAME_BYTES);
    size_t size = is_text ? json_text_room(error->message, most) : strnlen(error->message, most);
    uint8_t *out = begin(endpoint, (struct frame_header){kind, 0, 0, subject},
                         name_size + size + ENCODER_SLACK);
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
    commit(endpoint, out);
    return true;
}

static bool define_shape(struct endpoint *endpoint, struct sent_shape shape, size_t number)
{
    const ta_type *type = shape.type;
    size_t room = ENCODER_SLACK + sizeof CLASS_KEY;
    for (size_t i = 0; i < type->count; i++)
        room += type->fields[i].name_size + 5;
    uint8_t *out = begin(endpoint, (struct frame_header){FRAME_SHAPE, 0, number, 0}, room);
    if (!out)
        return false;
    out = msgpack_put_array(out, type->count + shape.has_class);
    if (shape.has_class)
        out = put_text(out, CLASS_KEY, strlen(CLASS_KEY));
    for (size_t i = 0; i < type->count; i++)
        out = put_text(out, type->fields[i].name, type->fields[i].name_size);
    commit(endpoint, out);
    return true;
}

/* Returns false if memory runs out. */
static NOINLINE bool define_new_shapes(struct endpoint *endpoint)
{
    struct sent_shapes *shapes = &native_of(endpoint)->sent_shapes;
    for (const struct sent_shape *shape; (shape = shapes_undefined(shapes)); shapes->defined++)
        if (!define_shape(endpoint, *shape, shapes->defined))
            return false;
    return true;
}

/* The frame that ends at `out` has new shapes. It is moved behind their definitions. */
static uint8_t *define_shapes(struct endpoint *endpoint, const uint8_t *out)
{
    struct queue *queue = &endpoint->out.queue;
    size_t size = (size_t)(out - queue->sink.start);
    uint8_t *frame = ta_alloc(size);
    if (frame)
        memcpy(frame, queue->sink.start, size);
    tai_queue_abandon(queue);
    uint8_t *start = frame && define_new_shapes(endpoint) ? queue_begin(queue, size) : NULL;
    if (start)
        memcpy(start, frame, size);
    else
        tai_error_no_memory(&endpoint->cx->error);
    ta_free(frame);
    return start ? start + size : NULL;
}

/* Returns the offset of the body in the frame that is being written. */
static size_t body_offset(const uint8_t *start)
{
    size_t offset = FRAME_HEADER_BYTES + (start[5] & FRAME_HAS_ID ? 4U : 0U) +
                    (start[5] & FRAME_HAS_DEADLINE ? 4U : 0U);
    return start[5] & FRAME_HAS_METADATA ? offset + 4 + load_le32(start + offset) : offset;
}

/* Inserts the list of reference numbers before the body. They are known only after encoding. */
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

/* The slow path of put_value: encoding has failed, or the value has references or new shapes. */
static NOINLINE ptrdiff_t finish_value(struct endpoint *endpoint, uint8_t *out)
{
    struct rpc_loop *rpc = rpc_loop(endpoint->cx);
    if (out && rpc->handles.proposed.size > 0)
        out = put_handles(&rpc->encoder, out, &rpc->handles.proposed);
    if (out && shapes_undefined(&native_of(endpoint)->sent_shapes))
        out = define_shapes(endpoint, out);
    if (!out) {
        tai_queue_abandon(&endpoint->out.queue);
        endpoint_wrote_body(endpoint, false);
        return endpoint->cx->error.view.code;
    }
    size_t size = commit(endpoint, out);
    endpoint_wrote_body(endpoint, true);
    return (ptrdiff_t)size;
}

/* Writes a value, and commits the frame. Returns the frame's size, or an error. */
static ALWAYS_INLINE ptrdiff_t put_value(struct endpoint *endpoint, const struct native *native,
                                         struct encoder *encoder, uint8_t *out, const ta_type *type,
                                         const void *value)
{
    out = tai_encode(encoder, out, type, value);
    if (unlikely(!out ||
                 container_of(encoder, struct rpc_loop, encoder)->handles.proposed.size > 0 ||
                 shapes_undefined(&native->sent_shapes)))
        return finish_value(endpoint, out);
    return (ptrdiff_t)commit(endpoint, out);
}

/* Calls. */

static bool define_method(struct endpoint *endpoint, const struct outgoing_call *call,
                          size_t number)
{
    struct frame_header header = {FRAME_METHOD, 0, number, 0};
    return put_whole(endpoint, header, call->name, call->name_size);
}

/* Calls by name use method number 0, which is redefined whenever the name changes. */
static bool define_dynamic_method(struct endpoint *endpoint, const struct outgoing_call *call)
{
    struct native *native = native_of(endpoint);
    if (native->methods.dynamic_name && strcmp(native->methods.dynamic_name, call->name) == 0)
        return true;
    if (!native->methods.dynamic_name &&
        !(native->methods.dynamic_name = ta_alloc(MAX_NAME_BYTES + 1)))
        return false;
    native->methods.dynamic_name[0] = '\0';
    if (!define_method(endpoint, call, 0))
        return false;
    memcpy(native->methods.dynamic_name, call->name, call->name_size + 1);
    return true;
}

/* Sets `methods.last`, and defines the method if it is new. A failure sets ta_last_error. */
static NOINLINE bool number_method(struct endpoint *endpoint, const struct outgoing_call *call)
{
    struct native *native = native_of(endpoint);
    struct table *numbers = &native->methods.numbers;
    const size_t *known = call->method ? table_find(numbers, (uintptr_t)call->method) : NULL;
    size_t number = known ? *known : call->method ? (numbers->count + 1) % MAX_METHODS : 0;
    if (call->name_size == 0 || call->name_size > MAX_NAME_BYTES)
        return !loop_fail(endpoint->cx, TA_EINVAL, "a method's name has 1 to %d bytes",
                          MAX_NAME_BYTES);
    if (!known && !(number == 0 ? define_dynamic_method(endpoint, call)
                                : define_method(endpoint, call, number) &&
                                      tai_table_set(numbers, (uintptr_t)call->method, number)))
        return !tai_error_no_memory(&endpoint->cx->error);
    native->methods.last = number > 0 ? call->method : &tai_native_no_method;
    native->methods.last_number = (uint16_t)number;
    return true;
}

static uint32_t milliseconds_left(const ta_ctx *cx, struct deadline deadline)
{
    if (deadline.timeout_ms)
        return deadline.timeout_ms;
    uint64_t now = loop_now(cx);
    return (uint32_t)u64_min((u64_max(deadline.due, now + 1) - now - 1) / MILLISECOND + 1,
                             UINT32_MAX);
}

/* Writes the optional parts of a call's header. */
static uint8_t *put_deadline_and_metadata(struct endpoint *endpoint, uint8_t *out,
                                          const struct outgoing_call *call)
{
    struct sink *sink = &endpoint->out.queue.sink;
    if (call->deadline.due) {
        sink->start[5] |= FRAME_HAS_DEADLINE;
        store_le32(out, milliseconds_left(endpoint->cx, call->deadline));
        out += 4;
    }
    struct span metadata = context_metadata_to_send(call->context);
    if (endpoint->out.max_metadata_bytes == 0)
        return out;
    if (endpoint->options.dials && context_relays(call->context))
        sink->start[5] |= FRAME_IS_RELAYED;
    if (metadata.size == 0)
        return out;
    if (!(out = encoder_room(&rpc_loop(endpoint->cx)->encoder, out, 4 + metadata.size)))
        return NULL;
    sink->start[5] |= FRAME_HAS_METADATA;
    store_le32(out, (uint32_t)metadata.size);
    return (uint8_t *)memcpy(out + 4, metadata.bytes, metadata.size) + metadata.size;
}

static ALWAYS_INLINE int write_call(struct endpoint *endpoint, struct target *target,
                                    const struct outgoing_call *call, uint32_t id)
{
    struct native *native = native_of(endpoint);
    if (unlikely(call->method != native->methods.last) && !number_method(endpoint, call))
        return endpoint->cx->error.view.code;

    struct encoder *encoder = endpoint_encoder(endpoint, true);
    struct frame_header header = {FRAME_CALL, native->marks, native->methods.last_number,
                                  target->number};
    uint8_t *out = begin(endpoint, header, 8 + ENCODER_SLACK);
    if (unlikely(!out))
        return TA_ENOMEM;
    if (call->future) {
        out[5 - FRAME_HEADER_BYTES] |=
            future_stream(call->future) ? FRAME_HAS_ID | FRAME_WANTS_ITEMS : FRAME_HAS_ID;
        store_le32(out, id);
        out += 4;
    }
    if ((call->deadline.due | call->context.serial) &&
        unlikely(!(out = put_deadline_and_metadata(endpoint, out, call))))
        return (int)finish_value(endpoint, NULL);

    ptrdiff_t size = put_value(endpoint, native, encoder, out, call->type, call->arguments);
    if (unlikely(size < 0))
        return (int)size;
    native_spend_credit(native, target, (size_t)size);
    endpoint->retries.last_sequence++;
    return TA_OK;
}

static ALWAYS_INLINE bool has_room(const struct endpoint *endpoint, const struct target *target)
{
    return credit_is_available(&target->credit) &&
           credit_is_available(&native_of(endpoint)->connection_credit) &&
           endpoint->asks.count < endpoint->out.max_asks;
}

bool tai_native_has_room(const struct endpoint *endpoint, const struct target *target)
{
    return has_room(endpoint, target);
}

int tai_native_call(struct endpoint *endpoint, struct target *target,
                    const struct outgoing_call *call)
{
    if (unlikely(!has_room(endpoint, target)))
        return tai_outgoing_refuse(endpoint, target);
    return call->future ? outgoing_call(endpoint, target, call, call->future, write_call)
                        : outgoing_call(endpoint, target, call, NULL, write_call);
}

/* Answers. */

/* Returns the size of the frame, or an error. */
static ALWAYS_INLINE ptrdiff_t put_answer(struct endpoint *endpoint, enum frame_kind kind,
                                          uint64_t token, const ta_type *type, const void *value)
{
    struct encoder *encoder = endpoint_encoder(endpoint, false);
    const struct native *native = native_of(endpoint);
    struct frame_header header = {kind, native->marks, 0, (uint32_t)id_of_token(token)};
    uint8_t *out = begin(endpoint, header, ENCODER_SLACK);
    return likely(out) ? put_value(endpoint, native, encoder, out, type, value) : TA_ENOMEM;
}

static ALWAYS_INLINE int write_reply(struct endpoint *endpoint, uint64_t token, const ta_type *type,
                                     const void *value)
{
    ptrdiff_t size = put_answer(endpoint, FRAME_REPLY, token, type, value);
    return likely(size > 0) ? TA_OK : (int)size;
}

int tai_native_write_reply(struct endpoint *endpoint, uint64_t token, const ta_type *type,
                           const void *value)
{
    return write_reply(endpoint, token, type, value);
}

int tai_native_reply(void *owner, uint64_t token, const ta_method *method, const void *value)
{
    return replies_send(owner, token, method, value, write_reply);
}

ptrdiff_t tai_native_write_item(struct endpoint *endpoint, uint64_t token, const ta_type *type,
                                const void *value)
{
    ptrdiff_t size = put_answer(endpoint, FRAME_ITEM, token, type, value);
    return likely(size > 0) ? size + CALL_CHARGE : size;
}

ptrdiff_t tai_native_write_shared_items(struct endpoint *endpoint, uint64_t token,
                                        struct shared_items items)
{
    struct shared *const *bodies = items.bodies;
    size_t count = items.count;
    struct queue *queue = &endpoint->out.queue;
    if (shapes_undefined(&native_of(endpoint)->sent_shapes) && !define_new_shapes(endpoint))
        return TA_ENOMEM;
    struct frame_header header = {FRAME_ITEM, items.has_marks ? FRAME_HAS_MARKS : 0, 0,
                                  (uint32_t)id_of_token(token)};
    size_t room = 0;
    for (size_t i = 0; i < count; i++)
        room += FRAME_HEADER_BYTES + queue_room_for_shared(bodies[i]);
    if (unlikely(!queue_begin(queue, room)))
        return tai_error_no_memory(&endpoint->cx->error);

    uint64_t start = queue->committed;
    for (size_t i = 0; i < count; i++) {
        uint8_t *out = put_header(queue->sink.start, header);
        store_le32(queue->sink.start, (uint32_t)(FRAME_HEADER_BYTES + bodies[i]->size));
        if (unlikely(!queue_commit_shared(queue, out, bodies[i], (struct span){0})))
            return tai_error_no_memory(&endpoint->cx->error);
    }
    return (ptrdiff_t)(queue->committed - start + count * CALL_CHARGE);
}

int tai_native_write_error(struct endpoint *endpoint, uint64_t token, const ta_error *error,
                           bool is_refusal)
{
    (void)is_refusal;
    enum frame_kind kind = token ? FRAME_ERROR : FRAME_REFUSAL;
    return tai_native_put_error(endpoint, kind, (uint32_t)id_of_token(token), error) ? TA_OK
                                                                                     : TA_ENOMEM;
}
