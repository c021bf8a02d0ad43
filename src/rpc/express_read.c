/*
 * The express lane, inward.
 *
 * The actor and the channel's tables are looked up once for a run of frames. Handlers cannot free
 * either: that happens only in tasks.
 */
#include "actor/handler.h"
#include "actor/relay.h"
#include "actor/stream.h"
#include "codec/quick.h"
#include "rpc/dispatch.h"
#include "rpc/express.h"
#include "value/type.h"

_Static_assert((int)BLOCK_OVERREAD >= (int)QUICK_OVERREAD + 16,
               "the quick reader may leave a block");

static ALWAYS_INLINE bool is_clear(const struct channel *channel)
{
    return likely(channel->phase == PHASE_OPEN) && likely(!channel->doomed);
}

static ALWAYS_INLINE bool can_run(const struct channel *channel, const struct actor *actor)
{
    return is_clear(channel) && actor_is_idle(channel->cx, actor) &&
           likely(dispatch_has_room(channel));
}

static ALWAYS_INLINE void run(struct channel *channel, struct actor *actor, const ta_method *method,
                              uint64_t token, const void *arguments)
{
    channel->in.owed += token != 0;
    handler_run_now(channel->cx, actor, method, (struct origin){channel->caller, token}, NULL,
                    arguments);
}

static void run_stream(struct channel *channel, const struct actor *actor, const ta_method *method,
                       uint64_t token, void *arguments)
{
    channel->in.owed++;
    channel->in.may_be_endless = true;
    tai_deliver(channel->cx, actor->handle,
                &(struct delivery){method, {channel->caller, token}, 0, method->result, arguments});
}

/* The quick reader makes little more than it reads, so one bound serves both limits. */
static size_t largest_frame(const struct channel *channel)
{
    const ta_limits *limits = channel->limits;
    return size_min(limits->max_message_bytes, limits->max_decoded_bytes);
}

static ALWAYS_INLINE const uint8_t *read_native_calls(struct channel *channel, const uint8_t *in,
                                                      const uint8_t *end, ta_method_kind kind)
{
    struct native *native = &channel->native;
    struct actor *actor = actor_find(channel->cx, channel->options.published);
    const struct known_method *known = native_known_method(native, load_le16(in + 6));
    const ta_method *method = known ? known->method : NULL;
    if (!actor || !method || method->arguments->size > ARGUMENTS_ON_STACK ||
        (method->kind == TA_METHOD_STREAM) != (kind == TA_METHOD_STREAM) ||
        (method->arguments->flags & TA_FLAG_STREAMS) || !channel->export.behavior ||
        channel->export.stalled)
        return in;

    const uint64_t header = load_le64(in + 4);
    const size_t header_size = FRAME_HEADER_BYTES + (kind == TA_METHOD_TELL ? 0 : 4);
    const size_t largest = largest_frame(channel);
    const int64_t balance = native->allowance.balance < channel->export.allowance.balance
                                ? native->allowance.balance
                                : channel->export.allowance.balance;
    struct quick_reader reader = {NULL, &channel->cx->arena,
                                  in[5] & FRAME_HAS_MARKS ? &native->known_shapes : NULL};
    uint64_t arguments[ARGUMENTS_ON_STACK / sizeof(uint64_t)];
    int64_t cost = 0;

    while (likely(load_le64(in + 4) == header) && likely(cost < balance) &&
           can_run(channel, actor)) {
        size_t size = load_le32(in);
        if (unlikely(size > (size_t)(end - in) || size > largest || size <= header_size))
            break;
        reader.end = in + size;
        if (unlikely(quick_get_arguments(in + header_size, &reader, method->arguments,
                                         (char *)arguments) != in + size))
            break;
        native->owes_ack = true;
        uint64_t token =
            kind == TA_METHOD_TELL ? 0 : token_of_id(load_le32(in + FRAME_HEADER_BYTES));
        if (kind == TA_METHOD_STREAM)
            run_stream(channel, actor, method, token, arguments);
        else
            run(channel, actor, method, token, arguments);
        native->received += size;
        cost += (int64_t)size + CALL_CHARGE;
        in += size;
        if (unlikely(end - in < FRAME_HEADER_BYTES))
            break;
    }
    native->allowance.balance -= cost;
    channel->export.allowance.balance -= cost;
    tai_native_spend(channel, 0, (size_t)cost);
    return in;
}

