#include "server/http/poll.h"

#include "server/http/access.h"
#include "server/http/response.h"
#include "session/quota.h"
#include "transport/poll.h"

#include <tellask/heap.h>

enum { BEATS_A_WAIT = 4, BEATS_TO_DEATH = 3, ON_ITS_WAY = MAX_LOOPS };

/* Browsers are told apart by address and User-Agent. */
enum { LONG_GETS_A_BROWSER = 5, BRIEF_WAIT_MS = 50 };

struct poll {
    struct layer layer;
    struct secret id;
    unsigned loop; /* under the runtime's lock */
    struct pipe_peer peer;
    struct http_connection *getter;
    const void *browser;            /* the key under which the getter is counted, or NULL */
    uint64_t wait_ms;               /* for which the getter is held */
    struct http_connection *poster; /* waits until its bytes have been read */
    uint64_t sent;
    uint64_t received;
    bool has_ended;
    bool is_shut;
};

static struct poll *self_of(struct pipe *pipe)
{
    return container_of(pipe, struct poll, layer.pipe);
}

static void answer(struct http_connection **waiting, unsigned status)
{
    struct http_connection *http = *waiting;
    if (!http)
        return;
    *waiting = NULL;
    struct text head = tai_response_open(http, status);
    tai_response_end(http, &head, status == 410 ? "the link has ended" : NULL);
}

/* The GET that waits for output. */

/* NULL for another kind of client. */
static const void *browser_of(const struct http_connection *http)
{
    const ta_ctx *cx = http->io.cx;
    const struct pipe_peer *peer = &http->exchange.admission.peer;
    struct span name;
    struct span value;
    for (struct span lines = http->request.lines; tai_http_next_field(&lines, &name, &value);) {
        if (!span_is(name, "User-Agent") || !tai_span_begins(value, "Mozilla/"))
            continue;
        const void *parts[] = {tai_registry_key(cx, (struct span){peer->ip, sizeof peer->ip}),
                               tai_registry_key(cx, http_field(&http->request, FIELD_HOST)),
                               tai_registry_key(cx, value)};
        return tai_registry_key(cx, (struct span){(const void *)parts, sizeof parts});
    }
    return NULL;
}

/*
 * Many browsers may look like one, as behind NAT. So the wait grows with their number, and together
 * they make about one more request in each BRIEF_WAIT_MS.
 */
static void hold_getter(struct poll *self, struct http_connection *http)
{
    ta_ctx *cx = self->layer.cx;
    self->getter = http;
    self->wait_ms = (uint64_t)BEATS_A_WAIT * cx->options.heartbeat_ms;
    const void *browser = browser_of(http);
    if (!browser)
        return;
    tai_runtime_lock(cx, true);
    struct table *held = &registry_of(cx->runtime)->held_polls;
    size_t count = table_find(held, browser) ? *table_find(held, browser) + 1 : 1;
    self->browser = tai_table_set(held, browser, count) ? browser : NULL;
    tai_runtime_lock(cx, false);
    if (count > LONG_GETS_A_BROWSER)
        self->wait_ms = size_min(self->wait_ms, (count - LONG_GETS_A_BROWSER) * BRIEF_WAIT_MS);
}

/* NULL if there is none. */
static struct http_connection *take_getter(struct poll *self)
{
    ta_ctx *cx = self->layer.cx;
    struct http_connection *getter = self->getter;
    if (self->browser) {
        tai_runtime_lock(cx, true);
        struct table *held = &registry_of(cx->runtime)->held_polls;
        if (--*table_find(held, self->browser) == 0)
            tai_table_remove(held, self->browser);
        tai_runtime_lock(cx, false);
    }
    self->browser = NULL;
    self->getter = NULL;
    return getter;
}

static void answer_getter(struct poll *self, unsigned status)
{
    struct http_connection *getter = take_getter(self);
    answer(&getter, status);
}

static void fail(struct poll *self, const char *why)
{
    self->layer.has_input = true;
    tai_layer_break(&self->layer, &(ta_error){TA_ELOST, "", why});
}

static void on_timer(ta_ctx *cx, struct timer *timer);

static void settle(struct poll *self)
{
    ta_ctx *cx = self->layer.cx;
    uint64_t wait_ms =
        self->getter ? self->wait_ms : (uint64_t)BEATS_TO_DEATH * cx->options.heartbeat_ms;
    self->layer.is_busy = !self->getter;
    tai_timers_set(&cx->timers, &self->layer.timer, tai_loop_later(cx, wait_ms), on_timer);
    tai_layer_update(&self->layer);
}

