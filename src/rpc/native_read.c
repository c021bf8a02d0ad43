/*
 * The native dialect: reading frames. A frame that breaks the protocol closes the channel; a body
 * that is wrong fails only its own call.
 */
#include "actor/future/future.h"
#include "base/text.h"
#include "rpc/answers.h"
#include "rpc/dispatch.h"
#include "rpc/foreign.h"
#include "rpc/owed.h"
#include "rpc/tells.h"

#include <tellask/heap.h>

struct frame {
    size_t size;
    unsigned kind;
    unsigned flags;
    size_t number;
    uint32_t subject;
    uint32_t id;
    uint32_t timeout_ms;
    struct span metadata;
    struct span handles;
    struct span body;
};

/* These take the header's optional parts off the front of the body. False if it is too short. */

static ALWAYS_INLINE bool take_number(struct span *body, uint32_t *number)
{
    if (unlikely(body->size < 4))
        return false;
    *number = load_le32(body->bytes);
    *body = (struct span){(const uint8_t *)body->bytes + 4, body->size - 4};
    return true;
}

static ALWAYS_INLINE bool take_counted(struct span *body, size_t unit, struct span *part)
{
    uint32_t count;
    if (unlikely(!take_number(body, &count) || count > body->size / unit))
        return false;
    *part = (struct span){body->bytes, count * unit};
    *body = (struct span){(const uint8_t *)body->bytes + part->size, body->size - part->size};
    return true;
}

/*
 * JSON has no marks, whatever a frame says. The last two flags are unknown but on a call, from a
 * peer that has greeted with the term for metadata.
 */
static ALWAYS_INLINE unsigned flags_of(const struct channel *channel, const uint8_t *in)
{
    unsigned flags = in[5] & (~(unsigned)FRAME_HAS_MARKS | channel->native.marks);
    bool is_unknown = unlikely(flags & (FRAME_HAS_METADATA | FRAME_IS_RELAYED)) &&
                      (in[4] != FRAME_CALL || channel->native.max_metadata_bytes == 0);
    return is_unknown ? flags | ~(unsigned)FRAME_KNOWN_FLAGS : flags;
}

/* `flags` are the frame's: where they are a constant, the compiler drops what they lack. */
static ALWAYS_INLINE bool get_header(const uint8_t *in, size_t size, unsigned flags,
                                     struct frame *frame)
{
    struct span *body = &frame->body;
    *frame = (struct frame){.size = size,
                            .kind = in[4],
                            .flags = flags,
                            .number = load_le16(in + 6),
                            .subject = load_le32(in + 8),
                            .body = {in + FRAME_HEADER_BYTES, size - FRAME_HEADER_BYTES}};
    if ((flags & FRAME_HAS_ID) && !take_number(body, &frame->id))
        return false;
    if (likely(!(flags & ~(unsigned)(FRAME_HAS_ID | FRAME_HAS_MARKS))))
        return true;
    return !(flags & ~(unsigned)FRAME_KNOWN_FLAGS) &&
           (!(flags & FRAME_HAS_DEADLINE) || take_number(body, &frame->timeout_ms)) &&
           (!(flags & FRAME_HAS_METADATA) || take_counted(body, 1, &frame->metadata)) &&
           (!(flags & FRAME_HAS_HANDLES) || take_counted(body, 4, &frame->handles));
}

