#include "server/http/reading.h"

#include "server/admission.h"
#include "server/http/router.h"
#include "server/http/service.h"

enum {
    MAX_STEPS_PER_EVENT = 64,
    MIN_BODY_PROGRESS = 4096, /* bytes of a body, in each request_ms */
};

static bool take_body(struct http_reader *request, struct span piece)
{
    struct http_connection *http = container_of(request, struct http_connection, request);
    http->body_progress += piece.size;
    return http->exchange.service->take_body(http, piece);
}

/* Returns false if no input is available now. */
static bool get_input(struct http_connection *http, struct span *in)
{
    struct error error;
    ptrdiff_t size = tai_layer_peek(&http->io, in, &error);
    http->input_ended |= size == 0;
    if (size == PIPE_FAILED && error.view.code != TA_ELOST)
        ta_log(http->io.cx, "%s: %s; closing", http->peer.address, error.view.message);
    if (size == PIPE_FAILED)
        http_connection_close(http);
    return size > 0;
}

/* Some clients send a line ending after a body. If it were buffered, it would hide a hang-up. */
static void keep_next_request(struct http_connection *http, struct span in)
{
    while (in.size > 0 && (*span_text(in) == '\r' || *span_text(in) == '\n'))
        in = span_from(in, 1);
    tai_layer_keep(&http->io, in);
}

static void read_request(struct http_connection *http)
{
    struct http_reader *request = &http->request;
    struct span in = pipe_buffer_bytes(&http->io.unread);
    if (!request->is_complete && !get_input(http, &in)) {
        if (http->input_ended && request->head.size > 0 && !http_connection_is_leaving(http))
            tai_service_reject(http, 400, "the request is cut off");
        else if (http->input_ended)
            http_connection_close(http);
        return;
    }
    enum http_event event = tai_http_read(request, &in);

    /* The body usually comes with the head. Reading it now saves buffering it. */
    if (event == READ_HEAD && !request->upgrades) {
        tai_router_dispatch(http);
        event = http->exchange.service ? tai_http_read(request, &in) : READ_MORE;
    }
    if (event == READ_END)
        keep_next_request(http, in);
    else
        tai_layer_keep(&http->io, in);
    if (event == READ_HEAD) {
        tai_router_dispatch(http);
    } else if (event == READ_END) {
        tai_http_connection_set_state(http, HTTP_RUNNING);
        http->exchange.service->run(http);
    } else if (event == READ_FAULT) {
        tai_service_reject(http, request->fault, request->problem);
    } else if (http->state == HTTP_IDLE && request->framing > 0) {
        tai_http_connection_set_state(http, HTTP_READING_HEAD);
    }
}

static void look_for_hang_up(struct http_connection *http)
{
    const struct http_service *service = http->exchange.service;
    struct span in;
    if (get_input(http, &in))
        keep_next_request(http, in);
    else if (http->input_ended && service->hang_up)
        service->hang_up(http);
}

static bool takes_input(const struct http_connection *http)
{
    return !http_connection_is_leaving(http) && http->state != HTTP_RUNNING &&
           !layer_is_congested(&http->io);
}

static void on_ready(void *owner, unsigned events)
{
    struct http_connection *http = owner;
    const struct http_exchange *exchange = &http->exchange;
    ta_ctx *cx = http->io.cx;
    http->heard_at = cx->host->tick(cx->host);
    if (unlikely(cx->memory.is_overfull))
        events &= ~(unsigned)PIPE_READ;
    if ((events & PIPE_WRITE) && !http_connection_is_leaving(http)) {
        tai_timers_clear(&cx->timers, &http->io.timer); /* the peer has read something */
        if (http->state == HTTP_RUNNING && exchange->service->write_more)
            exchange->service->write_more(http);
    }
    if ((events & PIPE_READ) && http->state == HTTP_RUNNING)
        look_for_hang_up(http);
    bool has_input = events & PIPE_READ;
    for (int i = 0; i < MAX_STEPS_PER_EVENT && has_input && takes_input(http); i++) {
        read_request(http);
        has_input = pipe_buffer_size(&http->io.unread) > 0 || http->request.is_complete;
    }
    if (http->io.is_broken)
        http_connection_close(http);
    tai_http_connection_update(http);
}

static void on_timeout(ta_ctx *cx, struct timer *timer)
{
    (void)cx;
    struct http_connection *http = container_of(timer, struct http_connection, io.timer);
    bool is_in_request = http->state == HTTP_READING_BODY ||
                         (http->state == HTTP_READING_HEAD && http->request.head.size > 0);
    if (http_connection_is_leaving(http))
        return;
    if (http->awaits_reader || !is_in_request)
        http_connection_close(http);
    else if (http->state == HTTP_READING_BODY && http->body_progress >= MIN_BODY_PROGRESS)
        tai_http_connection_update(http);
    else
        tai_service_reject(http, 408, "the request came too slowly (option request_ms)");
}

/* A TLS socket without HTTP uses an HTTP connection only until its TLS handshake is done. */
static void on_tls_handshake(void *owner, unsigned events)
{
    (void)events;
    struct http_connection *http = owner;
    struct pipe *pipe = http->io.below;
    struct admission admission = {.quota = http->io.quota};
    struct error error;
    if (http_connection_is_leaving(http))
        return;
    http_connection_close(http);
    if (pipe->ops->connected(pipe, &error) != TA_OK) {
        if (error.view.code != TA_ELOST)
            ta_log(http->io.cx, "%s: %s; closing", http->peer.address, error.view.message);
        return;
    }
    http->io.below = NULL;
    http->io.quota = 0;
    pipe->ops->peer(pipe, &admission.peer);
    tai_admission_admit_at(http->io.cx, http->socket, pipe, &admission);
}

void tai_http_accept(ta_ctx *cx, struct listening_socket *socket, struct pipe *pipe,
                     const struct admission *admission)
{
    struct http_connection *http =
        tai_http_connection_open(cx, socket, pipe, admission, on_timeout);
    if (!http)
        return;
    http->io.pipe = (struct pipe){.ready = on_ready, .owner = http};
    http->request.take_body = take_body;
    if (socket->url.scheme == SCHEME_HTTP) {
        tai_http_connection_update(http);
        return;
    }
    pipe->ready = on_tls_handshake;
    pipe->owner = http;
    pipe->ops->want(pipe, PIPE_WRITE, &cx->error);
}