static void on_timer(ta_ctx *cx, struct timer *timer)
{
    (void)cx;
    struct poll *self = container_of(timer, struct poll, layer.timer);
    if (!self->getter) {
        fail(self, "the peer has stopped polling (option heartbeat_ms)");
        return;
    }
    answer_getter(self, 204);
    settle(self);
}

/* As a pipe. */

static ptrdiff_t read_posts(struct pipe *pipe, void *bytes, size_t room, struct error *error)
{
    struct poll *self = self_of(pipe);
    size_t size = tai_pipe_buffer_take(&self->layer.unread, bytes, room);
    if (pipe_buffer_size(&self->layer.unread) == 0)
        answer(&self->poster, 204);
    return size > 0 ? (ptrdiff_t)size : tai_layer_stalled(&self->layer, self->has_ended, error);
}

static ptrdiff_t write_answer(struct pipe *pipe, const struct span *spans, size_t count,
                              struct error *error)
{
    struct poll *self = self_of(pipe);
    struct http_connection *getter = self->getter;
    if (self->layer.is_broken || !getter)
        return tai_layer_stalled(&self->layer, false, error);
    size_t size = tai_spans_size(spans, count, poll_body_bytes(self->sent));
    take_getter(self);
    self->sent += size;
    struct text head = tai_response_open(getter, 200);
    text_add(&head, "Content-Type: application/octet-stream\r\nCache-Control: no-store\r\n");
    tai_response_frame(getter, &head, size, true);
    tai_response_write(getter, &head, spans, count, size, true);
    settle(self);
    return (ptrdiff_t)size;
}

static void shut_down(struct pipe *pipe, const ta_error *cause)
{
    (void)cause;
    self_of(pipe)->is_shut = true;
    answer_getter(self_of(pipe), 410);
}

static void describe_peer(struct pipe *pipe, struct pipe_peer *peer)
{
    *peer = self_of(pipe)->peer;
}

static void close_poll(struct pipe *pipe)
{
    struct poll *self = self_of(pipe);
    ta_ctx *cx = self->layer.cx;
    answer_getter(self, 410);
    answer(&self->poster, 410);
    tai_runtime_lock(cx, true);
    if (registry_of(cx->runtime))
        tai_secret_table_remove(cx, &registry_of(cx->runtime)->polls, &self->id);
    tai_runtime_lock(cx, false);
    tai_layer_close(&self->layer, false);
    ta_free((char *)self->peer.certificate);
    ta_free(self);
}

static bool move(struct pipe *pipe, struct host *host)
{
    struct poll *self = self_of(pipe);
    answer_getter(self, 204);
    answer(&self->poster, 204);
    bool has_moved = tai_layer_move(pipe, host);
    tai_runtime_lock(self->layer.cx, true);
    self->loop = host ? self->layer.cx->number : ON_ITS_WAY;
    tai_runtime_lock(self->layer.cx, false);
    if (host && has_moved)
        settle(self);
    return has_moved;
}

static size_t weigh(const struct pipe *pipe)
{
    const struct poll *self = container_of(pipe, struct poll, layer.pipe);
    return sizeof *self + tai_layer_memory(&self->layer);
}

/* Requests. */

static bool enlist(struct poll *self, const struct pipe_peer *peer)
{
    ta_ctx *cx = self->layer.cx;
    const char *subject = peer->certificate;
    self->loop = cx->number;
    self->peer = *peer;
    self->peer.certificate = subject ? tai_text_copy(subject, strlen(subject)) : NULL;
    tai_runtime_lock(cx, true);
    bool is_issued =
        tai_registry(cx) && tai_secret_table_issue(cx, &tai_registry(cx)->polls, &self->id);
    tai_runtime_lock(cx, false);
    return is_issued && (!subject || self->peer.certificate);
}

static struct poll *open_poll(ta_ctx *cx, const struct pipe_peer *peer)
{
    static const struct pipe_ops ops = {.read = read_posts,
                                        .write = write_answer,
                                        .want = tai_layer_want,
                                        .shutdown = shut_down,
                                        .peer = describe_peer,
                                        .close = close_poll,
                                        .move = move,
                                        .memory = weigh};
    struct poll *self = tai_alloc_zeroed(sizeof *self);
    if (!self || !tai_layer_open(&self->layer, cx, NULL)) {
        ta_free(self);
        return NULL;
    }
    self->layer.pipe.ops = &ops;
    settle(self);
    if (enlist(self, peer))
        return self;
    close_poll(&self->layer.pipe);
    return NULL;
}

