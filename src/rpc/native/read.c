#include "rpc/native/read.h"

#include "rpc/answers.h"
#include "rpc/native/parse.h"
#include "rpc/native/read_answers.h"
#include "rpc/native/read_calls.h"
#include "rpc/native/read_control.h"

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

/* Returns the size of the next frame to read; or 0 if there is none, or it is incomplete. */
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

/* Returns whether a large frame other than a call can be read now. */
static COLD bool await_frame(struct endpoint *endpoint, const uint8_t *in, size_t size)
{
    struct frame frame;
    if (!frame_parse(in, size, frame_flags(endpoint, in), &frame))
        return true;
    if (frame.kind == FRAME_REPLY || frame.kind == FRAME_ITEM)
        return tai_answer_await(endpoint, asks_find(&endpoint->asks, frame.subject),
                                frame_body(&frame, false), frame.kind == FRAME_ITEM);
    return tai_large_body_await_answer(endpoint, &(struct body){.bytes = frame.body},
                                       ta_typeof(ta_value));
}

/* A call that arrives in ENDPOINT_CLOSING is only counted for the acknowledgement. */
size_t tai_native_read(struct endpoint *endpoint, const uint8_t *bytes, size_t size)
{
    const uint8_t *in = bytes;
    const uint8_t *end = bytes + size;
    uint64_t now = 0;
    while ((size = next_frame(endpoint, in, end))) {
        if (in[4] == FRAME_CALL && likely(endpoint->state < ENDPOINT_CLOSING)) {
            in = tai_native_read_calls(endpoint, in, end, &now);
        } else if (unlikely(size > LARGE_BODY) && in[4] != FRAME_CALL &&
                   !await_frame(endpoint, in, size)) {
            break;
        } else if (in[4] == FRAME_REPLY || in[4] == FRAME_ITEM) {
            in = tai_native_read_answers(endpoint, in, size, end);
        } else {
            if (load_le32(in + 4) == FRAME_ACK && size == FRAME_HEADER_BYTES + 8)
                native_take_ack(endpoint, load_le32(in + 8), load_le64(in + FRAME_HEADER_BYTES));
            else
                tai_native_read_control(endpoint, in, size);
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
