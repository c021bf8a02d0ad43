#include "client/remote.h"

#include "client/call_queue.h"
#include "rpc/loss.h"
#include "rpc/outgoing.h"

/* A wait that ends this late was spent away from the loop, with nothing tried. It is given once
 * more. */
enum { AWAY_MS = 250 };

bool tai_remote_has_waiting(struct remote *remote)
{
    if (tai_waiting_skip_ended(remote->cx, &remote->waiting))
        tai_remote_resume(remote);
    return remote->waiting.first != NULL;
}

static ALWAYS_INLINE bool is_connected(const struct remote *remote)
{
    return remote->connection && endpoint_is_open(&remote->connection->endpoint);
}

static int not_sent(const struct remote *remote, struct error *error)
{
    const ta_error *trouble = &remote->trouble.view;
    if (trouble->code == TA_EINVAL)
        return tai_error_set(error, TA_EINVAL, "%s", trouble->message);
    return tai_error_set(error, TA_ENOTSENT, "cannot reach %.200s: %s", remote->urls,
                         trouble->code ? trouble->message : "no answer in time");
}

void tai_remote_give_up(struct remote *remote)
{
    ta_ctx *cx = remote->cx;
    struct error error;
    not_sent(remote, &error);
    tai_waiting_fail_all(cx, &remote->waiting, &error.view);
    remote->has_given_up = !list_is_empty(&remote->awaiting);
    tai_loop_wake_all(cx, &remote->awaiting);
    tai_timers_clear(&cx->timers, &remote->patience);
    loop_schedule(cx, &remote->pump);
}

static void on_patience_spent(ta_ctx *cx, struct timer *timer)
{
    struct remote *remote = container_of(timer, struct remote, patience);
    bool was_away = loop_now(cx) - remote->patience_ends > AWAY_MS * MILLISECOND;
    remote->extended = was_away && !remote->extended;
    if (remote->extended)
        tai_remote_resume(remote);
    else if (!is_connected(remote))
        tai_remote_give_up(remote);
}

/* The wait is timed from the loop's next pass: until then nothing has been tried. */
static void begin_waiting(struct remote *remote)
{
    if (!is_connected(remote) && !timer_is_set(&remote->patience))
        tai_remote_resume(remote);
}

static void time_the_wait(struct remote *remote)
{
    ta_ctx *cx = remote->cx;
    bool may_resume = remote->connection && remote->connection->endpoint.is_suspended;
    if (is_connected(remote) || may_resume || timer_is_set(&remote->patience))
        return;
    remote->patience_ends = tai_loop_later(cx, remote->timeout_ms);
    tai_timers_set(&cx->timers, &remote->patience, remote->patience_ends, on_patience_spent);
}

/* What cannot be encoded fails now, as it would on a connection. That checks the size once more. */
static bool can_be_encoded(struct remote *remote, const struct outgoing_call *request)
{
    ta_ctx *cx = remote->cx;
    struct buffer_sink sink = {0};
    struct encoder *encoder =
        rpc_encoder(cx, &remote->coding, NULL, cx->options.limits.max_message_bytes, true);
    rpc_set_handles(rpc_loop(cx), NULL);
    encoder->handle_codec = &rpc_loop(cx)->handles.handle_codec;
    uint8_t *out = tai_buffer_sink_begin(&sink, encoder);
    out = out ? tai_encode(encoder, out, request->type, request->arguments) : NULL;
    tai_buffer_free(&sink.buffer);
    return out != NULL;
}

static int enqueue(struct remote *remote, const struct outgoing_call *request)
{
    ta_ctx *cx = remote->cx;
    if (!can_be_encoded(remote, request) || !tai_waiting_put(cx, &remote->waiting, request))
        return tai_outgoing_failed(cx, request);
    if (remote->failover) {
        remote->failover->lets_news_in |= loop_was_away(cx);
        tai_remote_resume(remote);
    }
    begin_waiting(remote);
    return TA_OK;
}

static NOINLINE int send_later(struct remote *remote, const struct outgoing_call *request)
{
    ta_ctx *cx = remote->cx;
    if (remote->hopeless)
        return not_sent(remote, &cx->error);
    if (remote->waiting.bytes < cx->options.limits.target_credit_bytes)
        return enqueue(remote, request);
    return loop_full(
        cx, "too many calls wait for a connection (limit target_credit_bytes); wait for ta_ready");
}

static int call(const struct remote *remote, const struct outgoing_call *request)
{
    struct endpoint *endpoint = &remote->connection->endpoint;
    return endpoint->dialect->call(endpoint, &endpoint->out.peer_actor, request);
}

static int send_now(struct remote *remote, const struct outgoing_call *request)
{
    int status = call(remote, request);
    if (remote->failover && status == TA_OK)
        tai_failover_note(remote, request);
    return status;
}

static NOINLINE int send_to_service(struct remote *remote, const struct outgoing_call *request)
{
    return (remote_is_behind_on_news(remote) ? send_later : send_now)(remote, request);
}

static bool check_for_hang_up(struct remote *remote)
{
    struct link *link = remote->connection->link;
    remote->link_has_hung_up = link->has_hung_up && link->has_hung_up(link);
    return remote->link_has_hung_up;
}

