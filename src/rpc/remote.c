#include "rpc/remote.h"

#include "actor/send.h"
#include "rpc/express.h"
#include "rpc/outgoing.h"

/* A wait that ends this late was spent away from the loop, with nothing tried. It is given once
 * more. */
enum { AWAY_MS = 250 };

/* Its arguments follow it. */
struct waiting_call {
    struct record record;
    const ta_method *method;
    ta_handle future;
    uint64_t deadline;
    size_t expands;
};

/* `why` is NULL if it has been sent. */
static void remove_first(struct remote *remote, const ta_error *why)
{
    const struct waiting_call *call = mailbox_first(&remote->waiting);
    if (why && call->future)
        tai_future_fail_handle(remote->cx, call->future, why);
    else if (why)
        tai_loop_undelivered(remote->cx, request_of(call->method, call + 1, NULL).name, why);
    if (why)
        tai_bundle_drop(remote->cx, call->method->arguments, call + 1, why);
    mailbox_remove_first(remote->cx, &remote->waiting);
}

bool tai_remote_has_waiting(struct remote *remote)
{
    for (const struct waiting_call *call; (call = mailbox_first(&remote->waiting));) {
        if (!call->future || future_pending(remote->cx, call->future))
            return true;
        remove_first(remote, &(ta_error){TA_ECANCELED, ta_error_name(TA_ECANCELED), ""});
        tai_remote_resume(remote);
    }
    return false;
}

static bool is_connected(const struct remote *remote)
{
    return remote->channel && outgoing_is_open(remote->channel) && !remote->channel->resume.is_cut;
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
    size_t tells = 0;
    for (const struct waiting_call *call; (call = mailbox_first(&remote->waiting));) {
        tells += call->future == 0;
        remove_first(remote, &error.view);
    }
    if (tells > 0)
        tai_hub_report_loss(cx, TA_ENOTSENT, "%zu tell%s not sent: %s", tells,
                            tells == 1 ? " was" : "s were", error.view.message);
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
    bool may_resume = remote->channel && remote->channel->resume.is_cut;
    if (is_connected(remote) || may_resume || timer_is_set(&remote->patience))
        return;
    remote->patience_ends = tai_loop_later(cx, remote->timeout_ms);
    tai_timers_set(&cx->timers, &remote->patience, remote->patience_ends, on_patience_spent);
}

/* What cannot be encoded fails now, as it would on a channel. That checks the size once more. */
static bool can_be_encoded(struct remote *remote, const struct request *request)
{
    ta_ctx *cx = remote->cx;
    struct buffer_sink sink = {0};
    struct encoder *encoder =
        hub_encoder(cx, &remote->coding, NULL, cx->options.limits.max_message_bytes, true);
    cx->hub->handles.channel = NULL;
    encoder->porter = &cx->hub->handles.porter;
    uint8_t *out = tai_buffer_sink_begin(&sink, encoder);
    out = out ? tai_encode(encoder, out, request->type, request->arguments) : NULL;
    tai_buffer_free(&sink.buffer);
    return out != NULL;
}

static int enqueue(struct remote *remote, const struct request *request)
{
    ta_ctx *cx = remote->cx;
    struct named_call room;
    const void *arguments;
    const ta_method *method = tai_request_method(request, &room, &arguments);
    struct waiting_call *call = can_be_encoded(remote, request)
                                    ? tai_mailbox_put(cx, &remote->waiting, MAILBOX_BACK,
                                                      sizeof *call, method->arguments, arguments)
                                    : NULL;
    if (!call)
        return tai_outgoing_failed(cx, request);
    *call = (struct waiting_call){call->record, method,
                                  request->future ? request->future->slot.handle : 0,
                                  request->deadline, cx->turn.expands};
    begin_waiting(remote);
    return TA_OK;
}

static NOINLINE int send_later(struct remote *remote, const struct request *request)
{
    ta_ctx *cx = remote->cx;
    if (remote->hopeless)
        return not_sent(remote, &cx->error);
    if (remote->waiting.bytes < cx->options.limits.target_credit_bytes)
        return enqueue(remote, request);
    return loop_full(
        cx, "too many calls wait for a connection (limit target_credit_bytes); wait for ta_ready");
}

static int send(struct proxy *proxy, const struct request *request)
{
    struct remote *remote = container_of(proxy, struct remote, proxy);
    if (likely(is_connected(remote) && !remote->waiting.first))
        return outgoing_call(remote->channel, &remote->channel->native.published, request);
    return send_later(remote, request);
}

static bool has_room(struct remote *remote)
{
    if (!is_connected(remote))
        return false;
    remote->channel->out.blocked =
        !outgoing_has_room(remote->channel, &remote->channel->native.published);
    return !remote->channel->out.blocked;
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
    if (remote->channel)
        tai_outgoing_signal(remote->channel, future, credit);
}

static void send_first(struct remote *remote)
{
    ta_ctx *cx = remote->cx;
    const struct waiting_call *call = mailbox_first(&remote->waiting);
    struct request request = request_of(call->method, call + 1, future_pending(cx, call->future));
    request.deadline = call->deadline;
    cx->turn.expands = call->expands;
    int status = turn_end_sending(
        &cx->turn, outgoing_call(remote->channel, &remote->channel->native.published, &request));
    if (status != TA_OK && !call->future)
        tai_hub_report_loss(cx, TA_ENOTSENT, "a tell was not sent: %s", cx->error.view.message);
    remove_first(remote, status == TA_OK ? NULL : &cx->error.view);
}

static void pump(ta_ctx *cx, struct task *task)
{
    struct remote *remote = container_of(task, struct remote, pump);
    remote->has_given_up = false;
    while (tai_remote_has_waiting(remote) && has_room(remote))
        send_first(remote);
    if (remote->waiting.first || !list_is_empty(&remote->awaiting))
        time_the_wait(remote);
    if (remote->waiting.first)
        return;
    if (is_connected(remote) && !channel_is_text(remote->channel))
        remote->proxy.call =
            channel_is_native(remote->channel) ? tai_express_call_native : tai_express_call_plain;
    if (has_room(remote))
        tai_loop_wake_all(cx, &remote->awaiting);
    remote->emptied(remote);
}

void tai_remote_resume(struct remote *remote)
{
    task_queue(&remote->cx->tasks, &remote->pump);
}

void tai_remote_attach(struct remote *remote, struct channel *channel)
{
    remote->channel = channel;
    remote->proxy.call = tai_proxy_call;
    if (channel) {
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
    static const struct proxy_ops ops = {send, readiness, signal, NULL};
    remote->handle = tai_reference_open(cx, 0, NULL, &remote->proxy);
    if (!remote->handle) {
        tai_timers_unreserve(&cx->timers);
        return false;
    }
    remote->proxy.call = tai_proxy_call;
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
    list_remove(&remote->pump.link);
    tai_timers_unreserve(&remote->cx->timers);
}
