#include "rpc/native/lost_tells.h"

#include "actor/undelivered.h"
#include "rpc/native/state.h"

void tai_native_report_lost_tells(struct endpoint *endpoint, size_t count, const ta_error *why)
{
    /* No more can be lost than were sent, so a peer cannot make the loop below long. */
    uint64_t most = endpoint->out.last_tell_end / FRAME_HEADER_BYTES;
    count = size_up_to(most - u64_min(most, native_of(endpoint)->lost_tells), count);
    if (count == 0)
        return;
    native_of(endpoint)->lost_tells += count;
    for (size_t i = 0; i < count; i++)
        tai_undelivered_count(endpoint->cx, "", why);
    const struct caller *sender = caller_find(endpoint->cx, endpoint->out.downstream);
    if (sender)
        sender->ops->lose_tells(sender->owner, (uint32_t)count, why);
    const char *address = endpoint->peer.address;
    if (count == 1)
        tai_endpoint_report_loss(endpoint, why->code, "%s refused a tell: %s", address,
                                 why->message);
    else
        tai_endpoint_report_loss(endpoint, why->code, "%s did not run %zu tells: %s", address,
                                 count, why->message);
}

/*
 * Counts the tells in a span of output. `*rest` is what remains of a frame that began in an earlier
 * span. Returns false if the bytes are not frames, since a peer can acknowledge any offset.
 */
static bool count_tells(struct span frames, size_t *rest, size_t *count)
{
    while (*rest < frames.size) {
        const uint8_t *in = (const uint8_t *)frames.bytes + *rest;
        frames = (struct span){in, frames.size - *rest};
        *rest = frames.size >= FRAME_HEADER_BYTES ? load_le32(in) : 0;
        if (*rest < FRAME_HEADER_BYTES)
            return false;
        *count += in[4] == FRAME_CALL && !(in[5] & FRAME_HAS_ID);
    }
    *rest -= frames.size;
    return true;
}

void tai_native_report_unconfirmed_tells(struct endpoint *endpoint)
{
    const struct queue *queue = &endpoint->out.queue;
    uint64_t confirmed = endpoint->out.confirmed;
    if (confirmed >= endpoint->out.last_tell_end || confirmed < queue->released)
        return;
    size_t count = 0;
    size_t rest = 0;
    for (uint64_t offset = confirmed; offset < queue->committed;) {
        struct span spans[64];
        size_t found = tai_queue_read(queue, offset, spans, count_of(spans));
        for (size_t i = 0; i < found; offset += spans[i++].size)
            if (!count_tells(spans[i], &rest, &count))
                return;
    }
    if (rest > 0)
        return;
    ta_error closed = error_of(TA_ENOTSENT, "it had closed the channel");
    tai_native_report_lost_tells(endpoint, count, &closed);
    endpoint->out.last_tell_end = confirmed;
}