static NOINLINE const uint8_t *read_native_tells(struct channel *channel, const uint8_t *in,
                                                 const uint8_t *end)
{
    return read_native_calls(channel, in, end, TA_METHOD_TELL);
}

static NOINLINE const uint8_t *read_native_asks(struct channel *channel, const uint8_t *in,
                                                const uint8_t *end)
{
    return read_native_calls(channel, in, end, TA_METHOD_ASK);
}

static NOINLINE const uint8_t *read_native_streams(struct channel *channel, const uint8_t *in,
                                                   const uint8_t *end)
{
    return read_native_calls(channel, in, end, TA_METHOD_STREAM);
}

/* Reads an answer, which may have to end just where the reader does, and ends its ask. */
static ALWAYS_INLINE const uint8_t *take_answer(struct channel *channel, uint32_t id,
                                                const uint8_t *in,
                                                const struct quick_reader *reader,
                                                bool fills_reader)
{
    ta_ctx *cx = channel->cx;
    struct ask *ask = asks_find(&channel->asks, id);
    struct future *future = likely(ask) ? future_pending(cx, ask->future) : NULL;
    size_t serial = cx->arena.serial;
    void *place =
        likely(future && !(future->flags & FUTURE_STREAM)) ? future_place(cx, future) : NULL;
    in = likely(place) ? quick_get(in, reader, future->type, place) : NULL;
    if (unlikely(fills_reader ? in != reader->end : !in || in > reader->end))
        return NULL;
    asks_remove(&channel->asks, ask);
    future_arrived(cx, future, serial);
    return in;
}

static NOINLINE const uint8_t *read_native_replies(struct channel *channel, const uint8_t *in,
                                                   const uint8_t *end)
{
    struct native *native = &channel->native;
    const uint32_t header = load_le32(in + 4);
    const size_t largest = largest_frame(channel);
    struct quick_reader reader = {NULL, &channel->cx->arena,
                                  in[5] & FRAME_HAS_MARKS ? &native->known_shapes : NULL};
    while (end - in >= FRAME_HEADER_BYTES && load_le32(in + 4) == header && is_clear(channel)) {
        size_t size = load_le32(in);
        if (unlikely(size > (size_t)(end - in) || size > largest || size <= FRAME_HEADER_BYTES))
            break;
        reader.end = in + size;
        if (unlikely(
                !take_answer(channel, load_le32(in + 8), in + FRAME_HEADER_BYTES, &reader, true)))
            break;
        native->owes_ack = true;
        native->received += size;
        in += size;
    }
    return in;
}

/* A step cannot free its stream, nor end its ask. */
static NOINLINE const uint8_t *read_items(struct channel *channel, const uint8_t *in,
                                          const uint8_t *end)
{
    ta_ctx *cx = channel->cx;
    const struct ask *ask = asks_find(&channel->asks, load_le32(in + 8));
    struct future *future = ask ? future_pending(cx, ask->future) : NULL;
    struct stream *stream = future_stream(future);
    if (!stream || stream->type->size > ARGUMENTS_ON_STACK)
        return in;

    const uint8_t *first = in;
    const uint64_t header = load_le64(in + 4);
    const size_t largest = largest_frame(channel);
    struct quick_reader reader = {NULL, &cx->arena,
                                  in[5] & FRAME_HAS_MARKS ? &channel->native.known_shapes : NULL};
    uint64_t value[ARGUMENTS_ON_STACK / sizeof(uint64_t)];
    int64_t cost = 0;
    while (end - in >= FRAME_HEADER_BYTES && load_le64(in + 4) == header &&
           cost < stream->balance && stream_is_idle(cx, stream) &&
           future->state == FUTURE_PENDING) {
        size_t size = load_le32(in);
        reader.end = in + size;
        if (unlikely(size > (size_t)(end - in) || size > largest || size <= FRAME_HEADER_BYTES ||
                     quick_get(in + FRAME_HEADER_BYTES, &reader, stream->type, value) != in + size))
            break;
        in += size;
        if (likely(stream_run_step(cx, stream, value))) {
            cost += (int64_t)size + CALL_CHARGE;
        } else {
            stream->balance -= (int64_t)size + CALL_CHARGE;
            tai_stream_keep_deferred(cx, stream, value, size + CALL_CHARGE);
        }
        turn_end(cx);
    }
    channel->native.received += (size_t)(in - first);
    channel->native.owes_ack |= in != first;
    stream->balance -= cost;
    if (in != first)
        tai_stream_spend(cx, stream, (size_t)cost);
    return in;
}

