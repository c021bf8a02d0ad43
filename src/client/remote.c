#include "client/remote.h"

#include "rpc/outgoing.h"

enum { REMOTE_TIMERS = 2 };

/*
 * A timeout that fires this late expired while the program was away from its loop, so no attempt
 * was made. It is extended once.
 */
enum { AWAY_MS = 250 };

static ALWAYS_INLINE bool is_connected(const struct remote *remote)
{
    return remote->connection && endpoint_is_open(&remote->connection->endpoint);
}

static bool calls_service(const struct remote *remote)
{
    return remote->retry_log && remote->retry_log->is_for_service;
}

static struct remote *remote_of(const struct call_queue *queue)
{
    return container_of(queue, struct remote, queue);
}

static int explain(const struct call_queue *queue, struct error *error)
{
    const struct remote *remote = remote_of(queue);
    const ta_error *last_error = &remote->last_error.view;
    if (last_error->code == TA_EINVAL)
        return tai_error_set(error, TA_EINVAL, "%s", last_error->message);
    return tai_error_set(error, TA_ENOTSENT, "cannot reach %.200s: %s", remote->urls,
                         last_error->code ? last_error->message : "no answer in time");
}

void tai_remote_give_up(struct remote *remote)
{
    tai_call_queue_give_up(&remote->queue);
    tai_timers_clear(&remote->cx->timers, &remote->timeout);
}

static void on_timeout(ta_ctx *cx, struct timer *timer)
{
    struct remote *remote = container_of(timer, struct remote, timeout);
    bool was_away = loop_now(cx) - remote->timeout_due > AWAY_MS * MILLISECOND;
    remote->timeout_was_extended = was_away && !remote->timeout_was_extended;
    if (remote->timeout_was_extended)
        call_queue_wake(&remote->queue);
    else if (!is_connected(remote))
        tai_remote_give_up(remote);
}

/* The pump starts the timeout, because no attempt is made before the loop's next pass. */
static void begin_waiting(struct remote *remote)
{
    if (!is_connected(remote) && !timer_is_set(&remote->timeout))
        call_queue_wake(&remote->queue);
}

static void start_timeout(struct remote *remote)
{
    ta_ctx *cx = remote->cx;
    bool may_resume = remote->connection && remote->connection->endpoint.is_suspended;
    if (is_connected(remote) || may_resume || timer_is_set(&remote->timeout))
        return;
    remote->timeout_due = tai_loop_later(cx, remote->timeout_ms);
    tai_timers_set(&cx->timers, &remote->timeout, remote->timeout_due, on_timeout);
}

/*
 * A call that cannot be encoded fails now, as on a connection. The connection checks its size
 * again.
 */
static bool can_be_encoded(struct remote *remote, const struct outgoing_call *outgoing)
{
    ta_ctx *cx = remote->cx;
    struct buffer_sink sink = {0};
    struct encoder *encoder =
        rpc_encoder(cx, &remote->coding, NULL, cx->options.limits.max_message_bytes, true);
    rpc_set_handles(rpc_loop(cx), NULL);
    encoder->handle_codec = &rpc_loop(cx)->handles.handle_codec;
    uint8_t *out = tai_buffer_sink_begin(&sink, encoder);
    out = out ? tai_encode(encoder, out, outgoing->type, outgoing->arguments) : NULL;
    tai_buffer_free(&sink.buffer);
    return out != NULL;
}

static NOINLINE int send_later(struct remote *remote, const struct outgoing_call *outgoing)
{
    ta_ctx *cx = remote->cx;
    if (remote->has_failed_for_good)
        return explain(&remote->queue, &cx->error);
    if (tai_call_queue_check_limit(&remote->queue) != TA_OK)
        return TA_EFULL;
    if (!can_be_encoded(remote, outgoing) || tai_call_queue_push(&remote->queue, outgoing) != TA_OK)
        return tai_outgoing_failed(cx, outgoing);
    if (calls_service(remote)) {
        remote->queue.yields_first |= loop_was_away(cx);
        call_queue_wake(&remote->queue);
    }
    begin_waiting(remote);
    return TA_OK;
}

static int call(const struct remote *remote, const struct outgoing_call *outgoing)
{
    struct endpoint *endpoint = &remote->connection->endpoint;
    return endpoint->dialect->call(endpoint, &endpoint->out.peer_actor, outgoing);
}

static NOINLINE int call_and_log(struct remote *remote, const struct outgoing_call *outgoing)
{
    struct endpoint *endpoint = &remote->connection->endpoint;
    int status = tai_retry_log_check(endpoint, outgoing);
    if (status == TA_OK && (status = call(remote, outgoing)) == TA_OK)
        tai_retry_log_add(remote->retry_log, endpoint, outgoing);
    return status;
}

static int send_now(struct remote *remote, const struct outgoing_call *outgoing)
{
    return remote->retry_log ? call_and_log(remote, outgoing) : call(remote, outgoing);
}

static bool check_for_hang_up(struct remote *remote)
{
    struct link *link = remote->connection->link;
    remote->link_has_hung_up = link->has_hung_up && link->has_hung_up(link);
    return remote->link_has_hung_up;
}

/* The first call since the output was flushed must not go to a peer that has left meanwhile. */
static NOINLINE int send_first_of_batch(struct remote *remote, const struct outgoing_call *outgoing)
{
    ta_ctx *cx = remote->cx;
    bool was_away =
        turn_of(cx)->kind == TURN_OUTSIDE && cx->host->tick(cx->host) != cx->polling.polled_at;
    if (likely(!was_away) || !check_for_hang_up(remote))
        return send_now(remote, outgoing);
    call_queue_wake(&remote->queue);
    return send_later(remote, outgoing);
}

