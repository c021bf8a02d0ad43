/*
 * The native dialect: reading frames. A frame that breaks the protocol closes the channel; a body
 * that is wrong fails only its own call.
 */
#include "actor/future.h"
#include "base/text.h"
#include "rpc/dispatch.h"
#include "rpc/express.h"
#include "rpc/foreign.h"
#include "rpc/owed.h"

#include <tellask/heap.h>

struct frame {
    size_t size;
    unsigned kind;
    unsigned flags;
    size_t number;
    uint32_t subject;
    uint32_t id;
    uint32_t timeout_ms;
    struct span handles;
    struct span body;
};

/* Takes the header's optional parts off the front of the body. False if it is too short. */
static bool get_rare_extras(struct frame *frame)
{
    const uint8_t *in = frame->body.bytes;
    uint64_t size = 0;
    if (frame->flags & FRAME_HAS_DEADLINE) {
        if (frame->body.size < 4)
            return false;
        frame->timeout_ms = load_le32(in);
        size = 4;
    }
    if (frame->flags & FRAME_HAS_HANDLES) {
        if (frame->body.size < size + 4)
            return false;
        frame->handles = (struct span){in + size + 4, (size_t)load_le32(in + size) * 4};
        size += 4 + frame->handles.size;
    }
    if (size > frame->body.size || (frame->flags & ~(unsigned)FRAME_KNOWN_FLAGS))
        return false;
    frame->body = (struct span){in + size, frame->body.size - (size_t)size};
    return true;
}

static ALWAYS_INLINE bool get_header(const uint8_t *in, size_t size, struct frame *frame)
{
    *frame = (struct frame){.size = size,
                            .kind = in[4],
                            .flags = in[5],
                            .number = load_le16(in + 6),
                            .subject = load_le32(in + 8),
                            .body = {in + FRAME_HEADER_BYTES, size - FRAME_HEADER_BYTES}};
    if (frame->flags & FRAME_HAS_ID) {
        if (unlikely(frame->body.size < 4))
            return false;
        frame->id = load_le32(frame->body.bytes);
        frame->body = (struct span){in + FRAME_HEADER_BYTES + 4, frame->body.size - 4};
    }
    if (likely(!(frame->flags & ~(unsigned)(FRAME_HAS_ID | FRAME_HAS_MARKS))))
        return true;
    struct frame rare = *frame;
    bool whole = get_rare_extras(&rare);
    *frame = rare;
    return whole;
}

static ALWAYS_INLINE struct body body_of(const struct channel *channel, const struct frame *frame)
{
    bool has_marks = frame->flags & FRAME_HAS_MARKS;
    return (struct body){frame->body, NULL, has_marks ? &channel->native.known_shapes : NULL,
                         frame->kind == FRAME_CALL};
}

/* For frames whose body is the protocol's own. */
static int get_list(struct channel *channel, const struct frame *frame, ta_value *list)
{
    return channel_decode(channel, &(struct body){.bytes = frame->body}, ta_typeof(ta_value), list);
}

static ALWAYS_INLINE void read_call(struct channel *channel, const struct frame *frame)
{
    struct native *native = &channel->native;
    struct allowance *allowance = &channel->export.allowance;
    struct known_method *known = native_known_method(native, frame->number);
    if (unlikely(!known || !known->name)) {
        tai_channel_violation(channel, "a call names method %zu, which is undefined",
                              frame->number);
        return;
    }
    if (unlikely(native->allowance.balance <= 0 ||
                 (frame->subject == 0 && allowance->balance <= 0))) {
        tai_channel_violation(channel, "a call came without credit (limit %s_credit_bytes)",
                              native->allowance.balance <= 0 ? "channel" : "target");
        return;
    }
    struct call call = {
        .method = frame->subject == 0 ? known->method : NULL,
        .name = {known->name, known->name_size},
        .body = body_of(channel, frame),
        .token = frame->flags & FRAME_HAS_ID ? token_of_id(frame->id) : 0,
        .deadline =
            unlikely(frame->timeout_ms) ? tai_loop_later(channel->cx, frame->timeout_ms) : 0,
        .handles = frame->handles,
        .target = frame->subject,
        .cost = (uint32_t)frame->size + CALL_CHARGE,
        .wants_items = frame->flags & FRAME_WANTS_ITEMS,
    };
    native->allowance.balance -= call.cost;
    allowance->balance -= call.target == 0 ? call.cost : 0;
    if (unlikely(call.handles.size > 0) && !tai_handles_pin(channel, call.handles))
        return;

    /* A number that is not the peer's to call must not come to be so while the call waits. */
    struct export *lane = call.target > 0 ? export_find(channel, call.target) : &channel->export;
    if (unlikely(!lane || (call.target > 0 && lane->count == 0))) {
        lane = &channel->export;
        call.target = NO_TARGET;
    }
    if (unlikely(lane->stalled || !tai_dispatch_call(channel, lane, &call))) {
        tai_dispatch_postpone(channel, lane, &call);
        return;
    }
    if (call.target == 0 && call.is_published)
        known->method = call.method;
    tai_handles_unpin(channel, call.handles);
    tai_native_spend(channel, call.target, call.cost);
}