static COLD void reject_header(struct channel *channel)
{
    tai_channel_violation(channel, "a frame has an unknown flag, or is shorter than its header");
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

/* The size of the frame that is to be read next; 0 if there is none, or not all of it. */
static ALWAYS_INLINE size_t next_frame(struct channel *channel, const uint8_t *in,
                                       const uint8_t *end)
{
    if (unlikely(end - in <= 4 || !channel_is_reading(channel)))
        return 0;
    size_t limit = channel->limits->max_message_bytes;
    size_t size = load_le32(in);
    if (unlikely(size < FRAME_HEADER_BYTES || size > limit) &&
        !allow_size(channel, in, size, limit))
        return 0;
    return likely(size <= (size_t)(end - in)) ? size : 0;
}

/* A batch reaches no further than a small frame may, so only its first can be large. */
static ALWAYS_INLINE const uint8_t *batch_end(const struct channel *channel, const uint8_t *in,
                                              const uint8_t *end)
{
    return in +
           size_min(size_min((size_t)(end - in), LARGE_BODY), channel->limits->max_message_bytes);
}

/*
 * The size of the next frame of a batch, if it is whole and has this header as far as the mask
 * goes; or 0. A block can be read past its end.
 */
static ALWAYS_INLINE size_t next_alike(const struct channel *channel, const uint8_t *in,
                                       const uint8_t *end, uint64_t header, uint64_t mask)
{
    size_t size = load_le32(in);
    bool is_alike = ((load_le64(in + 4) ^ header) & mask) == 0 && (ptrdiff_t)size <= end - in &&
                    size >= FRAME_HEADER_BYTES;
    return likely(is_alike) && channel_is_sound(channel) ? size : 0;
}

static ALWAYS_INLINE struct body body_of(const struct frame *frame, bool is_call)
{
    return (struct body){frame->body, NULL, frame->flags & FRAME_HAS_MARKS, is_call};
}

/* For frames whose body is the protocol's own. */
static int get_list(struct channel *channel, const struct frame *frame, ta_value *list)
{
    return channel_decode(channel, &(struct body){.bytes = frame->body}, ta_typeof(ta_value), list);
}

/* Calls. Those that follow each other with the same header are a batch. */

struct call_batch {
    struct export *lane;
    struct destination to;
    struct call call; /* the one at hand */
    int64_t credit;   /* at the start */
    size_t waiting;   /* the cost of those that wait */
};

static const void *methods_of(const struct export *export)
{
    return export->interface ? (const void *)export->interface : export->behavior;
}

/* False if the channel is to close. */
static ALWAYS_INLINE bool begin_batch(struct channel *channel, const uint8_t *in,
                                      struct call_batch *batch)
{
    struct known_method *known = native_known_method(&channel->native, load_le16(in + 6));
    uint32_t target = load_le32(in + 8);
    int64_t whole = channel->native.allowance.balance;
    int64_t own = target == 0 ? channel->export.allowance.balance : whole;
    if (unlikely(!known || !known->name)) {
        tai_channel_violation(channel, "a call names method %u, which is undefined",
                              load_le16(in + 6));
        return false;
    }
    if (unlikely(whole <= 0 || own <= 0)) {
        tai_channel_violation(channel, "a call came without credit (limit %s_credit_bytes)",
                              whole <= 0 ? "channel" : "target");
        return false;
    }

    /* A number that is not the peer's to call must not come to be so while the call waits. */
    struct export *lane = target > 0 ? export_find(channel, target) : &channel->export;
    if (unlikely(!lane || (target > 0 && lane->count == 0))) {
        lane = &channel->export;
        target = NO_TARGET;
    }
    struct span name = {known->name, known->name_size};
    bool is_known = known->method && known->found_in == methods_of(lane) && target != NO_TARGET;
    batch->lane = lane;
    if (likely(is_known &&
               (!(in[5] & FRAME_WANTS_ITEMS) || known->method->kind == TA_METHOD_STREAM))) {
        dispatch_find_again(channel, lane, known->method, &batch->to);
    } else {
        tai_dispatch_find(channel, lane, name, target, in[5] & FRAME_WANTS_ITEMS, &batch->to);
        known->method = batch->to.is_ordinary ? batch->to.method : NULL;
        known->found_in = methods_of(lane);
    }
    batch->credit = own < whole ? own : whole;
    batch->waiting = 0;
    struct call *call = &batch->call;
    call->name = name;
    call->target = target;
    call->wants_items = in[5] & FRAME_WANTS_ITEMS;
    call->is_relayed = in[5] & FRAME_IS_RELAYED;
    call->takes_lines = false;
    call->metadata = call->handles = (struct span){0};
    call->body.excerpt = NULL;
    call->body.has_marks = in[5] & channel->native.marks;
    call->body.is_call = true;
    call->arguments = NULL;
    return true;
}

/* Its frames had this size, and this cost. */
static ALWAYS_INLINE void end_batch(struct channel *channel, const struct call_batch *batch,
                                    size_t size, size_t cost)
{
    struct native *native = &channel->native;
    uint32_t target = batch->call.target;
    native->owes_ack = true;
    native->received += size;
    credit_spend(&native->allowance, cost);
    if (target == 0)
        credit_spend(&channel->export.allowance, cost);

    /* rpc.release may have ended the lane. */
    bool has_lane = target == 0 || batch->to.is_ordinary;
    native_spend(channel, has_lane ? batch->lane : export_find(channel, target),
                 cost - batch->waiting);
}

/* `*now` is 0 until a deadline needs it: the calls of one read have all come at that time. */
static ALWAYS_INLINE void read_call(struct channel *channel, struct call_batch *batch,
                                    const struct frame *frame, enum call_form form, uint64_t *now)
{
    struct call *call = &batch->call;
    if (frame->timeout_ms && !*now)
        *now = loop_now(channel->cx);
    if (form == ANY_CALL) {
        call->metadata = frame->metadata;
        call->handles = frame->handles;
    }
    if (!call_arrive(channel, call) ||
        (unlikely(frame->handles.size > 0) && !tai_handles_pin(channel, frame->handles)))
        return;
    call->token = frame->flags & FRAME_HAS_ID ? token_of_id(frame->id) : 0;
    call->deadline = frame->timeout_ms ? *now + frame->timeout_ms * MILLISECOND : 0;
    call->body.bytes = frame->body;
    if (unlikely(batch->lane->stalled ||
                 !dispatch_call(channel, batch->lane, &batch->to, call, form))) {
        call->cost = (uint32_t)frame->size + CALL_CHARGE;
        batch->waiting += call->cost;
        tai_dispatch_postpone(channel, batch->lane, call);
    } else if (unlikely(frame->handles.size > 0)) {
        tai_handles_unpin(channel, frame->handles);
    }
}

/* Reads the batch that begins with a whole call, and gives where it ends. */
static ALWAYS_INLINE const uint8_t *read_batch(struct channel *channel, struct call_batch *batch,
                                               const uint8_t *in, const uint8_t *end,
                                               unsigned flags, enum call_form form, uint64_t *now)
{
    const uint8_t *first = in;
    const uint64_t header = load_le64(in + 4);
    int64_t credit = batch->credit;
    size_t size = load_le32(in);
    do {
        struct frame frame;
        if (likely(get_header(in, size, flags, &frame)))
            read_call(channel, batch, &frame, form, now);
        else
            reject_header(channel);
        in += size;
        credit -= (int64_t)size + CALL_CHARGE;
    } while (likely(credit > 0) && (form == BARE_CALL || batch->to.is_ordinary) &&
             (size = next_alike(channel, in, end, header, UINT64_MAX)));
    end_batch(channel, batch, (size_t)(in - first), (size_t)(batch->credit - credit));
    return in;
}

/* The loop is compiled for bare tells, bare asks, bare asks with a deadline, and any call. */
static NOINLINE const uint8_t *read_calls(struct channel *channel, const uint8_t *in,
                                          const uint8_t *end, uint64_t *now)
{
    enum { TELL = FRAME_HAS_MARKS, ASK = TELL | FRAME_HAS_ID, TIMED = ASK | FRAME_HAS_DEADLINE };
    struct call_batch batch;
    if (unlikely(!begin_batch(channel, in, &batch)))
        return end;
    end = batch_end(channel, in, end);
    unsigned flags = flags_of(channel, in);
    bool is_bare = batch.to.is_ordinary && batch.to.recipient.actor && load_le32(in) <= LARGE_BODY;
    if (is_bare && flags == ASK)
        return read_batch(channel, &batch, in, end, ASK, BARE_CALL, now);
    if (is_bare && flags == TIMED)
        return read_batch(channel, &batch, in, end, TIMED, BARE_CALL, now);
    if (is_bare && flags == TELL)
        return read_batch(channel, &batch, in, end, TELL, BARE_CALL, now);
    return read_batch(channel, &batch, in, end, flags, ANY_CALL, now);
}

/* Answers. */

static ALWAYS_INLINE ta_handle take_ask(struct channel *channel, uint32_t id)
{
    ta_handle future = asks_take(&channel->asks, id);
    if (unlikely(!future))
        tai_channel_violation(channel, "an answer has the id %u, which is not in flight", id);
    return future;
}

/* A caller by name gets the numbers as data, and they stay the peer's until it releases them. */
static ALWAYS_INLINE void read_answer(struct channel *channel, const struct frame *frame)
{
    struct ask *ask = asks_find(&channel->asks, frame->subject);
    if (unlikely(!ask)) {
        take_ask(channel, frame->subject);
        return;
    }
    asks_fetch_after(ask);
    struct future *future = ask_pending(ask);
    struct span pinned = {0};
    if (unlikely(frame->handles.size > 0)) {
        bool is_by_name = future && (future->flags & FUTURE_BY_NAME);
        if (!(is_by_name ? tai_handles_check : tai_handles_pin)(channel, frame->handles))
            return;
        pinned = is_by_name ? pinned : frame->handles;
    }
    if (frame->kind == FRAME_ITEM) {
        tai_answer_take_item(channel, ask->future, body_of(frame, false),
                             frame->size + CALL_CHARGE);
    } else {
        asks_remove(&channel->asks, ask);
        struct body body = body_of(frame, false);
        if (likely(future && future_is_bare(future)))
            answer_take(channel, future, &body, true);
        else if (future)
            answer_take(channel, future, &body, false);
    }
    if (unlikely(pinned.size > 0))
        tai_handles_unpin(channel, pinned);
}

/* Reads the answers of this kind and these flags that follow each other, and gives their end. */
static ALWAYS_INLINE const uint8_t *read_answers_with(struct channel *channel, const uint8_t *in,
                                                      size_t size, const uint8_t *end,
                                                      unsigned kind, unsigned flags, bool is_small)
{
    const uint8_t *first = in;
    end = batch_end(channel, in, end);
    do {
        struct frame frame;
        bool is_whole = get_header(in, size, flags, &frame);
        frame.kind = kind;
        assume(!is_small || frame.body.size <= LARGE_BODY);
        if (likely(is_whole))
            read_answer(channel, &frame);
        else
            reject_header(channel);
        in += size;
    } while ((size = next_alike(channel, in, end, flags << 8 | kind, UINT16_MAX)));
    channel->native.owes_ack = true;
    channel->native.received += (size_t)(in - first);
    return in;
}

static NOINLINE const uint8_t *read_answers(struct channel *channel, const uint8_t *in, size_t size,
                                            const uint8_t *end)
{
    unsigned flags = flags_of(channel, in);
    if (in[4] == FRAME_REPLY && flags == FRAME_HAS_MARKS && size <= LARGE_BODY)
        return read_answers_with(channel, in, size, end, FRAME_REPLY, FRAME_HAS_MARKS, true);
    return read_answers_with(channel, in, size, end, in[4], flags, false);
}

/* Control frames. */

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
    tai_tells_lost(channel, (size_t)frame->subject + 1, &error);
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
        account_charge(&channel->account, sizeof undefined);

    struct known_method *known = native_known_method(native, frame->number);
    char *name = known ? tai_text_copy(frame->body.bytes, size) : NULL;
    if (!name) {
        tai_channel_doom(channel, &tai_out_of_memory);
        return;
    }
    account_refund(&channel->account, known->name_size);
    account_charge(&channel->account, size);
    ta_free(known->name);
    *known = (struct known_method){.name = name, .name_size = size};
}

