#include "client/failover.h"

#include "client/saved_calls.h"
#include "rpc/imports.h"
#include "rpc/retries.h"

/* The calls are forced, so the target's limit does not refuse them. Another store refuses a retry.
 */
static void pass_calls(ta_ctx *cx, struct record_queue *calls, ta_handle target)
{
    for (tai_saved_calls_skip_ended(cx, calls); calls->first;
         tai_saved_calls_skip_ended(cx, calls)) {
        struct outgoing_call outgoing = tai_saved_calls_begin_sending(cx, records_first(calls));
        outgoing.is_forced = true;
        bool is_tagged = outgoing.future && (outgoing.future->proxy_bits & PROXY_IS_TAGGED);
        int status = turn_end_sending(cx, tai_send(cx, target, &outgoing));
        if (status != TA_OK && !is_tagged)
            break;
        tai_saved_calls_remove(cx, calls, status == TA_OK ? NULL : &cx->error.view);
    }
}

void tai_failover_hand_over(const struct failover *failover, struct remote *remote)
{
    if (failover->target)
        pass_calls(remote->cx, &remote->queue.calls, failover->target);
    tai_remote_give_up(remote);
}

void tai_failover_retry_asks(struct failover *failover, struct remote *remote,
                             struct connection *connection)
{
    ta_ctx *cx = remote->cx;
    if (failover->is_pinned ? !proxy_find(cx, failover->target) : !remote->handle)
        return;
    struct record_queue asks = tai_retry_log_take(&failover->retry_log, &connection->endpoint);
    if (failover->is_pinned)
        pass_calls(cx, &asks, failover->target);
    tai_call_queue_prepend(&remote->queue, &asks);
}

/* Draining connections. */

bool tai_failover_drain_connection(struct remote *remote)
{
    struct connection *connection = remote->connection;
    if (!tai_imports_adopt_asks(&connection->endpoint) ||
        !tai_buffer_append(&remote->draining, (const void *)&connection, sizeof(void *)))
        return false;
    connection->is_resumable = false;
    tai_connection_drain(connection, true);
    tai_remote_attach(remote, NULL);
    return true;
}

struct connection *tai_failover_draining(const struct remote *remote, size_t index)
{
    const struct buffer *draining = &remote->draining;
    return index < buffer_count(draining, void *) ? buffer_items(draining, void *)[index] : NULL;
}

bool tai_failover_forget(struct remote *remote, const struct connection *connection)
{
    for (size_t i = 0; tai_failover_draining(remote, i); i++) {
        struct buffer *draining = &remote->draining;
        void **all = buffer_items(draining, void *);
        if (all[i] != connection)
            continue;
        all[i] = all[buffer_count(draining, void *) - 1];
        draining->size -= sizeof(void *);
        return true;
    }
    return false;
}
