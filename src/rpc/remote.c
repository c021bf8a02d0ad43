#include "rpc/remote.h"

#include "actor/future.h"
#include "rpc/express.h"
#include "rpc/outgoing.h"

/* A wait that ends this late was spent away from the loop, with nothing tried. It is given once
 * more. */
enum { AWAY_MS = 250 };

/* A waiting call is this, then its name with a NUL, then its arguments. */
struct record {
    const ta_method *method;
    ta_handle future;
    uint64_t deadline;
    uint32_t name_size;
    uint32_t body_size;
};

static struct record first_record(const struct remote *remote)
{
    struct record record;
    memcpy(&record, queue_front(&remote->waiting), sizeof record);
    return record;
}

static void drop_first(struct remote *remote, const struct record *record)
{
    size_t size = sizeof *record + record->name_size + 1 + record->body_size;
    tai_queue_release(&remote->waiting, remote->waiting.released + size);
}

bool tai_remote_has_waiting(struct remote *remote)
{
    while (queue_size(&remote->waiting) > 0) {
        struct record record = first_record(remote);
        if (!record.future || future_pending(remote->cx, record.future))
            return true;
        drop_first(remote, &record);
        tai_remote_resume(remote);
    }
    return false;
}

static bool is_connected(const struct remote *remote)
{
    return remote->channel && outgoing_is_open(remote->channel);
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
    while (queue_size(&remote->waiting) > 0) {
        struct record record = first_record(remote);
        tai_future_fail_handle(cx, record.future, &error.view);
        tells += record.future == 0;
        drop_first(remote, &record);
    }
    if (tells > 0)
        tai_hub_report_loss(cx, TA_ENOTSENT, "%zu tell%s not sent: %s", tells,
                            tells == 1 ? " was" : "s were", error.view.message);
    tai_future_fail_waiting(cx, &remote->proxy.waiting, &error.view);
    tai_timers_clear(&cx->timers, &remote->patience);
    tai_remote_resume(remote);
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
    if (is_connected(remote) || timer_is_set(&remote->patience))
        return;
    remote->patience_ends = tai_loop_later(cx, remote->timeout_ms);
    tai_timers_set(&cx->timers, &remote->patience, remote->patience_ends, on_patience_spent);
}

static int enqueue(struct remote *remote, const struct request *request)
{
    ta_ctx *cx = remote->cx;
    struct queue *queue = &remote->waiting;
    size_t head_size = sizeof(struct record) + request->name_size + 1;
    uint8_t *out = queue_begin(queue, head_size);
    if (!out)
        return tai_error_no_memory(&cx->error);
    memcpy(out + sizeof(struct record), request->name, request->name_size + 1);

    /* The frame's own head is not known yet, so the channel checks the size once more. */
    size_t limit = cx->options.limits.max_message_bytes;
    struct encoder *encoder = hub_encoder(cx, &remote->coding, &queue->sink, limit, true);
    out = hub_encode(encoder, out + head_size, request->type, request->arguments);
    if (!out) {
        tai_queue_abandon(queue);
        return tai_outgoing_failed(cx, request);
    }
    struct record record = {
        .method = request->method,
        .future = request->future,
        .deadline = request->timeout_ms ? tai_loop_later(cx, request->timeout_ms) : 0,
        .name_size = (uint32_t)request->name_size,
        .body_size = (uint32_t)((size_t)(out - queue->sink.start) - head_size),
    };
    memcpy(queue->sink.start, &record, sizeof record);
    queue_commit(queue, out);
    begin_waiting(remote);
    return TA_OK;
}

static NOINLINE int send_later(struct remote *remote, const struct request *request)
{
    ta_ctx *cx = remote->cx;
    if (remote->hopeless)
        return not_sent(remote, &cx->error);
    if (queue_size(&remote->waiting) < cx->options.limits.target_credit_bytes)
        return enqueue(remote, request);
    cx->error.view = (ta_error){TA_EFULL, ta_error_name(TA_EFULL),
                                "too many calls wait for a connection (limit target_credit_bytes); "
                                "wait for ta_ready"};
    return TA_EFULL;
}

