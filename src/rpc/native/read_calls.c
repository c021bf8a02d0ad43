#include "rpc/native/read_calls.h"

#include "rpc/dispatch.h"
#include "rpc/native/backlog.h"
#include "rpc/native/parse.h"

struct call_batch {
    struct export *lane;
    struct destination to;
    struct call call; /* the current call */
    int64_t credit;   /* the peer's credit at the start of the batch */
    size_t waiting;   /* the cost of the calls that went to the backlog */
};

static const void *methods_of(const struct export *export)
{
    return export->interface ? (const void *)export->interface : export->behavior;
}

/* Returns false after a protocol error. */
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

    /* A number that the peer may not call now must not become valid while the call waits. */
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
    call->accepts_items = false;
    call->metadata = call->handles = (struct span){0};
    call->body.excerpt = NULL;
    call->body.has_marks = in[5] & native_of(endpoint)->marks;
    call->body.is_call = true;
    call->arguments = NULL;
    return true;
}

/* `size` and `cost` are the totals of the batch's frames. */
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

    /* rpc.release may have freed the lane. */
    bool has_lane = target == 0 || batch->to.is_ordinary;
    native_consume_credit(endpoint, has_lane ? batch->lane : export_find(endpoint, target),
                          cost - batch->waiting);
}

/* All the calls of one read count as arriving at `*now`, which is read only if needed. */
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
        tai_native_add_to_backlog(endpoint, batch->lane, call);
    } else if (unlikely(frame->handles.size > 0)) {
        tai_handles_unpin(endpoint, frame->handles);
    }
}

/* Reads the batch that begins with a complete call. Returns its end. */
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
        if (likely(frame_parse(in, size, flags, &frame)))
            read_call(endpoint, batch, &frame, form, now);
        else
            tai_native_reject_header(endpoint);
        in += size;
        credit -= (int64_t)size + CALL_CHARGE;
    } while (likely(credit > 0) && (form == BARE_CALL || batch->to.is_ordinary) &&
             (size = frame_next_in_batch(endpoint, in, end, header, UINT64_MAX)));
    end_batch(endpoint, batch, (size_t)(in - first), (size_t)(batch->credit - credit));
    return in;
}

/* The loop is compiled for bare tells, bare asks, bare asks with a deadline, and any call. */
const uint8_t *tai_native_read_calls(struct endpoint *endpoint, const uint8_t *in,
                                     const uint8_t *end, uint64_t *now)
{
    enum { TELL = FRAME_HAS_MARKS, ASK = TELL | FRAME_HAS_ID, TIMED = ASK | FRAME_HAS_DEADLINE };
    struct call_batch batch;
    if (unlikely(!begin_batch(endpoint, in, &batch)))
        return end;
    end = frame_batch_end(endpoint, in, end);
    unsigned flags = frame_flags(endpoint, in);
    bool is_bare = batch.to.is_ordinary && batch.to.recipient.actor && load_le32(in) <= LARGE_BODY;
    if (is_bare && flags == ASK)
        return read_batch(endpoint, &batch, in, end, ASK, BARE_CALL, now);
    if (is_bare && flags == TIMED)
        return read_batch(endpoint, &batch, in, end, TIMED, BARE_CALL, now);
    if (is_bare && flags == TELL)
        return read_batch(endpoint, &batch, in, end, TELL, BARE_CALL, now);
    return read_batch(endpoint, &batch, in, end, flags, ANY_CALL, now);
}
