#include "server/http/poll.h"

#include "server/admission.h"
#include "server/http/access.h"
#include "server/http/response.h"
#include "server/http/service.h"
#include "session/quota.h"
#include "transport/closing_pipe.h"
#include "transport/poll.h"

#include <tellask/heap.h>

enum { HEARTBEATS_PER_GET = 4, HEARTBEATS_UNTIL_LOST = 3, BETWEEN_LOOPS = MAX_LOOPS };

/* Browsers are told apart by address, Host and User-Agent. */
enum { LONG_GETS_PER_BROWSER = 5, BRIEF_WAIT_MS = 50 };

struct poll_pipe {
    struct layer layer;
    struct secret id;
    unsigned loop; /* under the runtime's lock */
    struct pipe_peer peer;

    /* Output. */
    struct http_connection *held_get;
    uint64_t browser; /* the key under which the GET is counted, or 0 */
    uint64_t wait_ms; /* how long the GET is held */
    uint64_t sent;
    bool is_shut;

    /* Input. */
    struct http_connection *held_post; /* it is answered when its bytes have been read */
    uint64_t received;
    bool has_ended;
};

static struct poll_pipe *self_of(struct pipe *pipe)
{
    return container_of(pipe, struct poll_pipe, layer.pipe);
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

/* Returns a key that identifies the browser, or NULL if the client is not a browser. */
static uint64_t browser_of(const struct http_connection *http)
{
    const ta_ctx *cx = http->io.cx;
    const struct pipe_peer *peer = &http->exchange.admission.peer;
    struct span name;
    struct span value;
    for (struct span lines = http->request.lines; tai_http_next_field(&lines, &name, &value);) {
        if (!span_is(name, "User-Agent") || !tai_span_begins(value, "Mozilla/"))
            continue;
        const uint64_t parts[] = {tai_registry_key(cx, (struct span){peer->ip, sizeof peer->ip}),
                                  tai_registry_key(cx, http_field(&http->request, FIELD_HOST)),
                                  tai_registry_key(cx, value)};
        return tai_registry_key(cx, (struct span){parts, sizeof parts});
    }
    return 0;
}

/*
 * Many browsers may look like one, as behind NAT. So the wait grows with the number of held GETs.
 * Together they then make about one extra request in each BRIEF_WAIT_MS.
 */
static void hold_get(struct poll_pipe *self, struct http_connection *http)
{
    ta_ctx *cx = self->layer.cx;
    self->held_get = http;
    self->wait_ms = (uint64_t)HEARTBEATS_PER_GET * cx->options.heartbeat_ms;
    uint64_t browser = browser_of(http);
    if (!browser)
        return;
    tai_runtime_lock(cx, true);
    struct table *held = &registry_of(cx->runtime)->waiting_polls;
    size_t count = table_find(held, browser) ? *table_find(held, browser) + 1 : 1;
    self->browser = tai_table_set(held, browser, count) ? browser : 0;
    tai_runtime_lock(cx, false);
    if (count > LONG_GETS_PER_BROWSER)
        self->wait_ms = u64_min(self->wait_ms, (count - LONG_GETS_PER_BROWSER) * BRIEF_WAIT_MS);
}

/* Returns NULL if no GET is held. */
static struct http_connection *take_held_get(struct poll_pipe *self)
{
    ta_ctx *cx = self->layer.cx;
    struct http_connection *held_get = self->held_get;
    if (self->browser) {
        tai_runtime_lock(cx, true);
        struct table *held = &registry_of(cx->runtime)->waiting_polls;
        if (--*table_find(held, self->browser) == 0)
            tai_table_remove(held, self->browser);
        tai_runtime_lock(cx, false);
    }
    self->browser = 0;
    self->held_get = NULL;
    return held_get;
}

static void answer_held_get(struct poll_pipe *self, unsigned status)
{
    struct http_connection *held_get = take_held_get(self);
    answer(&held_get, status);
}

static void fail(struct poll_pipe *self, const char *why)
{
    self->layer.has_input = true;
    tai_layer_break(&self->layer, &(ta_error){TA_ELOST, "", why});
}

static void on_timer(ta_ctx *cx, struct timer *timer);

static void update(struct poll_pipe *self)
{
    ta_ctx *cx = self->layer.cx;
    uint64_t wait_ms =
        self->held_get ? self->wait_ms : (uint64_t)HEARTBEATS_UNTIL_LOST * cx->options.heartbeat_ms;
    self->layer.is_busy = !self->held_get;
    tai_timers_set(&cx->timers, &self->layer.timer, tai_loop_later(cx, wait_ms), on_timer);
    tai_layer_update(&self->layer);
}

static void on_timer(ta_ctx *cx, struct timer *timer)
{
    (void)cx;
    struct poll_pipe *self = container_of(timer, struct poll_pipe, layer.timer);
    if (!self->held_get) {
        fail(self, "the peer has stopped polling (option heartbeat_ms)");
        return;
    }
    answer_held_get(self, 204);
    update(self);
}

/* As a pipe. */

static ptrdiff_t read_posts(struct pipe *pipe, void *bytes, size_t room, struct error *error)
{
    struct poll_pipe *self = self_of(pipe);
    size_t size = tai_pipe_buffer_take(&self->layer.unread, bytes, room);
    if (pipe_buffer_size(&self->layer.unread) == 0)
        answer(&self->held_post, 204);
    return size > 0 ? (ptrdiff_t)size : tai_layer_stalled(&self->layer, self->has_ended, error);
}

static ptrdiff_t write_answer(struct pipe *pipe, const struct span *spans, size_t count,
                              struct error *error)
{
    struct poll_pipe *self = self_of(pipe);
    struct http_connection *held_get = self->held_get;
    if (self->layer.is_broken || !held_get)
        return tai_layer_stalled(&self->layer, false, error);
    size_t size = tai_spans_size(spans, count, poll_body_bytes(self->sent));
    take_held_get(self);
    self->sent += size;
    struct text head = tai_response_open(held_get, 200);
    text_add(&head, "Content-Type: application/octet-stream\r\nCache-Control: no-store\r\n");
    tai_response_frame(held_get, &head, size, true);
    tai_response_write(held_get, &head, spans, count, size, true);
    update(self);
    return (ptrdiff_t)size;
}

static void shut_down(struct pipe *pipe, const ta_error *cause)
{
    (void)cause;
    self_of(pipe)->is_shut = true;
    answer_held_get(self_of(pipe), 410);
}

static void describe_peer(struct pipe *pipe, struct pipe_peer *peer)
{
    *peer = self_of(pipe)->peer;
}

static void close_poll(struct pipe *pipe)
{
    struct poll_pipe *self = self_of(pipe);
    ta_ctx *cx = self->layer.cx;
    answer_held_get(self, 410);
    answer(&self->held_post, 410);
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
    struct poll_pipe *self = self_of(pipe);
    answer_held_get(self, 204);
    answer(&self->held_post, 204);
    bool has_moved = tai_layer_move(pipe, host);
    tai_runtime_lock(self->layer.cx, true);
    self->loop = host ? self->layer.cx->number : BETWEEN_LOOPS;
    tai_runtime_lock(self->layer.cx, false);
    if (host && has_moved)
        update(self);
    return has_moved;
}

static size_t memory_used(const struct pipe *pipe)
{
    const struct poll_pipe *self = container_of(pipe, struct poll_pipe, layer.pipe);
    return sizeof *self + tai_layer_memory(&self->layer);
}

/* Requests. */

static bool register_poll(struct poll_pipe *self, const struct pipe_peer *peer)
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

static struct poll_pipe *open_poll(ta_ctx *cx, const struct pipe_peer *peer)
{
    static const struct pipe_ops ops = {.read = read_posts,
                                        .write = write_answer,
                                        .want = tai_layer_want,
                                        .shutdown = shut_down,
                                        .peer = describe_peer,
                                        .close = close_poll,
                                        .move = move,
                                        .memory = memory_used};
    struct poll_pipe *self = tai_alloc_zeroed(sizeof *self);
    if (!self || !tai_layer_open(&self->layer, cx, NULL)) {
        ta_free(self);
        return NULL;
    }
    self->layer.pipe.ops = &ops;
    update(self);
    if (register_poll(self, peer))
        return self;
    close_poll(&self->layer.pipe);
    return NULL;
}

/* A link counts as a connection in the quota, in addition to those that carry its requests. */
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
    struct poll_pipe *self = open_poll(cx, &admission.peer);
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

static void take_post(struct poll_pipe *self, struct http_connection *http)
{
    struct buffer *body = &http->exchange.body;
    self->received += body->size;
    self->held_post = http;
    self->layer.unread = (struct pipe_buffer){*body, 0};
    *body = (struct buffer){0};
    if (pipe_buffer_size(&self->layer.unread) == 0)
        answer(&self->held_post, 204);
    tai_layer_update(&self->layer);
    self->layer.pipe.ready(self->layer.pipe.owner, 0);
}

static void serve(struct poll_pipe *self, struct http_connection *http)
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
        answer_held_get(self, 204);
        hold_get(self, http);
        update(self);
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
    struct poll_pipe *self = found ? container_of(found, struct poll_pipe, id) : NULL;
    unsigned loop = self ? self->loop : cx->number;
    tai_runtime_lock(cx, false);
    if (loop != cx->number)
        tai_http_connection_move(http, loop == BETWEEN_LOOPS ? cx->number : loop);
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
    struct poll_pipe *self = http->exchange.context;
    if (self && self->held_post == http)
        self->held_post = NULL;
    if (self && self->held_get == http) {
        take_held_get(self);
        update(self);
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
        tai_service_begin(http, &service, is_post && !is_new ? POLL_BODY_BYTES : 0);
}