/* A link counts as a connection, besides those that its requests come by. */
static void open_link(struct http_connection *http)
{
    ta_ctx *cx = http->io.cx;
    struct admission admission = http->exchange.admission;
    struct error error;
    admission.quota = tai_quota_of(cx, &admission.peer);
    if (tai_quota_enter(cx, admission.quota, &error) != TA_OK) {
        tai_response_refuse(http, 429, "%s", error.view.message);
        return;
    }
    struct poll *self = open_poll(cx, &admission.peer);
    if (!self)
        tai_quota_leave(cx, admission.quota);
    if (!self || !tai_listener_admit(cx, http->exchange.listener, &self->layer.pipe, &admission)) {
        tai_response_refuse(http, 503, "out of memory");
        return;
    }
    struct text head = tai_response_open(http, 204);
    http_add_field(&head, "Tellask-Link", span_of(tai_secret_text(&self->id).text));
    tai_response_end(http, &head, NULL);
}

static void take_post(struct poll *self, struct http_connection *http)
{
    struct buffer *body = &http->exchange.body;
    self->received += body->size;
    self->poster = http;
    self->layer.unread = (struct pipe_buffer){*body, 0};
    *body = (struct buffer){0};
    if (pipe_buffer_size(&self->layer.unread) == 0)
        answer(&self->poster, 204);
    tai_layer_update(&self->layer);
    self->layer.pipe.ready(self->layer.pipe.owner, 0);
}

static void serve(struct poll *self, struct http_connection *http)
{
    const struct http_reader *request = &http->request;
    bool is_get = span_is(request->method, "GET");
    uint64_t offset;
    http->exchange.context = self;
    if (span_is(request->method, "DELETE")) {
        self->has_ended = self->layer.has_input = true;
        tai_layer_update(&self->layer);
        answer(&http, 204);
    } else if (self->layer.is_broken || (is_get ? self->is_shut : self->has_ended)) {
        answer(&http, 410);
    } else if (!tai_span_number(http_field(request, FIELD_OFFSET), &offset)) {
        tai_response_refuse(http, 400, "a poll needs Tellask-Offset, the bytes before it");
    } else if (is_get ? offset != self->sent
                      : offset != self->received || pipe_buffer_size(&self->layer.unread) > 0) {
        fail(self, "a poll was lost or repeated");
        tai_response_refuse(http, 409, "a poll was lost or repeated; the link has ended");
    } else if (is_get) {
        answer_getter(self, 204);
        hold_getter(self, http);
        settle(self);
    } else {
        take_post(self, http);
    }
}

static void run(struct http_connection *http)
{
    ta_ctx *cx = http->io.cx;
    struct span id = http_field(&http->request, FIELD_LINK);
    if (span_is(id, "new")) {
        open_link(http);
        return;
    }
    tai_runtime_lock(cx, true);
    struct registry *registry = registry_of(cx->runtime);
    struct secret *found = registry ? tai_secret_table_find(cx, &registry->polls, id) : NULL;
    struct poll *self = found ? container_of(found, struct poll, id) : NULL;
    unsigned loop = self ? self->loop : cx->number;
    tai_runtime_lock(cx, false);
    if (loop != cx->number)
        tai_http_connection_move(http, loop == ON_ITS_WAY ? cx->number : loop);
    else if (self)
        serve(self, http);
    else
        answer(&http, 410);
}

static bool take_body(struct http_connection *http, struct span piece)
{
    return tai_buffer_append(&http->exchange.body, piece.bytes, piece.size);
}

static void abandon(struct http_connection *http)
{
    struct poll *self = http->exchange.context;
    if (self && self->poster == http)
        self->poster = NULL;
    if (self && self->getter == http) {
        take_getter(self);
        settle(self);
    }
}

static void hang_up(struct http_connection *http)
{
    abandon(http);
    http->exchange.context = NULL;
    http_connection_close(http);
}

void tai_poll_begin(struct http_connection *http)
{
    static const struct http_service service = {take_body, run, abandon, NULL, hang_up};
    const struct http_reader *request = &http->request;
    bool is_new = span_is(http_field(request, FIELD_LINK), "new");
    bool is_post = span_is(request->method, "POST");
    http->has_polled = true;
    if (!is_post &&
        (is_new || !(span_is(request->method, "GET") || span_is(request->method, "DELETE"))))
        tai_response_refuse(http, 405, "POST opens a link; it takes GET, POST and DELETE");
    else if (!is_new || tai_access_check_credentials(http, false))
        tai_http_connection_serve(http, &service, is_post && !is_new ? POLL_BODY_BYTES : 0);
}