static ALWAYS_INLINE ta_handle take_ask(struct channel *channel, uint32_t id)
{
    ta_handle future = asks_take(&channel->asks, id);
    if (unlikely(!future))
        tai_channel_violation(channel, "an answer has the id %u, which is not in flight", id);
    return future;
}

/* A caller by name gets the numbers as data, and they stay the peer's until it releases them. */
static void read_answer(struct channel *channel, const struct frame *frame)
{
    const struct ask *ask = asks_find(&channel->asks, frame->subject);
    const struct future *future = ask ? future_pending(channel->cx, ask->future) : NULL;
    bool is_by_name = future && (future->flags & FUTURE_BY_NAME);
    struct span handles = is_by_name ? (struct span){0} : frame->handles;
    if (unlikely(frame->handles.size > 0) &&
        !(is_by_name ? tai_handles_check : tai_handles_pin)(channel, frame->handles))
        return;
    struct body body = body_of(channel, frame);
    if (frame->kind == FRAME_ITEM && ask)
        tai_dispatch_item(channel, ask->future, &body, frame->size + CALL_CHARGE);
    else
        tai_dispatch_reply(channel, take_ask(channel, frame->subject), &body);
    tai_handles_unpin(channel, handles);
}

static bool is_text(const ta_value *value)
{
    return value->kind == TA_STRING && strlen(value->as.string) == value->count;
}

/* The error in a frame's body, in the arena; or else why there is none. */
static ta_error get_error(struct channel *channel, const struct frame *frame)
{
    ta_value list;
    if (get_list(channel, frame, &list) != TA_OK)
        return tai_foreign_unreadable_error(channel->cx);
    const ta_value *items = list.as.items;
    if (list.kind != TA_LIST || list.count < 3 || items[0].kind != TA_INT || !is_text(&items[1]) ||
        !is_text(&items[2]))
        return (ta_error){TA_EPROTOCOL, ta_error_name(TA_EPROTOCOL),
                          "the peer sent an error that is not [code, name, message]"};
    int64_t code = items[0].as.integer;
    return (ta_error){code < 0 && code > INT16_MIN ? (int)code : TA_EFAILED, items[1].as.string,
                      items[2].as.string};
}

static void read_error(struct channel *channel, const struct frame *frame)
{
    ta_handle future = take_ask(channel, frame->subject);
    ta_error error = get_error(channel, frame);
    tai_future_fail_handle(channel->cx, future, &error);
}

static void read_refusal(struct channel *channel, const struct frame *frame)
{
    ta_error error = get_error(channel, frame);
    if (channel->out.last_tell_end == 0)
        return;
    tai_loop_undelivered(channel->cx, "", &error);
    tai_channel_report_loss(channel, error.code, "%s refused a tell: %s", channel->peer.address,
                            error.message);
}

