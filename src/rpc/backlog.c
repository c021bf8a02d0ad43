/*
 * The backlog of a lane: native calls that wait, encoded. Each is its struct, and then its name,
 * its metadata, its numbers and its body. It holds its context, and so runs as whoever sent it.
 */
#include "rpc/dispatch.h"
#include "rpc/owed.h"

enum { CALL_PARTS = 4 };

static struct span *part_of(struct call *call, size_t index)
{
    struct span *parts[CALL_PARTS] = {&call->name, &call->metadata, &call->handles,
                                      &call->body.bytes};
    return parts[index];
}

void tai_dispatch_postpone(struct channel *channel, struct export *lane, const struct call *call)
{
    struct call kept = *call;
    size_t size = sizeof kept;
    for (size_t i = 0; i < CALL_PARTS; i++)
        size += part_of(&kept, i)->size;
    uint8_t *out = queue_begin(&lane->backlog, size);
    if (!out || !tai_owed_begin_waiting(channel, call->token)) {
        tai_channel_doom(channel, &tai_out_of_memory);
        return;
    }
    context_retain(kept.context.shared);
    memcpy(out, &kept, sizeof kept);
    out += sizeof kept;
    for (size_t i = 0; i < CALL_PARTS; i++) {
        struct span part = *part_of(&kept, i);
        if (part.size > 0)
            memcpy(out, part.bytes, part.size);
        out += part.size;
    }
    queue_commit(&lane->backlog, out);
}

/* Gives the size of its record. */
static size_t read_first(const struct queue *backlog, struct call *call)
{
    const uint8_t *record = queue_front(backlog);
    size_t size = sizeof *call;
    memcpy(call, record, size);
    for (size_t i = 0; i < CALL_PARTS; i++) {
        part_of(call, i)->bytes = record + size;
        size += part_of(call, i)->size;
    }
    return size;
}

static void remove_first(struct queue *backlog, const struct call *call, size_t size)
{
    context_release(call->context.shared);
    tai_queue_release(backlog, backlog->released + size);
}

static bool dispatch_unless_given_up(struct channel *channel, struct export *lane,
                                     struct call *call)
{
    if (!dispatch_has_room(channel))
        return tai_dispatch_stall(channel, lane);
    bool is_canceled = tai_owed_end_waiting(channel, call->token);
    bool is_late = call->deadline && call->token && loop_now(channel->cx) >= call->deadline;
    bool is_forfeited = call->token && call->context.serial <= channel->references.renamed_at;
    if (!is_canceled && !is_late && !is_forfeited) {
        bool has_run = tai_dispatch_call(channel, lane, call);
        if (!has_run && !tai_owed_begin_waiting(channel, call->token))
            tai_channel_doom(channel, &tai_out_of_memory);
        return has_run;
    }
    ta_error canceled = error_of(TA_ECANCELED, "the call was canceled");
    ta_error forfeited = error_of(TA_ENOTSENT, "the caller has logged in as another user since");
    const ta_error *why = is_late       ? &tai_call_waited_too_long
                          : is_canceled ? &canceled
                                        : &forfeited;
    tai_owed_send_error(channel, call->token, why, true);
    return true;
}

void tai_dispatch_backlog(struct channel *channel, struct export *lane)
{
    while (queue_size(&lane->backlog) > 0 && !channel->doomed) {
        struct call call;
        size_t size = read_first(&lane->backlog, &call);
        if (!dispatch_unless_given_up(channel, lane, &call))
            return;
        tai_handles_unpin(channel, call.handles);
        native_spend(channel, call.target == NO_TARGET ? NULL : lane, call.cost);
        remove_first(&lane->backlog, &call, size);
    }
}

void tai_dispatch_drop_backlog(struct export *lane)
{
    while (queue_size(&lane->backlog) > 0) {
        struct call call;
        size_t size = read_first(&lane->backlog, &call);
        remove_first(&lane->backlog, &call, size);
    }
    queue_clear(&lane->backlog);
}
