#include "rpc/native/read_answers.h"

#include "rpc/answers.h"
#include "rpc/native/parse.h"

ta_handle tai_native_take_ask(struct endpoint *endpoint, uint32_t id)
{
    ta_handle future = asks_take(&endpoint->asks, id);
    if (unlikely(!future))
        tai_endpoint_protocol_error(endpoint, "an answer has the id %u, which is not in flight",
                                    id);
    return future;
}

/* A call by name gets reference numbers as plain data, and must release them itself. */
static ALWAYS_INLINE void read_answer(struct endpoint *endpoint, const struct frame *frame)
{
    struct ask *ask = asks_find(&endpoint->asks, frame->subject);
    if (unlikely(!ask)) {
        tai_native_take_ask(endpoint, frame->subject);
        return;
    }
    asks_prefetch_after(ask);
    struct future *future = ask_pending(ask);
    struct span pinned = {0};
    if (unlikely(frame->handles.size > 0)) {
        bool is_by_name = future && (future->flags & FUTURE_BY_NAME);
        if (!(is_by_name ? tai_handles_check : tai_handles_pin)(endpoint, frame->handles))
            return;
        pinned = is_by_name ? pinned : frame->handles;
    }
    if (frame->kind == FRAME_ITEM) {
        tai_answer_take_item(endpoint, ask->future, frame_body(frame, false),
                             frame->size + CALL_CHARGE);
    } else {
        asks_remove(&endpoint->asks, ask);
        struct body body = frame_body(frame, false);
        if (likely(future && future_is_bare(future)))
            answer_take(endpoint, future, &body, true);
        else if (future)
            answer_take(endpoint, future, &body, false);
    }
    if (unlikely(pinned.size > 0))
        tai_handles_unpin(endpoint, pinned);
}

/* Reads consecutive answers of this kind and these flags. Returns their end. */
static ALWAYS_INLINE const uint8_t *read_answers_with(struct endpoint *endpoint, const uint8_t *in,
                                                      size_t size, const uint8_t *end,
                                                      unsigned kind, unsigned flags, bool is_small)
{
    const uint8_t *first = in;
    end = frame_batch_end(endpoint, in, end);
    do {
        struct frame frame;
        bool is_whole = frame_parse(in, size, flags, &frame);
        frame.kind = kind;
        assume(!is_small || frame.body.size <= LARGE_BODY);
        if (likely(is_whole))
            read_answer(endpoint, &frame);
        else
            tai_native_reject_header(endpoint);
        in += size;
    } while ((size = frame_next_in_batch(endpoint, in, end, flags << 8 | kind, UINT16_MAX)));
    native_of(endpoint)->acks.is_due = true;
    native_of(endpoint)->acks.received += (size_t)(in - first);
    return in;
}

const uint8_t *tai_native_read_answers(struct endpoint *endpoint, const uint8_t *in, size_t size,
                                       const uint8_t *end)
{
    unsigned flags = frame_flags(endpoint, in);
    if (in[4] == FRAME_REPLY && flags == FRAME_HAS_MARKS && size <= LARGE_BODY)
        return read_answers_with(endpoint, in, size, end, FRAME_REPLY, FRAME_HAS_MARKS, true);
    return read_answers_with(endpoint, in, size, end, in[4], flags, false);
}