static void read_shape(struct channel *channel, const struct frame *frame)
{
    struct hub *hub = hub_of(channel->cx);
    struct known_shapes *shapes = &channel->native.known_shapes;
    size_t before = shapes->bytes;
    ta_value names;
    if (get_list(channel, frame, &names) != TA_OK ||
        tai_shapes_learn(shapes, frame->number, &names, &hub->error) != TA_OK) {
        tai_error_prefix(&hub->error, "a shape's definition");
        tai_channel_reject(channel, &hub->error.view);
        return;
    }
    account_charge(&channel->account, shapes->bytes - before + 2 * sizeof(struct shape));
}

/* Credit may still come for an import that has since been released, and made anew. */
static void read_credit(struct channel *channel, const struct frame *frame)
{
    struct native *native = &channel->native;
    struct import *import = import_find(channel, frame->subject);
    struct credit *credit =
        frame->subject == WHOLE_CHANNEL ? &native->channel_credit : &native->published.credit;
    if (frame->body.size != 4 || credit->balance > INT64_MAX / 2) {
        tai_channel_violation(channel, "a grant of credit is malformed");
    } else if (frame->subject == 0 || frame->subject == WHOLE_CHANNEL) {
        credit_add(credit, load_le32(frame->body.bytes));
    } else if (import) {
        credit_add_up_to(&import->target.credit, load_le32(frame->body.bytes), native->window);
        task_queue(&channel->cx->tasks, &import->waking);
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

static COLD void reject_ack(struct channel *channel)
{
    tai_channel_violation(channel, "an acknowledgement is malformed, or for more than was sent");
}

static ALWAYS_INLINE void take_ack(struct channel *channel, uint32_t subject, uint64_t bytes)
{
    struct native *native = &channel->native;
    uint64_t sent = channel->out.written > native->base ? channel->out.written - native->base : 0;
    if (unlikely(bytes > sent)) {
        reject_ack(channel);
        return;
    }
    channel->resume.peer_is_steady = subject & 1;
    uint64_t offset = native->base + bytes;
    if (offset > native->confirmed) {
        native->confirmed = offset;
        tai_queue_release(&channel->out.queue, offset);
    }
}

static void read_ack(struct channel *channel, const struct frame *frame)
{
    if (frame->body.size == 8)
        take_ack(channel, frame->subject, load_le64(frame->body.bytes));
    else
        reject_ack(channel);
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
    if (!channel->options.dials) {
        tai_channel_violation(channel, "only a server takes leave");
        return;
    }
    channel->native.is_leaving = true;
    channel->native.has_tells = frame->subject & 1;
    if (channel->owner->move_on)
        channel->owner->move_on(channel->owner, channel);
}

static void read_close(struct channel *channel, const struct frame *frame)
{
    ta_error error = frame->body.size > 0 ? get_error(channel, frame) : (ta_error){0};
    tai_tells_lose_unconfirmed(channel);
    channel->native.peer_parted = true;
    channel->input_ignored = true;
    tai_channel_input_ended(channel, error.code ? &error : NULL);
}

static NOINLINE void read_control(struct channel *channel, const uint8_t *in, size_t size)
{
    static void (*const readers[])(struct channel *, const struct frame *) = {
        [FRAME_ERROR] = read_error,     [FRAME_REFUSAL] = read_refusal,
        [FRAME_METHOD] = read_method,   [FRAME_SHAPE] = read_shape,
        [FRAME_CREDIT] = read_credit,   [FRAME_ACK] = read_ack,
        [FRAME_CLOSE] = read_close,     [FRAME_MORE] = read_signal,
        [FRAME_CANCEL] = read_signal,   [FRAME_RELEASE] = read_release,
        [FRAME_SESSION] = read_session, [FRAME_LEAVING] = read_leaving,
    };
    struct frame frame;
    if (!get_header(in, size, flags_of(channel, in), &frame)) {
        reject_header(channel);
        return;
    }
    channel->native.ack_is_urgent |= (frame.flags & FRAME_WANTS_ACK) != 0;
    channel->native.owes_ack |= frame.kind != FRAME_ACK;
    if (frame.kind < count_of(readers) && readers[frame.kind])
        readers[frame.kind](channel, &frame);
    else if (frame.kind != FRAME_CALL)
        tai_channel_violation(channel, "a frame has the unknown kind %u", frame.kind);
    arena_sweep(&channel->cx->arena);
}

/* For a large frame that is not a call: whether it can be read now. */
static COLD bool await_frame(struct channel *channel, const uint8_t *in, size_t size)
{
    struct frame frame;
    if (!get_header(in, size, flags_of(channel, in), &frame))
        return true;
    if (frame.kind == FRAME_REPLY || frame.kind == FRAME_ITEM)
        return tai_answer_await(channel, asks_find(&channel->asks, frame.subject),
                                body_of(&frame, false), frame.kind == FRAME_ITEM);
    return tai_large_await_answer(channel, &(struct body){.bytes = frame.body},
                                  ta_typeof(ta_value));
}

/* A call that comes when the channel is parting is only counted, as a control frame is. */
size_t tai_native_read(struct channel *channel, const uint8_t *bytes, size_t size)
{
    const uint8_t *in = bytes;
    const uint8_t *end = bytes + size;
    uint64_t now = 0;
    while ((size = next_frame(channel, in, end))) {
        if (in[4] == FRAME_CALL && likely(channel->phase != PHASE_PARTING)) {
            in = read_calls(channel, in, end, &now);
        } else if (unlikely(size > LARGE_BODY) && in[4] != FRAME_CALL &&
                   !await_frame(channel, in, size)) {
            break;
        } else if (in[4] == FRAME_REPLY || in[4] == FRAME_ITEM) {
            in = read_answers(channel, in, size, end);
        } else {
            if (load_le32(in + 4) == FRAME_ACK && size == FRAME_HEADER_BYTES + 8)
                take_ack(channel, load_le32(in + 8), load_le64(in + FRAME_HEADER_BYTES));
            else
                read_control(channel, in, size);
            channel->native.received += size;
            in += size;
        }
    }
    return (size_t)(in - bytes);
}

void tai_native_read_remains(struct channel *channel, const uint8_t *bytes, size_t size)
{
    (void)bytes;
    struct error error;
    tai_error_set(&error, TA_EFORMAT, "the input ended %zu bytes into a frame", size);
    tai_channel_reject(channel, &error.view);
}