/* The first call since the output was flushed must not go to a peer that has left meanwhile. */
static NOINLINE int send_first_of_batch(struct remote *remote, const struct outgoing_call *request)
{
    ta_ctx *cx = remote->cx;
    bool was_away =
        turn_of(cx)->kind == TURN_OUTSIDE && cx->host->tick(cx->host) != cx->polling.polled_at;
    if (likely(!was_away) || !check_for_hang_up(remote))
        return call(remote, request);
    tai_remote_resume(remote);
    return send_later(remote, request);
}

static int send(struct proxy *proxy, const struct outgoing_call *request)
{
    struct remote *remote = container_of(proxy, struct remote, proxy);
    if (unlikely(!is_connected(remote) || remote->waiting.first))
        return send_later(remote, request);
    if (remote->failover)
        return send_to_service(remote, request);
    return remote->connection->endpoint.out.flush_at ? call(remote, request)
                                                     : send_first_of_batch(remote, request);
}

static bool has_room(struct remote *remote)
{
    if (!is_connected(remote))
        return false;
    struct endpoint *endpoint = &remote->connection->endpoint;
    endpoint->out.blocked = !endpoint->dialect->has_room(endpoint, &endpoint->out.peer_actor);
    return !endpoint->out.blocked;
}

static int readiness(struct proxy *proxy, struct task *task)
{
    struct remote *remote = container_of(proxy, struct remote, proxy);
    if (remote->hopeless || remote->has_given_up)
        return not_sent(remote, &remote->cx->error);
    if (!remote->waiting.first && has_room(remote))
        return TA_OK;
    begin_waiting(remote);
    return wait_in(&remote->awaiting, task);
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

static void send_first(struct remote *remote)
{
    ta_ctx *cx = remote->cx;
    struct outgoing_call request = tai_waiting_begin_sending(cx, records_first(&remote->waiting));
    int status = turn_end_sending(cx, send_now(remote, &request));
    if (status != TA_OK && !request.future)
        tai_loss_report(cx, TA_ENOTSENT, "a tell was not sent: %s", cx->error.view.message);
    tai_waiting_remove(cx, &remote->waiting, status == TA_OK ? NULL : &cx->error.view);
}

static void on_recheck(ta_ctx *cx, struct timer *timer)
{
    (void)cx;
    tai_remote_resume(container_of(timer, struct remote, recheck));
}

static void pump(ta_ctx *cx, struct task *task)
{
    struct remote *remote = container_of(task, struct remote, pump);
    if (unlikely(remote->failover) && remote->failover->lets_news_in) {
        remote->failover->lets_news_in = false;
        task_queue(&cx->tasks, task);
        return;
    }
    remote->has_given_up = false;
    if (unlikely(remote->link_has_hung_up) && is_connected(remote) && check_for_hang_up(remote)) {
        tai_timers_set(&cx->timers, &remote->recheck, tai_loop_later(cx, 1), on_recheck);
        return;
    }
    while (tai_remote_has_waiting(remote) && has_room(remote))
        send_first(remote);
    if (remote->waiting.first || !list_is_empty(&remote->awaiting))
        time_the_wait(remote);
    if (remote->waiting.first)
        return;
    if (has_room(remote) && tai_loop_wake_some(cx, &remote->awaiting))
        tai_remote_resume(remote);
    remote->emptied(remote);
}

void tai_remote_resume(struct remote *remote)
{
    task_queue(&remote->cx->tasks, &remote->pump);
}

void tai_remote_attach(struct remote *remote, struct connection *connection)
{
    remote->connection = connection;
    if (connection) {
        tai_timers_clear(&remote->cx->timers, &remote->patience);
        remote->extended = false;
        tai_remote_resume(remote);
    } else if (remote->waiting.first || !list_is_empty(&remote->awaiting)) {
        begin_waiting(remote);
    }
}

bool tai_remote_open(struct remote *remote, ta_ctx *cx, const char *urls, uint32_t timeout_ms)
{
    if (!tai_timers_reserve(&cx->timers))
        return false;
    bool has_both_timers = tai_timers_reserve(&cx->timers);
    static const struct proxy_ops ops = {
        .send = send, .readiness = readiness, .signal = signal, .close = disconnect};
    remote->handle = has_both_timers ? tai_reference_open(cx, 0, NULL, &remote->proxy) : 0;
    if (!remote->handle) {
        if (has_both_timers)
            tai_timers_unreserve(&cx->timers);
        tai_timers_unreserve(&cx->timers);
        return false;
    }
    remote->proxy.ops = &ops;
    list_init(&remote->awaiting);
    remote->cx = cx;
    remote->pump.run = pump;
    remote->timeout_ms = timeout_ms;
    remote->urls = urls;
    return true;
}

void tai_remote_retire(struct remote *remote)
{
    ta_ctx *cx = remote->cx;
    if (!remote->handle)
        return;
    tai_reference_close(cx, remote->handle);
    remote->handle = 0;
    tai_loop_wake_all(cx, &remote->awaiting);
    tai_remote_resume(remote);
}

void tai_remote_close(struct remote *remote)
{
    tai_remote_retire(remote);
    tai_remote_give_up(remote);
    if (remote->failover)
        tai_failover_free(remote);
    tai_buffer_free(&remote->leavers);
    list_remove(&remote->pump.link);
    tai_timers_clear(&remote->cx->timers, &remote->recheck);
    tai_timers_unreserve(&remote->cx->timers);
    tai_timers_unreserve(&remote->cx->timers);
}
