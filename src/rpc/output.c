#include "rpc/output.h"

void tai_endpoint_plan_flush(struct endpoint *endpoint)
{
    struct endpoint_output *out = &endpoint->out;
    endpoint_flush_soon(endpoint);
    if (endpoint_unwritten(endpoint) >= FLUSH_BYTES)
        endpoint->driver->flush(endpoint);
    out->flush_at = out->queue.committed + FLUSH_BYTES - endpoint_unwritten(endpoint) % FLUSH_BYTES;
}

void tai_endpoint_wake_waiters(struct endpoint *endpoint)
{
    if (unlikely(endpoint->published.stall.is_active) &&
        !list_is_linked(&endpoint->published.stall.resume.link) && endpoint_takes_calls(endpoint))
        task_queue(&endpoint->cx->tasks, &endpoint->published.stall.resume);
    if (unlikely(!list_is_empty(&endpoint->calls.waiting)) && endpoint_takes_calls(endpoint))
        tai_loop_wake_all(endpoint->cx, &endpoint->calls.waiting);
    if (unlikely(!list_is_empty(&endpoint->out.streaming)) && endpoint_takes_items(endpoint))
        tai_loop_wake_all(endpoint->cx, &endpoint->out.streaming);
    if (unlikely(!list_is_empty(&endpoint->out.waiting)) &&
        endpoint->dialect->has_room(endpoint, &(struct target){.credit = credit_of(1)}) &&
        tai_loop_wake_some(endpoint->cx, &endpoint->out.waiting))
        endpoint_review(endpoint);
    if (unlikely(endpoint->out.blocked) &&
        endpoint->dialect->has_room(endpoint, &endpoint->out.peer_actor)) {
        endpoint->out.blocked = false;
        endpoint->owner->has_room(endpoint->owner);
    }
}

void tai_endpoint_wrote(struct endpoint *endpoint, size_t size)
{
    struct endpoint_output *out = &endpoint->out;
    out->written += size;
    if (endpoint->output_lost)
        queue_clear(&out->queue);
    else if (!endpoint->dialect->has_acks || endpoint->input_ended)
        tai_queue_release(&out->queue, out->written);
    else if (out->queue.released < endpoint->out.dialect_start)
        tai_queue_release(&out->queue, u64_min(out->written, endpoint->out.dialect_start));

    if (endpoint->state >= ENDPOINT_DRAINING || endpoint->input_ended || endpoint->is_suspended)
        endpoint_review(endpoint);
    if (endpoint_has_waiters(endpoint))
        tai_endpoint_wake_waiters(endpoint);
}

void tai_endpoint_output_lost(struct endpoint *endpoint, const ta_error *error)
{
    if (endpoint->output_lost)
        return;
    if (endpoint->calls.unanswered > 0 ||
        (endpoint_unwritten(endpoint) > 0 && !endpoint->peer_has_closed))
        tai_endpoint_set_cause(endpoint, error);
    endpoint->output_lost = true;
    endpoint_caller(endpoint)->listening = false;
    endpoint_flush_soon(endpoint);
    endpoint_review(endpoint);
}