const uint8_t *tai_express_read_native(struct channel *channel, const uint8_t *in,
                                       const uint8_t *end)
{
    for (const uint8_t *before = NULL; in != before && end - in >= FRAME_HEADER_BYTES;) {
        unsigned flags = in[5] & ~(unsigned)FRAME_HAS_MARKS;
        before = in;
        if (in[4] == FRAME_REPLY && flags == 0)
            in = read_native_replies(channel, in, end);
        else if (in[4] == FRAME_ITEM && flags == 0)
            in = read_items(channel, in, end);
        else if (in[4] != FRAME_CALL || load_le32(in + 8) != 0)
            break;
        else if (flags == FRAME_HAS_ID)
            in = read_native_asks(channel, in, end);
        else if (flags == 0)
            in = read_native_tells(channel, in, end);
        else if (flags == (FRAME_HAS_ID | FRAME_WANTS_ITEMS))
            in = read_native_streams(channel, in, end);
    }
    arena_sweep(&channel->cx->arena);
    return in;
}

/* A plain message has no length, so it is read on the chance that all of it is there. */
static ALWAYS_INLINE const uint8_t *read_plain_call(struct channel *channel, struct actor *actor,
                                                    const uint8_t *in, uint64_t token,
                                                    const struct quick_reader *reader,
                                                    const ta_method **last)
{
    size_t name_size = (size_t)*in++ - MP_FIXSTR;
    if (unlikely(name_size > 31 || in + name_size >= reader->end || !actor ||
                 !can_run(channel, actor)))
        return NULL;
    const ta_method *method = *last;
    if (unlikely(!method || method->name_size != name_size ||
                 !bytes_equal(method->name, in, name_size)))
        method = *last = tai_behavior_method(actor->behavior, in, name_size);
    if (unlikely(!method || !method_is_usual(method) ||
                 method->arguments->size > ARGUMENTS_ON_STACK))
        return NULL;

    uint64_t arguments[ARGUMENTS_ON_STACK / sizeof(uint64_t)];
    in = quick_get_arguments(in + name_size, reader, method->arguments, (char *)arguments);
    if (unlikely(!in || in > reader->end))
        return NULL;
    run(channel, actor, method, token, arguments);
    return in;
}

const uint8_t *tai_express_read_plain(struct channel *channel, const uint8_t *in,
                                      const uint8_t *end)
{
    struct actor *actor = actor_find(channel->cx, channel->options.published);
    const size_t largest = largest_frame(channel);
    struct quick_reader reader = {NULL, &channel->cx->arena, NULL};
    const ta_method *last = NULL;

    for (const uint8_t *next; end - in >= 4 && is_clear(channel); in = next) {
        reader.end = in + size_min((size_t)(end - in), largest);
        unsigned head = load_be16(in);
        int64_t id = 0;
        bool has_id = head != ((MP_FIXARRAY + 3) << 8 | PLAIN_NOTIFICATION);
        next = has_id ? quick_get_int(in + 2, &id) : in + 2;
        if (unlikely(!next || id != (uint32_t)id || next + 1 >= reader.end))
            break;
        if (!has_id || head == ((MP_FIXARRAY + 4) << 8 | PLAIN_REQUEST))
            next =
                read_plain_call(channel, actor, next, has_id ? token_of_id(id) : 0, &reader, &last);
        else if (head == ((MP_FIXARRAY + 4) << 8 | PLAIN_RESPONSE) && *next == MP_NIL)
            next = take_answer(channel, (uint32_t)id, next + 1, &reader, false);
        else
            break;
        if (unlikely(!next))
            break;
    }
    arena_sweep(&channel->cx->arena);
    return in;
}
