#include "rpc/native/read.h"

#include "base/text.h"
#include "rpc/answers.h"
#include "rpc/dispatch.h"
#include "rpc/native/backlog.h"
#include "rpc/native/lost_tells.h"
#include "rpc/peer_errors.h"
#include "rpc/replies.h"
#include "transport/connection.h"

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
static ALWAYS_INLINE unsigned flags_of(const struct endpoint *endpoint, const uint8_t *in)
{
    unsigned flags = in[5] & (~(unsigned)FRAME_HAS_MARKS | native_of(endpoint)->marks);
    bool is_unknown = unlikely(flags & (FRAME_HAS_METADATA | FRAME_IS_RELAYED)) &&
                      (in[4] != FRAME_CALL || endpoint->out.max_metadata_bytes == 0);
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

static COLD void reject_header(struct endpoint *endpoint)
{
    tai_endpoint_protocol_error(endpoint,
                                "a frame has an unknown flag, or is shorter than its header");
}

/* A shape's definition has a limit of its own, so that a small message limit cannot forbid it. */
static COLD bool allow_size(struct endpoint *endpoint, const uint8_t *in, size_t size, size_t limit)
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
    tai_endpoint_reject(endpoint, &error.view);
    return false;
}

/* The size of the frame that is to be read next; 0 if there is none, or not all of it. */
static ALWAYS_INLINE size_t next_frame(struct endpoint *endpoint, const uint8_t *in,
                                       const uint8_t *end)
{
    if (unlikely(end - in <= 4 || !endpoint_is_reading(endpoint)))
        return 0;
    size_t limit = endpoint->limits->max_message_bytes;
    size_t size = load_le32(in);
    if (unlikely(size < FRAME_HEADER_BYTES || size > limit) &&
        !allow_size(endpoint, in, size, limit))
        return 0;
    return likely(size <= (size_t)(end - in)) ? size : 0;
}

/* A batch reaches no further than a small frame may, so only its first can be large. */
static ALWAYS_INLINE const uint8_t *batch_end(const struct endpoint *endpoint, const uint8_t *in,
                                              const uint8_t *end)
{
    return in +
           size_min(size_min((size_t)(end - in), LARGE_BODY), endpoint->limits->max_message_bytes);
}

/*
 * The size of the next frame of a batch, if it is whole and has this header as far as the mask
 * goes; or 0. A block can be read past its end.
 */
static ALWAYS_INLINE size_t next_alike(const struct endpoint *endpoint, const uint8_t *in,
                                       const uint8_t *end, uint64_t header, uint64_t mask)
{
    size_t size = load_le32(in);
    bool is_alike = ((load_le64(in + 4) ^ header) & mask) == 0 && (ptrdiff_t)size <= end - in &&
                    size >= FRAME_HEADER_BYTES;
    return likely(is_alike) && endpoint_is_open(endpoint) ? size : 0;
}

static ALWAYS_INLINE struct body body_of(const struct frame *frame, bool is_call)
{
    return (struct body){frame->body, NULL, frame->flags & FRAME_HAS_MARKS, is_call};
}

