#include "rpc/replies.h"

/* The state of a call that waits in a backlog. */
enum { WAITING = 1, CANCELED };

/* Answers. */

void tai_replies_send_error(struct endpoint *endpoint, uint64_t token, const ta_error *error,
                            bool is_refusal)
{
    if (!endpoint_can_write(endpoint))
        return;
    /* Every ask must end. If even the error cannot be sent, closing the endpoint ends it. */
    if (endpoint->dialect->write_error(endpoint, token, error, is_refusal) != TA_OK)
        tai_endpoint_fail(endpoint, &tai_out_of_memory);
    endpoint_committed(endpoint);
}

void tai_replies_wake(struct endpoint *endpoint)
{
    if (unlikely(endpoint->state >= ENDPOINT_DRAINING || endpoint->output_lost ||
                 endpoint->input_ended))
        endpoint_review(endpoint);
    if (unlikely(endpoint_has_waiting_calls(endpoint)))
        tai_endpoint_wake_waiters(endpoint);
}

int tai_replies_send_failed(struct endpoint *endpoint, uint64_t token, const ta_method *method)
{
    struct error *error = &endpoint->cx->error;
    tai_counters_add_outcome(endpoint->cx, method,
                             endpoint->output_lost ? OUTCOME_CANCEL : OUTCOME_ERROR);
    if (endpoint->output_lost)
        tai_error_set(error, TA_ECANCELED, "the caller has gone");
    int status = tai_error_prefix(error, "%s.%s: result", method->interface->name, method->name);
    tai_replies_send_error(endpoint, token, &error->view, false);
    return status;
}

int tai_replies_send(void *owner, uint64_t token, const ta_method *method, const void *value)
{
    struct endpoint *endpoint = owner;
    if (likely(token != SILENT_TOKEN))
        return replies_send(endpoint, token, method, value, endpoint->dialect->write_reply);
    replies_count_answer(endpoint);
    return TA_OK;
}

/* Finding a call by its token. */

/* The index never shrinks, so its growth is never refunded. `mask` is its mask before. */
static void charge_index_growth(struct endpoint *endpoint, size_t mask)
{
    const struct table *index = &endpoint->calls.pending.index;
    if (index->mask > mask)
        account_charge(&endpoint->account, (index->mask - mask) * sizeof *index->entries);
}

/* A call in a backlog has no promise yet. The index marks it under a key that no token has. */
static uint64_t waiting_key(const struct endpoint *endpoint, uint64_t token)
{
    return endpoint_key(endpoint, ~token);
}

bool tai_replies_begin_waiting(struct endpoint *endpoint, uint64_t token)
{
    struct table *index = &endpoint->calls.pending.index;
    uint64_t key = waiting_key(endpoint, token);
    size_t mask = index->mask;
    bool is_marked = !token || table_find(index, key) || tai_table_set(index, key, WAITING);
    charge_index_growth(endpoint, mask);
    return is_marked;
}

bool tai_replies_end_waiting(struct endpoint *endpoint, uint64_t token)
{
    struct table *index = &endpoint->calls.pending.index;
    uint64_t key = waiting_key(endpoint, token);
    const size_t *mark = token ? table_find(index, key) : NULL;
    bool is_canceled = mark && *mark == CANCELED;
    if (mark)
        tai_table_remove(index, key);
    return is_canceled;
}

void tai_replies_signal(struct endpoint *endpoint, uint64_t token, size_t credit)
{
    struct pending_replies *pending = &endpoint->calls.pending;
    size_t *mark = table_find(&pending->index, waiting_key(endpoint, token));
    if (mark) {
        *mark = credit == 0 ? CANCELED : *mark;
        return;
    }
    size_t mask = pending->index.mask;
    const struct promise *promise =
        tai_pending_find(pending, token, rpc_loop(endpoint->cx)->secret);
    charge_index_growth(endpoint, mask);
    if (promise)
        tai_promise_signal(endpoint->cx, promise->slot.handle, credit);
}

/* Ending one reply may end others, so each goes back into the list before it is visited. */
void tai_replies_each(struct endpoint *endpoint,
                      void (*visit)(ta_ctx *cx, struct promise *promise, uint64_t argument),
                      uint64_t argument)
{
    struct list unvisited;
    list_move(&unvisited, &endpoint->calls.pending.promises);
    for (struct list *link; (link = list_take(&unvisited));) {
        list_append(&endpoint->calls.pending.promises, link);
        visit(endpoint->cx, container_of(link, struct promise, pending), argument);
    }
}

static void end_if_endless(ta_ctx *cx, struct promise *promise, uint64_t streams_too)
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

/* The pending replies are searched only when there may be something new to end. */
void tai_replies_end_watches_and_streams(struct endpoint *endpoint)
{
    struct peer_calls *calls = &endpoint->calls;
    bool streams_too =
        (endpoint->dialect->has_credit && endpoint->input_ended) || endpoint->login.is_evicted;
    if (calls->may_be_endless || (streams_too && !calls->has_canceled_streams))
        tai_replies_each(endpoint, end_if_endless, streams_too);
    calls->may_be_endless = false;
    calls->has_canceled_streams = streams_too;
}

/* A tell from an HTTP request has a promise too. It is not canceled. */
void tai_replies_cancel_all(struct endpoint *endpoint)
{
    for (struct list *link; (link = list_take(&endpoint->calls.pending.promises));) {
        const struct promise *promise = container_of(link, struct promise, pending);
        if (promise->origin.token != SILENT_TOKEN)
            tai_promise_signal(endpoint->cx, promise->slot.handle, 0);
    }
    tai_table_free(&endpoint->calls.pending.index);
}
