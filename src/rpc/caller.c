#include "rpc/caller.h"

#include "actor/stream/topic.h"
#include "rpc/broadcast.h"
#include "rpc/login.h"
#include "rpc/replies.h"
#include "rpc/ties.h"

/*
 * The memory that is charged for an ask that is not answered at once. Its promise and whatever
 * waits for that take about half as much, but their slots are never returned for other uses.
 */
enum { TRACKED_BYTES = 1024 };

/* Failures. */

/*
 * A peer derives an error's code from its name. A handler that has run may pass on the name of
 * TA_ENOTSENT or TA_EFULL with ta_fail, which would invite the peer to send the call again.
 */
static ta_error with_true_name(const ta_error *error)
{
    bool misleads = !code_means_not_run(error->code) &&
                    code_means_not_run(tai_error_code(error->name, strlen(error->name)));
    return misleads ? error_of(TA_EFAILED, error->message) : *error;
}

static void fail(void *owner, uint64_t token, const ta_error *error)
{
    struct endpoint *endpoint = owner;
    ta_error sent = with_true_name(error);
    replies_count_answer(endpoint);
    if (token == SILENT_TOKEN)
        ta_log(endpoint->cx, "a tell failed: %s: %s", error->name, error->message);
    else
        tai_replies_send_error(endpoint, token, &sent, false);
}

static void lose_tells(void *owner, uint32_t count, const ta_error *why)
{
    struct endpoint *endpoint = owner;
    if (endpoint->dialect->refuse_tells)
        endpoint->dialect->refuse_tells(endpoint, count, why);
}

/* Stream items. */

static bool has_room(void *owner, struct task *task)
{
    struct endpoint *endpoint = owner;
    return endpoint_takes_items(endpoint) || endpoint->output_lost ||
           !wait_in(&endpoint->out.streaming, task);
}

static COLD ptrdiff_t refuse_item(struct endpoint *endpoint)
{
    if (endpoint->output_lost)
        return TA_ECANCELED;
    return loop_full(endpoint->cx,
                     "the peer is behind (limit max_unacked_bytes); wait for ta_ready");
}

static ALWAYS_INLINE ptrdiff_t after_item(struct endpoint *endpoint, ptrdiff_t cost)
{
    if (likely(cost > 0))
        endpoint_committed(endpoint);
    return cost;
}

static ptrdiff_t item(void *owner, uint64_t token, const ta_type *type, const void *value)
{
    struct endpoint *endpoint = owner;
    if (endpoint->output_lost || !endpoint_takes_items(endpoint))
        return refuse_item(endpoint);
    return after_item(endpoint, endpoint->dialect->write_item(endpoint, token, type, value));
}

static ptrdiff_t published_item(void *owner, uint64_t token, struct publication *publication)
{
    struct endpoint *endpoint = owner;
    if (endpoint->output_lost || !endpoint_takes_items(endpoint))
        return refuse_item(endpoint);
    return after_item(endpoint, tai_broadcast_put(endpoint, token, publication));
}

static ptrdiff_t published_batch(void *owner, uint64_t token, struct topic_batch *batch,
                                 size_t credit)
{
    struct endpoint *endpoint = owner;
    if (endpoint->output_lost || !endpoint_takes_items(endpoint))
        return 0;
    size_t room =
        size_min(credit, endpoint_item_limit(endpoint) - queue_size(&endpoint->out.queue));
    return after_item(endpoint, tai_broadcast_put_batch(endpoint, token, batch, room));
}

/* Pending replies. */

static void track(void *owner, struct promise *promise)
{
    struct endpoint *endpoint = owner;
    list_append(&endpoint->calls.pending.promises, &promise->pending);
    account_charge(&endpoint->account, TRACKED_BYTES);
}

static void untrack(void *owner, struct promise *promise)
{
    struct endpoint *endpoint = owner;
    account_refund(&endpoint->account, TRACKED_BYTES);
    if (unlikely(promise->flags & PROMISE_INDEXED))
        tai_pending_unindex(&endpoint->calls.pending, promise, rpc_loop(endpoint->cx)->secret);
}

static void charge(void *owner, size_t before, size_t now)
{
    struct endpoint *endpoint = owner;
    account_refund(&endpoint->account, before);
    account_charge(&endpoint->account, now);
}

const struct caller_ops tai_endpoint_caller_ops = {.fail = fail,
                                                   .lose_tells = lose_tells,
                                                   .item = item,
                                                   .publication = published_item,
                                                   .batch = published_batch,
                                                   .can_take = tai_broadcast_can_take,
                                                   .track = track,
                                                   .untrack = untrack,
                                                   .has_room = has_room,
                                                   .charge = charge,
                                                   .tie = tai_ties_add,
                                                   .login = tai_login,
                                                   .refuse_login = tai_login_refuse};
