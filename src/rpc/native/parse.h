/*
 * Parses the header of a native frame. The functions are inline, so that each reader compiles to
 * one tight loop.
 */
#ifndef RPC_NATIVE_PARSE_H
#define RPC_NATIVE_PARSE_H

#include "rpc/native/state.h"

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

/* Reports a header that frame_parse has refused, and closes the connection. */
COLD void tai_native_reject_header(struct endpoint *endpoint);

/* These two take an optional field off the front of the body, or return false if it is short. */

static ALWAYS_INLINE bool frame_take_number(struct span *body, uint32_t *number)
{
    if (unlikely(body->size < 4))
        return false;
    *number = load_le32(body->bytes);
    *body = (struct span){(const uint8_t *)body->bytes + 4, body->size - 4};
    return true;
}

static ALWAYS_INLINE bool frame_take_counted(struct span *body, size_t unit, struct span *part)
{
    uint32_t count;
    if (unlikely(!frame_take_number(body, &count) || count > body->size / unit))
        return false;
    *part = (struct span){body->bytes, count * unit};
    *body = (struct span){(const uint8_t *)body->bytes + part->size, body->size - part->size};
    return true;
}

/*
 * Returns the frame's flags. JSON has no marks, whatever a frame says. The flags for metadata and
 * relaying count as unknown, except on a call from a peer whose handshake accepted metadata.
 */
static ALWAYS_INLINE unsigned frame_flags(const struct endpoint *endpoint, const uint8_t *in)
{
    unsigned flags = in[5] & (~(unsigned)FRAME_HAS_MARKS | native_of(endpoint)->marks);
    bool is_unknown = unlikely(flags & (FRAME_HAS_METADATA | FRAME_IS_RELAYED)) &&
                      (in[4] != FRAME_CALL || endpoint->out.max_metadata_bytes == 0);
    return is_unknown ? flags | ~(unsigned)FRAME_KNOWN_FLAGS : flags;
}

/*
 * Parses the header. Returns false if it has an unknown flag, or the frame is too short. Where
 * `flags` is a constant, the compiler drops the code for the other flags.
 */
static ALWAYS_INLINE bool frame_parse(const uint8_t *in, size_t size, unsigned flags,
                                      struct frame *frame)
{
    struct span *body = &frame->body;

    /* gcc would clear a whole struct with `rep stos`, which is slow to start. */
    frame->size = size;
    frame->kind = in[4];
    frame->flags = flags;
    frame->number = load_le16(in + 6);
    frame->subject = load_le32(in + 8);
    frame->id = frame->timeout_ms = 0;
    frame->metadata = frame->handles = (struct span){0};
    *body = (struct span){in + FRAME_HEADER_BYTES, size - FRAME_HEADER_BYTES};
    if ((flags & FRAME_HAS_ID) && !frame_take_number(body, &frame->id))
        return false;
    if (likely(!(flags & ~(unsigned)(FRAME_HAS_ID | FRAME_HAS_MARKS))))
        return true;
    return !(flags & ~(unsigned)FRAME_KNOWN_FLAGS) &&
           (!(flags & FRAME_HAS_DEADLINE) || frame_take_number(body, &frame->timeout_ms)) &&
           (!(flags & FRAME_HAS_METADATA) || frame_take_counted(body, 1, &frame->metadata)) &&
           (!(flags & FRAME_HAS_HANDLES) || frame_take_counted(body, 4, &frame->handles));
}

/*
 * Returns where a batch must end. It spans no more than a small frame may, so only its first frame
 * can be large.
 */
static ALWAYS_INLINE const uint8_t *frame_batch_end(const struct endpoint *endpoint,
                                                    const uint8_t *in, const uint8_t *end)
{
    return in +
           size_min(size_min((size_t)(end - in), LARGE_BODY), endpoint->limits->max_message_bytes);
}

/*
 * Returns the size of the next frame, if it is complete and its header matches under the mask;
 * otherwise 0. It may load past `end`, which a block allows.
 */
static ALWAYS_INLINE size_t frame_next_in_batch(const struct endpoint *endpoint, const uint8_t *in,
                                                const uint8_t *end, uint64_t header, uint64_t mask)
{
    size_t size = load_le32(in);
    bool is_same = ((load_le64(in + 4) ^ header) & mask) == 0 && (ptrdiff_t)size <= end - in &&
                   size >= FRAME_HEADER_BYTES;
    return likely(is_same) && endpoint_is_open(endpoint) ? size : 0;
}

static ALWAYS_INLINE struct body frame_body(const struct frame *frame, bool is_call)
{
    return (struct body){frame->body, NULL, frame->flags & FRAME_HAS_MARKS, is_call};
}

#endif
