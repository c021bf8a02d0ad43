#include "rpc/owed.h"

#include "actor/send.h"
#include "actor/stream/topic.h"
#include "rpc/broadcast.h"
#include "rpc/login.h"
#include "rpc/ties.h"

/* What has become of a call that waits encoded. */
enum { WAITING = 1, CANCELED };

/*
 * What is counted for an ask that has outlasted its arrival. Its promise and what waits on that
 * take about half as much, but their slots are never given back for other use.
 */
enum { TRACKED_BYTES = 1024 };

/* Answers. */

void tai_owed_send_error(struct channel *channel, uint64_t token, const ta_error *error,
                         bool is_refusal)
{
    if (channel->output_lost || channel->phase == PHASE_PARTING)
        return;
    /* Every ask must end. If even the error cannot be sent, the end of the channel says it. */
    if (channel->dialect->write_error(channel, token, error, is_refusal) != TA_OK)
        tai_channel_doom(channel, &tai_out_of_memory);
    channel_queued(channel);
}

void tai_owed_wake(struct channel *channel)
{
    if (unlikely(channel->phase >= PHASE_DRAINING || channel->output_lost || channel->input_ended))
        channel_review(channel);
    if (unlikely(channel_has_waiting_calls(channel)))
        tai_channel_relieved(channel);
}

static void fail(void *owner, uint64_t token, const ta_error *error)
{
    struct channel *channel = owner;
    owed_answered(channel);
    if (token == UNSPOKEN_TOKEN)
        ta_log(channel->cx, "a tell failed: %s: %s", error->name, error->message);
    else
        tai_owed_send_error(channel, token, error, false);
}

static void lose_tells(void *owner, uint32_t count, const ta_error *why)
{
    struct channel *channel = owner;
    if (channel_is_native(channel))
        tai_native_refuse_tells(channel, count, why);
}

int tai_owed_reply_failed(struct channel *channel, uint64_t token, const ta_method *method)
{
    struct error *error = &channel->cx->error;
    tai_counters_add_outcome(channel->cx, method,
                             channel->output_lost ? OUTCOME_CANCEL : OUTCOME_ERROR);
    if (channel->output_lost)
        tai_error_set(error, TA_ECANCELED, "the caller has gone");
    int status = tai_error_prefix(error, "%s.%s: result", method->interface->name, method->name);
    tai_owed_send_error(channel, token, &error->view, false);
    return status;
}

int tai_owed_reply(void *owner, uint64_t token, const ta_method *method, const void *value)
{
    struct channel *channel = owner;
    if (likely(token != UNSPOKEN_TOKEN))
        return owed_reply(channel, token, method, value, channel->dialect->write_reply);
    owed_answered(channel);
    return TA_OK;
}

static bool has_room(void *owner, struct task *task)
{
    struct channel *channel = owner;
    return owed_takes_items(channel) || channel->output_lost ||
           !wait_in(&channel->out.streaming, task);
}

static COLD ptrdiff_t refuse_item(struct channel *channel)
{
    if (channel->output_lost)
        return TA_ECANCELED;
    return loop_full(channel->cx,
                     "the peer is behind (limit max_unacked_bytes); wait for ta_ready");
}

static ALWAYS_INLINE ptrdiff_t have_put_item(struct channel *channel, ptrdiff_t cost)
{
    if (likely(cost > 0))
        channel_queued(channel);
    return cost;
}

static ptrdiff_t item(void *owner, uint64_t token, const ta_type *type, const void *value)
{
    struct channel *channel = owner;
    if (channel->output_lost || !owed_takes_items(channel))
        return refuse_item(channel);
    return have_put_item(channel, channel_put_item(channel, token, type, value));
}

static ptrdiff_t published_item(void *owner, uint64_t token, struct publication *publication)
{
    struct channel *channel = owner;
    if (channel->output_lost || !owed_takes_items(channel))
        return refuse_item(channel);
    return have_put_item(channel, tai_broadcast_put(channel, token, publication));
}

static ptrdiff_t published_run(void *owner, uint64_t token, struct topic_batch *run, size_t credit)
{
    struct channel *channel = owner;
    if (channel->output_lost || !owed_takes_items(channel))
        return 0;
    size_t room = size_min(credit, owed_most_queued(channel) - queue_size(&channel->out.queue));
    return have_put_item(channel, tai_broadcast_put_run(channel, token, run, room));
}

/* Tracking. */

static void track(void *owner, struct promise *promise)
{
    struct channel *channel = owner;
    list_append(&channel->in.pending.promises, &promise->pending);
    account_charge(&channel->account, TRACKED_BYTES);
}