static void read_method(struct channel *channel, const struct frame *frame)
{
    struct native *native = &channel->native;
    size_t size = frame->body.size;
    if (frame->number >= MAX_METHODS || size == 0 || size > MAX_NAME_BYTES) {
        tai_channel_violation(channel,
                              "method %zu: a number is below %d, and a name has 1 to %d bytes",
                              frame->number, MAX_METHODS, MAX_NAME_BYTES);
        return;
    }
    const struct known_method undefined = {0};
    while (!native_known_method(native, frame->number) &&
           tai_buffer_append(&native->known_methods, &undefined, sizeof undefined))
        tai_account_charge(&channel->account, sizeof undefined);

    struct known_method *known = native_known_method(native, frame->number);
    char *name = known ? tai_text_copy(frame->body.bytes, size) : NULL;
    if (!name) {
        tai_channel_doom(channel, &tai_out_of_memory);
        return;
    }
    tai_account_refund(&channel->account, known->name_size);
    tai_account_charge(&channel->account, size);
    ta_free(known->name);
    *known = (struct known_method){NULL, name, size};
}

static void read_shape(struct channel *channel, const struct frame *frame)
{
    struct hub *hub = channel->cx->hub;
    struct known_shapes *shapes = &channel->native.known_shapes;
    size_t before = shapes->bytes;
    ta_value names;
    if (get_list(channel, frame, &names) != TA_OK ||
        tai_shapes_learn(shapes, frame->number, &names, &hub->error) != TA_OK) {
        tai_error_prefix(&hub->error, "a shape's definition");
        tai_channel_reject(channel, &hub->error.view);
        return;
    }
    tai_account_charge(&channel->account, shapes->bytes - before + 2 * sizeof(struct shape));
}

/* Credit may still come for an import that has since been released, and made anew. */
static void read_credit(struct channel *channel, const struct frame *frame)
{
    struct native *native = &channel->native;
    struct import *import = import_find(channel, frame->subject);
    int64_t *credit =
        frame->subject == WHOLE_CHANNEL ? &native->channel_credit : &native->published.credit;
    if (frame->body.size != 4 || *credit > INT64_MAX / 2) {
        tai_channel_violation(channel, "a grant of credit is malformed");
    } else if (frame->subject == 0 || frame->subject == WHOLE_CHANNEL) {
        *credit += load_le32(frame->body.bytes);
    } else if (import) {
        int64_t sum = import->target.credit + load_le32(frame->body.bytes);
        import->target.credit = sum < native->window ? sum : native->window;
        tai_loop_wake_all(channel->cx, &import->waiting);
    }
}

/* The call may have been answered meanwhile. */
static void read_signal(struct channel *channel, const struct frame *frame)
{
    uint32_t credit = frame->body.size == 4 ? load_le32(frame->body.bytes) : 0;
    if (frame->kind == FRAME_MORE && credit == 0)
        tai_channel_violation(channel, "a grant of credit is malformed");
    else
        tai_owed_signal(channel, token_of_id(frame->subject),
                        frame->kind == FRAME_MORE ? credit : 0);
}

static void read_release(struct channel *channel, const struct frame *frame)
{
    if (frame->body.size != 4 ||
        !tai_export_release(channel, frame->subject, load_le32(frame->body.bytes)))
        tai_channel_violation(channel,
                              "a release of the number %u is malformed, or for more than was sent",
                              frame->subject);
}

static void read_ack(struct channel *channel, const struct frame *frame)
{
    struct native *native = &channel->native;
    uint64_t sent = channel->out.written > native->base ? channel->out.written - native->base : 0;
    if (frame->body.size != 8 || load_le64(frame->body.bytes) > sent) {
        tai_channel_violation(channel,
                              "an acknowledgement is malformed, or for more than was sent");
        return;
    }
    channel->resume.peer_is_steady = frame->subject & 1;
    uint64_t offset = native->base + load_le64(frame->body.bytes);
    if (offset > native->confirmed) {
        native->confirmed = offset;
        tai_queue_release(&channel->out.queue, offset);
    }
}

/* What a server that is leaving says of its sessions must not undo a login at the next. */
static void read_session(struct channel *channel, const struct frame *frame)
{
    if (!channel->options.dials)
        tai_channel_violation(channel, "only a server gives out sessions");
    else if (!channel->native.is_leaving)
        channel->owner->keep_session(channel->owner, frame->body);
}

static void read_leaving(struct channel *channel, const struct frame *frame)
{
    (void)frame;
    if (!channel->options.dials) {
        tai_channel_violation(channel, "only a server takes leave");
        return;
    }
    channel->native.is_leaving = true;
    if (channel->owner->move_on)
        channel->owner->move_on(channel->owner, channel);
}

