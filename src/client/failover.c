#include "client/failover.h"

#include "client/call_queue.h"
#include "client/remote.h"

#define LEAST_SIFTED (256 * KIB)

/* Copies of asks. */

/* A stream may have given items already, and a reference means nothing to another instance. */
static bool may_repeat(const ta_method *method, const struct future *future)
{
    return future && method && (method->flags & TA_FLAG_IDEMPOTENT) &&
           method->kind == TA_METHOD_ASK &&
           !(method->arguments->flags & (TA_FLAG_HANDLES | TA_FLAG_STREAMS)) &&
           (future->proxy_bits & PROXY_RETRIES) != PROXY_RETRIES;
}

/* Takes the first copy out of `from`. If its ask is still in flight, it goes to the back of `to`.
 */
static void move_first(ta_ctx *cx, struct record_queue *from, struct record_queue *to)
{
    struct outgoing_call request = tai_waiting_begin_sending(cx, records_first(from));
    if (request.future)
        tai_waiting_put(cx, to, &request);
    turn_end_sending(cx, TA_OK);
    tai_waiting_remove(cx, from, NULL);
}

/* One slow ask at the front would hold on to all those behind it. */
static NOINLINE void sift(ta_ctx *cx, struct failover *failover)
{
    struct record_queue all = failover->sent;
    failover->sent = (struct record_queue){0};
    while (all.first)
        move_first(cx, &all, &failover->sent);
    failover->sift_at = 2 * failover->sent.bytes + LEAST_SIFTED;
}

void tai_failover_note(struct remote *remote, const struct outgoing_call *request)
{
    ta_ctx *cx = remote->cx;
    struct failover *failover = remote->failover;
    if (!may_repeat(request->method, request->future) || (failover->is_pinned && !failover->heir) ||
        failover->last == request->future->slot.handle)
        return;
    failover->last = request->future->slot.handle;
    for (const struct queued_call *call;
         (call = records_first(&failover->sent)) && !future_pending(cx, call->future);)
        tai_waiting_remove(cx, &failover->sent, NULL);
    if (failover->sent.bytes < cx->options.limits.channel_credit_bytes)
        tai_waiting_put(cx, &failover->sent, request);
    else
        failover->sift_at -= size_min(failover->sift_at, KIB);
    if (unlikely(failover->sent.bytes > size_max(failover->sift_at, LEAST_SIFTED)))
        sift(cx, failover);
}

static void bequeath(struct remote *remote, struct record_queue *calls)
{
    ta_ctx *cx = remote->cx;
    for (tai_waiting_skip_ended(cx, calls); calls->first; tai_waiting_skip_ended(cx, calls)) {
        struct outgoing_call request = tai_waiting_begin_sending(cx, records_first(calls));
        request.is_forced = true;
        if (turn_end_sending(cx, tai_send(cx, remote->failover->heir, &request)) != TA_OK)
            break;
        tai_waiting_remove(cx, calls, NULL);
    }
}

void tai_failover_hand_over(struct remote *remote)
{
    if (remote->failover->heir)
        bequeath(remote, &remote->waiting);
    tai_remote_give_up(remote);
}

void tai_failover_rescue(struct remote *remote, struct connection *connection)
{
    ta_ctx *cx = remote->cx;
    struct failover *failover = remote->failover;
    if (failover->is_pinned ? !proxy_find(cx, failover->heir) : !remote->handle)
        return;
    struct record_queue all = failover->sent;
    struct record_queue orphans = {0};
    failover->sent = (struct record_queue){0};
    failover->last = 0;
    for (const struct queued_call *call; (call = records_first(&all));) {
        struct future *future = future_pending(cx, call->future);
        struct ask *ask =
            future ? asks_find(&connection->endpoint.asks, future->callee.ask_id) : NULL;
        bool is_orphan = ask && ask->future == call->future && may_repeat(call->method, future);
        size_t before = orphans.bytes;
        move_first(cx, &all, is_orphan ? &orphans : &failover->sent);
        if (is_orphan && orphans.bytes > before) {
            future->proxy_bits++;
            asks_remove(&connection->endpoint.asks, ask);
        }
    }
    if (failover->is_pinned)
        bequeath(remote, &orphans);
    tai_records_append(&orphans, &remote->waiting);
    remote->waiting = orphans;
    tai_remote_resume(remote);
}

/* Leavers. */

bool tai_failover_leave(struct remote *remote)
{
    struct connection *connection = remote->connection;
    if (!tai_imports_take_signals(&connection->endpoint) ||
        !tai_buffer_append(&remote->leavers, (const void *)&connection, sizeof(void *)))
        return false;
    connection->is_resumable = false;
    tai_connection_drain(connection, true);
    tai_remote_attach(remote, NULL);
    return true;
}

struct connection *tai_failover_leaver(const struct remote *remote, size_t index)
{
    const struct buffer *leavers = &remote->leavers;
    return index < buffer_count(leavers, void *) ? buffer_items(leavers, void *)[index] : NULL;
}

bool tai_failover_forget(struct remote *remote, const struct connection *connection)
{
    for (size_t i = 0; tai_failover_leaver(remote, i); i++) {
        struct buffer *leavers = &remote->leavers;
        void **all = buffer_items(leavers, void *);
        if (all[i] != connection)
            continue;
        all[i] = all[buffer_count(leavers, void *) - 1];
        leavers->size -= sizeof(void *);
        return true;
    }
    return false;
}

void tai_failover_free(struct remote *remote)
{
    while (remote->failover->sent.first)
        tai_waiting_remove(remote->cx, &remote->failover->sent, NULL);
}