static int send(struct proxy *proxy, const struct request *request)
{
    struct remote *remote = container_of(proxy, struct remote, proxy);
    if (likely(is_connected(remote) && queue_size(&remote->waiting) == 0))
        return outgoing_call(remote->channel, request);
    return send_later(remote, request);
}

static bool has_room(struct remote *remote)
{
    if (!is_connected(remote))
        return false;
    remote->channel->out.blocked = !outgoing_has_room(remote->channel);
    return !remote->channel->out.blocked;
}

static int readiness(struct proxy *proxy)
{
    struct remote *remote = container_of(proxy, struct remote, proxy);
    if (remote->hopeless)
        return not_sent(remote, &remote->cx->error);
    if (queue_size(&remote->waiting) == 0 && has_room(remote))
        return TA_OK;
    begin_waiting(remote);
    return TA_LATER;
}

static void send_first(struct remote *remote, const struct record *record)
{
    ta_ctx *cx = remote->cx;
    const char *name = (const char *)queue_front(&remote->waiting) + sizeof *record;
    struct span body = {name + record->name_size + 1, record->body_size};
    struct request request = {record->method, name, record->name_size, &tai_encoded_type, &body,
                              record->future, 0};
    if (record->deadline) {
        uint64_t now = loop_now(cx);
        request.timeout_ms = (uint32_t)((size_max(record->deadline, now) - now) / MILLISECOND) + 1;
    }
    if (outgoing_call(remote->channel, &request) == TA_OK)
        return;
    if (record->future)
        tai_future_fail_handle(cx, record->future, &cx->error.view);
    else
        tai_hub_report_loss(cx, TA_ENOTSENT, "a tell was not sent: %s", cx->error.view.message);
}

static void pump(ta_ctx *cx, struct task *task)
{
    struct remote *remote = container_of(task, struct remote, pump);
    while (tai_remote_has_waiting(remote) && has_room(remote)) {
        struct record record = first_record(remote);
        send_first(remote, &record);
        drop_first(remote, &record);
    }
    if (queue_size(&remote->waiting) > 0 || !list_is_empty(&remote->proxy.waiting))
        time_the_wait(remote);
    if (queue_size(&remote->waiting) > 0)
        return;
    if (is_connected(remote) && !channel_is_text(remote->channel))
        remote->proxy.call =
            channel_is_native(remote->channel) ? tai_express_call_native : tai_express_call_plain;
    if (has_room(remote))
        tai_loop_wake_all(cx, &remote->proxy.waiting);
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
    } else if (queue_size(&remote->waiting) > 0 || !list_is_empty(&remote->proxy.waiting)) {
        begin_waiting(remote);
    }
}

bool tai_remote_open(struct remote *remote, ta_ctx *cx, const char *urls, uint32_t timeout_ms)
{
    if (!tai_timers_reserve(&cx->timers))
        return false;
    struct reference *reference = slots_take(&cx->references);
    if (!reference) {
        tai_timers_unreserve(&cx->timers);
        return false;
    }
    reference->actor = NULL;
    reference->proxy = &remote->proxy;

    remote->proxy.send = send;
    remote->proxy.call = tai_proxy_call;
    remote->proxy.readiness = readiness;
    list_init(&remote->proxy.waiting);
    remote->cx = cx;
    remote->handle = reference->slot.handle;
    remote->account = (struct account){&cx->hub->pool, 0, false};
    tai_queue_init(&remote->waiting, &remote->account);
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
    slots_release(&cx->references, slots_find(&cx->references, remote->handle));
    remote->handle = 0;
    tai_loop_wake_all(cx, &remote->proxy.waiting);
    tai_remote_resume(remote);
}

void tai_remote_close(struct remote *remote)
{
    tai_remote_retire(remote);
    tai_remote_give_up(remote);
    list_remove(&remote->pump.link);
    tai_timers_unreserve(&remote->cx->timers);
}