static void read_close(struct channel *channel, const struct frame *frame)
{
    ta_error error = frame->body.size > 0 ? get_error(channel, frame) : (ta_error){0};
    channel->native.peer_parted = true;
    channel->in.ignored = true;
    tai_channel_input_ended(channel, error.code ? &error : NULL);
}

static NOINLINE void read_control(struct channel *channel, struct frame frame)
{
    static void (*const readers[])(struct channel *, const struct frame *) = {
        [FRAME_ERROR] = read_error,     [FRAME_REFUSAL] = read_refusal,
        [FRAME_METHOD] = read_method,   [FRAME_SHAPE] = read_shape,
        [FRAME_CREDIT] = read_credit,   [FRAME_ACK] = read_ack,
        [FRAME_CLOSE] = read_close,     [FRAME_MORE] = read_signal,
        [FRAME_CANCEL] = read_signal,   [FRAME_RELEASE] = read_release,
        [FRAME_SESSION] = read_session, [FRAME_LEAVING] = read_leaving,
    };
    channel->native.ack_is_urgent |= (frame.flags & FRAME_WANTS_ACK) != 0;
    channel->native.owes_ack |= frame.kind != FRAME_ACK;
    if (frame.kind < count_of(readers) && readers[frame.kind])
        readers[frame.kind](channel, &frame);
    else
        tai_channel_violation(channel, "a frame has the unknown kind %u", frame.kind);
    arena_sweep(&channel->cx->arena);
}

static ALWAYS_INLINE void read_frame(struct channel *channel, const uint8_t *in, size_t size)
{
    struct frame frame;
    if (unlikely(!get_header(in, size, &frame))) {
        tai_channel_violation(channel,
                              "a frame has an unknown flag, or is shorter than its header");
    } else if (frame.kind == FRAME_CALL) {
        if (likely(channel->phase != PHASE_PARTING))
            read_call(channel, &frame);
        channel->native.owes_ack = true;
    } else if (frame.kind == FRAME_REPLY || frame.kind == FRAME_ITEM) {
        read_answer(channel, &frame);
        channel->native.owes_ack = true;
    } else {
        read_control(channel, frame);
    }
}

/* A shape's definition has a limit of its own, so that a small message limit cannot forbid it. */
static COLD bool allow_size(struct channel *channel, const uint8_t *in, size_t size, size_t limit)
{
    if (size >= FRAME_HEADER_BYTES && size <= MAX_SHAPE_BYTES && in[4] == FRAME_SHAPE)
        return true;
    struct error error;
    if (size < FRAME_HEADER_BYTES)
        tai_error_set(&error, TA_EPROTOCOL, "a frame claims %zu bytes, less than its header", size);
    else
        tai_error_set(&error, TA_ELIMIT,
                      "a frame claims %zu bytes, over %s (limit max_message_bytes)", size,
                      tai_size_phrase(limit).text);
    tai_channel_reject(channel, &error.view);
    return false;
}

size_t tai_native_read(struct channel *channel, const uint8_t *bytes, size_t size)
{
    size_t used = 0;
    while (size - used > 4 && channel_is_reading(channel)) {
        const uint8_t *in = bytes + used;
        size_t limit = channel->limits->max_message_bytes;
        size_t frame_size = load_le32(in);
        if (unlikely(frame_size < FRAME_HEADER_BYTES || frame_size > limit) &&
            !allow_size(channel, in, frame_size, limit))
            break;
        if (frame_size > size - used)
            break;
        read_frame(channel, in, frame_size);
        channel->native.received += frame_size;
        used += frame_size;
        if (channel_is_reading(channel) && channel->in.is_express)
            used = (size_t)(tai_express_read_native(channel, bytes + used, bytes + size) - bytes);
    }
    return used;
}

void tai_native_read_remains(struct channel *channel, const uint8_t *bytes, size_t size)
{
    (void)bytes;
    struct error error;
    tai_error_set(&error, TA_EFORMAT, "the input ended %zu bytes into a frame", size);
    tai_channel_reject(channel, &error.view);
}