/* For frames whose body is the protocol's own. */
static int get_list(struct endpoint *endpoint, const struct frame *frame, ta_value *list)
{
    return endpoint_decode(endpoint, &(struct body){.bytes = frame->body}, ta_typeof(ta_value),
                           list);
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

/* False if the connection is to close. */
static ALWAYS_INLINE bool begin_batch(struct endpoint *endpoint, const uint8_t *in,
                                      struct call_batch *batch)
{
    struct known_method *known = native_known_method(native_of(endpoint), load_le16(in + 6));
    uint32_t target = load_le32(in + 8);
    int64_t whole = native_of(endpoint)->allowance.balance;
    int64_t own = target == 0 ? endpoint->published.allowance.balance : whole;
    if (unlikely(!known || !known->name)) {
        tai_endpoint_protocol_error(endpoint, "a call names method %u, which is undefined",
                                    load_le16(in + 6));
        return false;
    }
    if (unlikely(whole <= 0 || own <= 0)) {
        tai_endpoint_protocol_error(endpoint, "a call came without credit (limit %s_credit_bytes)",
                                    whole <= 0 ? "channel" : "target");
        return false;
    }

    /* A number that is not the peer's to call must not come to be so while the call waits. */
    struct export *lane = target > 0 ? export_find(endpoint, target) : &endpoint->published;
    if (unlikely(!lane || (target > 0 && lane->count == 0))) {
        lane = &endpoint->published;
        target = NO_TARGET;
    }
    struct span name = {known->name, known->name_size};
    bool is_known = known->method && known->found_in == methods_of(lane) && target != NO_TARGET;
    batch->lane = lane;
    if (likely(is_known &&
               (!(in[5] & FRAME_WANTS_ITEMS) || known->method->kind == TA_METHOD_STREAM))) {
        dispatch_find_again(endpoint, lane, known->method, &batch->to);
    } else {
        tai_dispatch_find(endpoint, lane, name, target, in[5] & FRAME_WANTS_ITEMS, &batch->to);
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
    call->body.has_marks = in[5] & native_of(endpoint)->marks;
    call->body.is_call = true;
    call->arguments = NULL;
    return true;
}

/* Its frames had this size, and this cost. */
static ALWAYS_INLINE void end_batch(struct endpoint *endpoint, const struct call_batch *batch,
                                    size_t size, size_t cost)
{
    struct native *native = native_of(endpoint);
    uint32_t target = batch->call.target;
    native->acks.is_due = true;
    native->acks.received += size;
    credit_spend(&native->allowance, cost);
    if (target == 0)
        credit_spend(&endpoint->published.allowance, cost);

    /* rpc.release may have ended the lane. */
    bool has_lane = target == 0 || batch->to.is_ordinary;
    native_spend(endpoint, has_lane ? batch->lane : export_find(endpoint, target),
                 cost - batch->waiting);
}

/* `*now` is 0 until a deadline needs it: the calls of one read have all come at that time. */
static ALWAYS_INLINE void read_call(struct endpoint *endpoint, struct call_batch *batch,
                                    const struct frame *frame, enum call_form form, uint64_t *now)
{
    struct call *call = &batch->call;
    if (frame->timeout_ms && !*now)
        *now = loop_now(endpoint->cx);
    if (form == ANY_CALL) {
        call->metadata = frame->metadata;
        call->handles = frame->handles;
    }
    if (!call_arrive(endpoint, call) ||
        (unlikely(frame->handles.size > 0) && !tai_handles_pin(endpoint, frame->handles)))
        return;
    call->token = frame->flags & FRAME_HAS_ID ? token_of_id(frame->id) : 0;
    call->deadline = frame->timeout_ms ? *now + frame->timeout_ms * MILLISECOND : 0;
    call->body.bytes = frame->body;
    if (unlikely(batch->lane->stall.is_active ||
                 !dispatch_call(endpoint, batch->lane, &batch->to, call, form))) {
        call->cost = (uint32_t)frame->size + CALL_CHARGE;
        batch->waiting += call->cost;
        tai_native_postpone(endpoint, batch->lane, call);
    } else if (unlikely(frame->handles.size > 0)) {
        tai_handles_unpin(endpoint, frame->handles);
    }
}

/* Reads the batch that begins with a whole call, and gives where it ends. */
static ALWAYS_INLINE const uint8_t *read_batch(struct endpoint *endpoint, struct call_batch *batch,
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
            read_call(endpoint, batch, &frame, form, now);
        else
            reject_header(endpoint);
        in += size;
        credit -= (int64_t)size + CALL_CHARGE;
    } while (likely(credit > 0) && (form == BARE_CALL || batch->to.is_ordinary) &&
             (size = next_alike(endpoint, in, end, header, UINT64_MAX)));
    end_batch(endpoint, batch, (size_t)(in - first), (size_t)(batch->credit - credit));
    return in;
}

/* The loop is compiled for bare tells, bare asks, bare asks with a deadline, and any call. */
static NOINLINE const uint8_t *read_calls(struct endpoint *endpoint, const uint8_t *in,
                                          const uint8_t *end, uint64_t *now)
{
    enum { TELL = FRAME_HAS_MARKS, ASK = TELL | FRAME_HAS_ID, TIMED = ASK | FRAME_HAS_DEADLINE };
    struct call_batch batch;
    if (unlikely(!begin_batch(endpoint, in, &batch)))
        return end;
    end = batch_end(endpoint, in, end);
    unsigned flags = flags_of(endpoint, in);
    bool is_bare = batch.to.is_ordinary && batch.to.recipient.actor && load_le32(in) <= LARGE_BODY;
    if (is_bare && flags == ASK)
        return read_batch(endpoint, &batch, in, end, ASK, BARE_CALL, now);
    if (is_bare && flags == TIMED)
        return read_batch(endpoint, &batch, in, end, TIMED, BARE_CALL, now);
    if (is_bare && flags == TELL)
        return read_batch(endpoint, &batch, in, end, TELL, BARE_CALL, now);
    return read_batch(endpoint, &batch, in, end, flags, ANY_CALL, now);
}

/* Answers. */

static ALWAYS_INLINE ta_handle take_ask(struct endpoint *endpoint, uint32_t id)
{
    ta_handle future = asks_take(&endpoint->asks, id);
    if (unlikely(!future))
        tai_endpoint_protocol_error(endpoint, "an answer has the id %u, which is not in flight",
                                    id);
    return future;
}

/* A caller by name gets the numbers as data, and they stay the peer's until it releases them. */
static ALWAYS_INLINE void read_answer(struct endpoint *endpoint, const struct frame *frame)
{
    struct ask *ask = asks_find(&endpoint->asks, frame->subject);
    if (unlikely(!ask)) {
        take_ask(endpoint, frame->subject);
        return;
    }
    asks_fetch_after(ask);
    struct future *future = ask_pending(ask);
    struct span pinned = {0};
    if (unlikely(frame->handles.size > 0)) {
        bool is_by_name = future && (future->flags & FUTURE_BY_NAME);
        if (!(is_by_name ? tai_handles_check : tai_handles_pin)(endpoint, frame->handles))
            return;
        pinned = is_by_name ? pinned : frame->handles;
    }
    if (frame->kind == FRAME_ITEM) {
        tai_answer_take_item(endpoint, ask->future, body_of(frame, false),
                             frame->size + CALL_CHARGE);
    } else {
        asks_remove(&endpoint->asks, ask);
        struct body body = body_of(frame, false);
        if (likely(future && future_is_bare(future)))
            answer_take(endpoint, future, &body, true);
        else if (future)
            answer_take(endpoint, future, &body, false);
    }
    if (unlikely(pinned.size > 0))
        tai_handles_unpin(endpoint, pinned);
}

/* Reads the answers of this kind and these flags that follow each other, and gives their end. */
static ALWAYS_INLINE const uint8_t *read_answers_with(struct endpoint *endpoint, const uint8_t *in,
                                                      size_t size, const uint8_t *end,
                                                      unsigned kind, unsigned flags, bool is_small)
{
    const uint8_t *first = in;
    end = batch_end(endpoint, in, end);
    do {
        struct frame frame;
        bool is_whole = get_header(in, size, flags, &frame);
        frame.kind = kind;
        assume(!is_small || frame.body.size <= LARGE_BODY);
        if (likely(is_whole))
            read_answer(endpoint, &frame);
        else
            reject_header(endpoint);
        in += size;
    } while ((size = next_alike(endpoint, in, end, flags << 8 | kind, UINT16_MAX)));
    native_of(endpoint)->acks.is_due = true;
    native_of(endpoint)->acks.received += (size_t)(in - first);
    return in;
}

static NOINLINE const uint8_t *read_answers(struct endpoint *endpoint, const uint8_t *in,
                                            size_t size, const uint8_t *end)
{
    unsigned flags = flags_of(endpoint, in);
    if (in[4] == FRAME_REPLY && flags == FRAME_HAS_MARKS && size <= LARGE_BODY)
        return read_answers_with(endpoint, in, size, end, FRAME_REPLY, FRAME_HAS_MARKS, true);
    return read_answers_with(endpoint, in, size, end, in[4], flags, false);
}

/* Control frames. */

static bool is_text(const ta_value *value)
{
    return value->kind == TA_STRING && strlen(value->as.string) == value->count;
}

/* The error in a frame's body, in the arena; or else why there is none. */
static ta_error get_error(struct endpoint *endpoint, const struct frame *frame)
{
    ta_value list;
    if (get_list(endpoint, frame, &list) != TA_OK)
        return tai_peer_error_unreadable(endpoint->cx);
    const ta_value *items = list.as.items;
    if (list.kind != TA_LIST || list.count < 3 || items[0].kind != TA_INT || !is_text(&items[1]) ||
        !is_text(&items[2]))
        return (ta_error){TA_EPROTOCOL, ta_error_name(TA_EPROTOCOL),
                          "the peer sent an error that is not [code, name, message]"};
    int64_t code = items[0].as.integer;
    return (ta_error){code < 0 && code > INT16_MIN ? (int)code : TA_EFAILED, items[1].as.string,
                      items[2].as.string};
}

static void read_error(struct endpoint *endpoint, const struct frame *frame)
{
    ta_handle future = take_ask(endpoint, frame->subject);
    ta_error error = get_error(endpoint, frame);
    tai_future_fail_handle(endpoint->cx, future, &error);
}

static void read_refusal(struct endpoint *endpoint, const struct frame *frame)
{
    ta_error error = get_error(endpoint, frame);
    tai_tells_lost(endpoint, (size_t)frame->subject + 1, &error);
}

static void read_method(struct endpoint *endpoint, const struct frame *frame)
{
    struct native *native = native_of(endpoint);
    size_t size = frame->body.size;
    if (frame->number >= MAX_METHODS || size == 0 || size > MAX_NAME_BYTES) {
        tai_endpoint_protocol_error(
            endpoint, "method %zu: a number is below %d, and a name has 1 to %d bytes",
            frame->number, MAX_METHODS, MAX_NAME_BYTES);
        return;
    }
    const struct known_method undefined = {0};
    while (!native_known_method(native, frame->number) &&
           tai_buffer_append(&native->known_methods, &undefined, sizeof undefined))
        account_charge(&endpoint->account, sizeof undefined);

    struct known_method *known = native_known_method(native, frame->number);
    char *name = known ? tai_text_copy(frame->body.bytes, size) : NULL;
    if (!name) {
        tai_endpoint_fail(endpoint, &tai_out_of_memory);
        return;
    }
    account_refund(&endpoint->account, known->name_size);
    account_charge(&endpoint->account, size);
    ta_free(known->name);
    *known = (struct known_method){.name = name, .name_size = size};
}

static void read_shape(struct endpoint *endpoint, const struct frame *frame)
{
    struct rpc_loop *rpc = rpc_loop(endpoint->cx);
    struct known_shapes *shapes = &native_of(endpoint)->known_shapes;
    size_t before = shapes->bytes;
    ta_value names;
    if (get_list(endpoint, frame, &names) != TA_OK ||
        tai_shapes_learn(shapes, frame->number, &names, &rpc->error) != TA_OK) {
        tai_error_prefix(&rpc->error, "a shape's definition");
        tai_endpoint_reject(endpoint, &rpc->error.view);
        return;
    }
    account_charge(&endpoint->account, shapes->bytes - before + 2 * sizeof(struct shape));
}

/* Credit may still come for an import that has since been released, and made anew. */
static void read_credit(struct endpoint *endpoint, const struct frame *frame)
{
    struct native *native = native_of(endpoint);
    struct import *import = import_find(endpoint, frame->subject);
    struct credit *credit = frame->subject == WHOLE_CHANNEL ? &native->channel_credit
                                                            : &endpoint->out.peer_actor.credit;
    if (frame->body.size != 4 || credit->balance > INT64_MAX / 2) {
        tai_endpoint_protocol_error(endpoint, "a grant of credit is malformed");
    } else if (frame->subject == 0 || frame->subject == WHOLE_CHANNEL) {
        credit_add(credit, load_le32(frame->body.bytes));
    } else if (import) {
        credit_add_up_to(&import->target.credit, load_le32(frame->body.bytes),
                         endpoint_caller(endpoint)->window);
        task_queue(&endpoint->cx->tasks, &import->waking);
    }
}

/* The call may have been answered meanwhile. */
static void read_signal(struct endpoint *endpoint, const struct frame *frame)
{
    uint32_t credit = frame->body.size == 4 ? load_le32(frame->body.bytes) : 0;
    if (frame->kind == FRAME_MORE && credit == 0)
        tai_endpoint_protocol_error(endpoint, "a grant of credit is malformed");
    else
        tai_replies_signal(endpoint, token_of_id(frame->subject),
                           frame->kind == FRAME_MORE ? credit : 0);
}

static void read_release(struct endpoint *endpoint, const struct frame *frame)
{
    if (frame->body.size != 4 ||
        !tai_export_release(endpoint, frame->subject, load_le32(frame->body.bytes)))
        tai_endpoint_protocol_error(
            endpoint, "a release of the number %u is malformed, or for more than was sent",
            frame->subject);
}

static COLD void reject_ack(struct endpoint *endpoint)
{
    tai_endpoint_protocol_error(endpoint,
                                "an acknowledgement is malformed, or for more than was sent");
}

static ALWAYS_INLINE void take_ack(struct endpoint *endpoint, uint32_t subject, uint64_t bytes)
{
    struct native *native = native_of(endpoint);
    uint64_t sent = endpoint->out.written > endpoint->out.dialect_start
                        ? endpoint->out.written - endpoint->out.dialect_start
                        : 0;
    if (unlikely(bytes > sent)) {
        reject_ack(endpoint);
        return;
    }
    native->peer_is_steady = subject & 1;
    uint64_t offset = endpoint->out.dialect_start + bytes;
    if (offset > endpoint->out.confirmed) {
        endpoint->out.confirmed = offset;
        tai_queue_release(&endpoint->out.queue, offset);
    }
}

static void read_ack(struct endpoint *endpoint, const struct frame *frame)
{
    if (frame->body.size == 8)
        take_ack(endpoint, frame->subject, load_le64(frame->body.bytes));
    else
        reject_ack(endpoint);
}

/* What a server that is leaving says of its sessions must not undo a login at the next. */
static void read_session(struct endpoint *endpoint, const struct frame *frame)
{
    if (!endpoint->options.dials)
        tai_endpoint_protocol_error(endpoint, "only a server gives out sessions");
    else if (!native_of(endpoint)->is_leaving)
        endpoint->owner->keep_session(endpoint->owner, frame->body);
}

static void read_leaving(struct endpoint *endpoint, const struct frame *frame)
{
    if (!endpoint->options.dials) {
        tai_endpoint_protocol_error(endpoint, "only a server takes leave");
        return;
    }
    native_of(endpoint)->is_leaving = true;
    connection_of(endpoint)->may_lose_tells = frame->subject & 1;
    if (endpoint->owner->server_leaves)
        endpoint->owner->server_leaves(endpoint->owner, endpoint);
}

static void read_close(struct endpoint *endpoint, const struct frame *frame)
{
    ta_error error = frame->body.size > 0 ? get_error(endpoint, frame) : (ta_error){0};
    tai_tells_lose_unconfirmed(endpoint);
    endpoint->peer_has_closed = true;
    endpoint->input_ignored = true;
    tai_connection_input_ended(connection_of(endpoint), error.code ? &error : NULL);
}

static NOINLINE void read_control(struct endpoint *endpoint, const uint8_t *in, size_t size)
{
    static void (*const readers[])(struct endpoint *, const struct frame *) = {
        [FRAME_ERROR] = read_error,     [FRAME_REFUSAL] = read_refusal,
        [FRAME_METHOD] = read_method,   [FRAME_SHAPE] = read_shape,
        [FRAME_CREDIT] = read_credit,   [FRAME_ACK] = read_ack,
        [FRAME_CLOSE] = read_close,     [FRAME_MORE] = read_signal,
        [FRAME_CANCEL] = read_signal,   [FRAME_RELEASE] = read_release,
        [FRAME_SESSION] = read_session, [FRAME_LEAVING] = read_leaving,
    };
    struct frame frame;
    if (!get_header(in, size, flags_of(endpoint, in), &frame)) {
        reject_header(endpoint);
        return;
    }
    native_of(endpoint)->acks.is_urgent |= (frame.flags & FRAME_WANTS_ACK) != 0;
    native_of(endpoint)->acks.is_due |= frame.kind != FRAME_ACK;
    if (frame.kind < count_of(readers) && readers[frame.kind])
        readers[frame.kind](endpoint, &frame);
    else if (frame.kind != FRAME_CALL)
        tai_endpoint_protocol_error(endpoint, "a frame has the unknown kind %u", frame.kind);
    arena_sweep(&endpoint->cx->arena);
}

/* For a large frame that is not a call: whether it can be read now. */
static COLD bool await_frame(struct endpoint *endpoint, const uint8_t *in, size_t size)
{
    struct frame frame;
    if (!get_header(in, size, flags_of(endpoint, in), &frame))
        return true;
    if (frame.kind == FRAME_REPLY || frame.kind == FRAME_ITEM)
        return tai_answer_await(endpoint, asks_find(&endpoint->asks, frame.subject),
                                body_of(&frame, false), frame.kind == FRAME_ITEM);
    return tai_large_await_answer(endpoint, &(struct body){.bytes = frame.body},
                                  ta_typeof(ta_value));
}

/* A call that comes when the connection is parting is only counted, as a control frame is. */
size_t tai_native_read(struct endpoint *endpoint, const uint8_t *bytes, size_t size)
{
    const uint8_t *in = bytes;
    const uint8_t *end = bytes + size;
    uint64_t now = 0;
    while ((size = next_frame(endpoint, in, end))) {
        if (in[4] == FRAME_CALL && likely(endpoint->state < ENDPOINT_CLOSING)) {
            in = read_calls(endpoint, in, end, &now);
        } else if (unlikely(size > LARGE_BODY) && in[4] != FRAME_CALL &&
                   !await_frame(endpoint, in, size)) {
            break;
        } else if (in[4] == FRAME_REPLY || in[4] == FRAME_ITEM) {
            in = read_answers(endpoint, in, size, end);
        } else {
            if (load_le32(in + 4) == FRAME_ACK && size == FRAME_HEADER_BYTES + 8)
                take_ack(endpoint, load_le32(in + 8), load_le64(in + FRAME_HEADER_BYTES));
            else
                read_control(endpoint, in, size);
            native_of(endpoint)->acks.received += size;
            in += size;
        }
    }
    return (size_t)(in - bytes);
}

void tai_native_read_remains(struct endpoint *endpoint, const uint8_t *bytes, size_t size)
{
    (void)bytes;
    struct error error;
    tai_error_set(&error, TA_EFORMAT, "the input ended %zu bytes into a frame", size);
    tai_endpoint_reject(endpoint, &error.view);
}