/* After a time away from the loop, a service's call waits for one pass: its instance may be gone.
 */
static NOINLINE int send_with_log(struct remote *remote, const struct outgoing_call *outgoing)
{
    if (calls_service(remote))
        return (loop_was_away(remote->cx) ? send_later : call_and_log)(remote, outgoing);
    return (remote->connection->endpoint.out.flush_at ? call_and_log
                                                      : send_first_of_batch)(remote, outgoing);
}

static int send(struct proxy *proxy, const struct outgoing_call *outgoing)
{
    struct remote *remote = container_of(proxy, struct remote, proxy);
    if (unlikely(!is_connected(remote) || !call_queue_is_empty(&remote->queue)))
        return send_later(remote, outgoing);
    if (remote->retry_log)
        return send_with_log(remote, outgoing);
    return remote->connection->endpoint.out.flush_at ? call(remote, outgoing)
                                                     : send_first_of_batch(remote, outgoing);
}

/* Without room, it sets `blocked`, so that the endpoint tells its owner when there is some. */
static bool has_room(struct call_queue *queue)
{
    const struct remote *remote = remote_of(queue);
    if (!is_connected(remote))
        return false;
    struct endpoint *endpoint = &remote->connection->endpoint;
    endpoint->out.blocked = !endpoint->dialect->has_room(endpoint, &endpoint->out.peer_actor);
    return !endpoint->out.blocked;
}

static int readiness(struct proxy *proxy, struct task *task)
{
    struct remote *remote = container_of(proxy, struct remote, proxy);
    if (remote->has_failed_for_good)
        return explain(&remote->queue, &remote->cx->error);
    int status = tai_call_queue_readiness(&remote->queue, task);
    if (status == TA_LATER)
        begin_waiting(remote);
    return status;
}

static void signal(struct proxy *proxy, const struct future *future, size_t credit)
{
    struct remote *remote = container_of(proxy, struct remote, proxy);
    if (remote->connection)
        tai_outgoing_signal(&remote->connection->endpoint, future, credit);
}

static void disconnect(struct proxy *proxy)
{
    struct remote *remote = container_of(proxy, struct remote, proxy);
    remote->disconnect(remote);
}

static void on_recheck(ta_ctx *cx, struct timer *timer)
{
    (void)cx;
    call_queue_wake(&container_of(timer, struct remote, recheck)->queue);
}

static bool begin_pump(struct call_queue *queue)
{
    struct remote *remote = remote_of(queue);
    ta_ctx *cx = remote->cx;
    if (likely(!remote->link_has_hung_up) || !is_connected(remote) || !check_for_hang_up(remote))
        return true;
    tai_timers_set(&cx->timers, &remote->recheck, tai_loop_later(cx, 1), on_recheck);
    return false;
}

static int send_queued(struct call_queue *queue, const struct outgoing_call *outgoing)
{
    return has_room(queue) ? send_now(remote_of(queue), outgoing) : TA_LATER;
}

static void end_pump(struct call_queue *queue)
{
    struct remote *remote = remote_of(queue);
    if (call_queue_is_awaited(queue))
        start_timeout(remote);
    if (!call_queue_is_empty(queue))
        return;
    has_room(queue); /* brings the endpoint's `blocked` up to date */
    remote->emptied(remote);
}

static const struct call_queue_ops queue_ops = {
    .begin_pump = begin_pump,
    .send = send_queued,
    .end_pump = end_pump,
    .has_room = has_room,
    .explain = explain,
    .full_message =
        "too many calls wait for a connection (limit target_credit_bytes); wait for ta_ready"};

void tai_remote_attach(struct remote *remote, struct connection *connection)
{
    remote->connection = connection;
    if (connection) {
        tai_timers_clear(&remote->cx->timers, &remote->timeout);
        remote->timeout_was_extended = false;
        call_queue_wake(&remote->queue);
    } else if (call_queue_is_awaited(&remote->queue)) {
        begin_waiting(remote);
    }
}

bool tai_remote_open(struct remote *remote, ta_ctx *cx, const char *urls, uint32_t timeout_ms)
{
    if (!tai_timers_reserve(&cx->timers, REMOTE_TIMERS))
        return false;
    static const struct proxy_ops ops = {
        .send = send, .readiness = readiness, .signal = signal, .close = disconnect};
    remote->handle = tai_reference_open(cx, 0, NULL, &remote->proxy);
    if (!remote->handle) {
        tai_timers_unreserve(&cx->timers, REMOTE_TIMERS);
        return false;
    }
    remote->proxy.ops = &ops;
    tai_call_queue_init(&remote->queue, cx, &queue_ops);
    remote->cx = cx;
    remote->timeout_ms = timeout_ms;
    remote->urls = urls;
    return true;
}

void tai_remote_close_reference(struct remote *remote)
{
    ta_ctx *cx = remote->cx;
    if (!remote->handle)
        return;
    tai_reference_close(cx, remote->handle);
    remote->handle = 0;
    tai_call_queue_release_waiters(&remote->queue);
    call_queue_wake(&remote->queue);
}

void tai_remote_close(struct remote *remote)
{
    tai_remote_close_reference(remote);
    tai_call_queue_close(&remote->queue);
    if (remote->retry_log)
        tai_retry_log_clear(remote->cx, remote->retry_log);
    tai_buffer_free(&remote->draining);
    tai_timers_clear(&remote->cx->timers, &remote->timeout);
    tai_timers_clear(&remote->cx->timers, &remote->recheck);
    tai_timers_unreserve(&remote->cx->timers, REMOTE_TIMERS);
}