static void untrack(void *owner, struct promise *promise)
{
    struct channel *channel = owner;
    account_refund(&channel->account, TRACKED_BYTES);
    if (unlikely(promise->flags & PROMISE_INDEXED))
        tai_pending_unindex(&channel->in.pending, promise, hub_of(channel->cx)->secret);
}

static void bear(void *owner, size_t before, size_t now)
{
    struct channel *channel = owner;
    account_refund(&channel->account, before);
    account_charge(&channel->account, now);
}

const struct caller_ops tai_owed_ops = {.fail = fail,
                                        .lose_tells = lose_tells,
                                        .item = item,
                                        .publication = published_item,
                                        .batch = published_run,
                                        .can_take = tai_broadcast_can_take,
                                        .track = track,
                                        .untrack = untrack,
                                        .has_room = has_room,
                                        .charge = bear,
                                        .tie = tai_ties_add,
                                        .login = tai_login,
                                        .refuse_login = tai_login_refuse};

/* The index never shrinks, so its room is counted for good. `mask` is what it had before. */
static void count_index(struct channel *channel, size_t mask)
{
    const struct table *index = &channel->in.pending.index;
    if (index->mask > mask)
        account_charge(&channel->account, (index->mask - mask) * sizeof *index->entries);
}

/* A call that waits encoded has no promise yet. The index marks it under a key that no token has.
 */
static const void *waiting_key(const struct channel *channel, uint64_t token)
{
    return channel_key(channel, ~token);
}

bool tai_owed_begin_waiting(struct channel *channel, uint64_t token)
{
    struct table *index = &channel->in.pending.index;
    const void *key = waiting_key(channel, token);
    size_t mask = index->mask;
    bool is_marked = !token || table_find(index, key) || tai_table_set(index, key, WAITING);
    count_index(channel, mask);
    return is_marked;
}

bool tai_owed_end_waiting(struct channel *channel, uint64_t token)
{
    struct table *index = &channel->in.pending.index;
    const void *key = waiting_key(channel, token);
    const size_t *mark = token ? table_find(index, key) : NULL;
    bool is_canceled = mark && *mark == CANCELED;
    if (mark)
        tai_table_remove(index, key);
    return is_canceled;
}

void tai_owed_signal(struct channel *channel, uint64_t token, size_t credit)
{
    struct pending_replies *pending = &channel->in.pending;
    size_t *mark = table_find(&pending->index, waiting_key(channel, token));
    if (mark) {
        *mark = credit == 0 ? CANCELED : *mark;
        return;
    }
    size_t mask = pending->index.mask;
    const struct promise *promise = tai_pending_find(pending, token, hub_of(channel->cx)->secret);
    count_index(channel, mask);
    if (promise)
        tai_promise_signal(channel->cx, promise->slot.handle, credit);
}

/* Ending one may end others, so each goes back into the list before it is looked at. */
void tai_owed_each(struct channel *channel,
                   void (*visit)(ta_ctx *cx, struct promise *promise, uint64_t word), uint64_t word)
{
    struct list unseen;
    list_move(&unseen, &channel->in.pending.promises);
    for (struct list *link; (link = list_take(&unseen));) {
        list_append(&channel->in.pending.promises, link);
        visit(channel->cx, container_of(link, struct promise, pending), word);
    }
}

static void dismiss(ta_ctx *cx, struct promise *promise, uint64_t streams_too)
{
    ta_error closing = error_of(TA_ELOST, "the channel is closing");
    if (promise->method == &tai_builtin_watch) {
        if (promise->flags & PROMISE_CHILDREN)
            tai_future_cancel_children(cx, promise);
        tai_promise_fail(cx, promise, &closing);
    } else if (streams_too && (promise->flags & PROMISE_SINK)) {
        tai_promise_signal(cx, promise->slot.handle, 0);
    }
}

void tai_owed_dismiss(struct channel *channel, bool streams_too)
{
    tai_owed_each(channel, dismiss, streams_too);
}

/* A tell of a POST has a promise too, and is run all the same. */
void tai_owed_cancel_all(struct channel *channel)
{
    for (struct list *link; (link = list_take(&channel->in.pending.promises));) {
        const struct promise *promise = container_of(link, struct promise, pending);
        if (promise->origin.token != UNSPOKEN_TOKEN)
            tai_promise_signal(channel->cx, promise->slot.handle, 0);
    }
    tai_table_free(&channel->in.pending.index);
}
