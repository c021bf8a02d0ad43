#include "client/http_client.h"

#include "base/text.h"
#include "transport/closing_pipe.h"
#include "transport/poll.h"

#include <tellask/heap.h>

static void hang_up(struct http_client *self)
{
    struct layer *io = &self->io;
    if (io->below)
        io->below->ops->close(io->below);
    tai_layer_restart(io, NULL);
}

static void finish(struct http_client *self, const ta_error *error)
{
    if (error || (self->response.status != 101 &&
                  (!self->response.keeps_alive || pipe_buffer_size(&self->io.unread) > 0)))
        hang_up(self);
    self->is_busy = false;
    self->done(self, error);
}

static bool take_body(struct http_reader *response, struct span piece)
{
    return tai_buffer_append(&container_of(response, struct http_client, response)->body,
                             piece.bytes, piece.size);
}

static enum http_event read_response(struct http_client *self, struct span *in)
{
    struct http_reader *response = &self->response;
    size_t most = size_max(self->io.cx->options.limits.max_message_bytes, POLL_BODY_BYTES);
    for (;;) {
        enum http_event event = tai_http_read(response, in);
        if (event == READ_HEAD)
            tai_http_allow_body(response, most, self->url->compresses);
        else if (event == READ_END && response->status < 200 && response->status != 101)
            tai_http_reset(response);
        else
            return event;
    }
}

/* Input or an end of input between requests makes the connection useless, so it is closed. */
static void on_ready(void *owner, unsigned events)
{
    struct http_client *self = owner;
    struct span in;
    struct error error;
    ptrdiff_t size = self->io.below && (events & PIPE_READ) ? tai_layer_peek(&self->io, &in, &error)
                                                            : PIPE_AGAIN;
    if (size == PIPE_AGAIN)
        return;
    if (!self->is_busy || self->request.size > 0) {
        hang_up(self);
        return;
    }
    enum http_event event = size > 0 ? read_response(self, &in) : READ_FAULT;
    tai_layer_keep(&self->io, in);
    if (size == 0 && tai_http_finish(&self->response))
        event = READ_END;
    if (size == 0)
        tai_error_set(&error, TA_ELOST, "the server closed the connection");
    if (size > 0 && event == READ_FAULT)
        tai_error_set(&error, TA_EPROTOCOL, "the server's response: %s", self->response.problem);
    if (event != READ_MORE)
        finish(self, event == READ_END ? NULL : &error.view);
}

static void send_request(struct http_client *self)
{
    tai_layer_send(&self->io, (struct span){self->request.bytes, self->request.size}, false);
    tai_buffer_free(&self->request);
    tai_layer_want(&self->io.pipe, PIPE_READ, NULL);
}

static void dialed(struct dial *dial, struct pipe *pipe, const ta_error *error)
{
    struct http_client *self = container_of(dial, struct http_client, dial);
    if (!pipe) {
        tai_buffer_free(&self->request);
        finish(self, error);
        return;
    }
    tai_layer_restart(&self->io, pipe);
    pipe->ops->peer(pipe, &self->peer);
    send_request(self);
}

/* Reads first, because the server may have closed the connection while the loop was not running. */
static void start(ta_ctx *cx, struct task *task)
{
    (void)cx;
    struct http_client *self = container_of(task, struct http_client, start);
    on_ready(self, PIPE_READ);
    if (self->io.below && !self->io.is_broken) {
        send_request(self);
        return;
    }
    hang_up(self);
    tai_dial_start(&self->dial, self->url, self->dial.timeout_ms);
}

static void add_head(const struct http_client *self, struct text *head, const char *method,
                     const char *fields, size_t size)
{
    const struct url *url = self->url;
    text_add(head, method);
    text_add(head, " ");
    text_add_span(head, url->path);
    text_add(head, *url->place ? " HTTP/1.1\r\nHost: " : " HTTP/1.1\r\nHost: localhost");
    text_add_span(head, url->authority);
    text_add(head, "\r\n");
    text_add(head, fields);
    if (self->endpoint_owner->token) {
        text_add(head, "Authorization: Bearer ");
        text_add(head, self->endpoint_owner->token);
        text_add(head, "\r\n");
    }
    if (url->dialect_choice == DIALECT_PLAIN && *self->endpoint_owner->session.text)
        http_add_field(head, "Tellask-Session", span_of(self->endpoint_owner->session.text));
    if (url->compresses)
        text_add(head, "Accept-Encoding: gzip\r\n");
    if (strcmp(method, "POST") == 0) {
        text_add(head, "Content-Length: ");
        tai_text_add_number(head, size, 10);
        text_add(head, "\r\n");
    }
    text_add(head, "\r\n");
}

bool tai_http_client_request(struct http_client *self, const char *method, const char *fields,
                             const struct span *spans, size_t count, size_t size)
{
    struct text head = {.capacity = strlen(self->url->text) + strlen(fields) + KIB};
    if (!tai_buffer_reserve(&self->request, head.capacity + size))
        return false;
    head.bytes = (char *)self->request.bytes;
    add_head(self, &head, method, fields, size);
    self->request.size =
        head.size + tai_spans_gather(spans, count, 0, self->request.bytes + head.size, size);
    tai_http_reset(&self->response);
    tai_buffer_free(&self->body);
    self->is_busy = true;
    task_queue(&self->io.cx->tasks, &self->start);
    return true;
}

void tai_http_client_abandon(struct http_client *self)
{
    tai_dial_cancel(&self->dial);
    list_remove(&self->start.link);
    tai_buffer_free(&self->request);
    hang_up(self);
    self->is_busy = false;
}

int tai_http_client_refusal(const struct http_client *self, struct error *error)
{
    unsigned status = self->response.status;
    struct span body = {self->body.bytes, self->body.size};
    struct span line = tai_span_cut(&body, '\n');
    char words[200] = "";
    struct span type = http_field(&self->response, FIELD_CONTENT_TYPE);
    if (tai_span_begins(type, "text/plain") || tai_span_begins(type, "application/json") ||
        tai_span_begins(type, "application/problem+json"))
        tai_text_escape(words, sizeof words, line.bytes, line.size, false);
    return tai_error_set(error, status == 401 || status == 403 ? TA_EDENIED : TA_ELOST,
                         "the server answered %u %s%s%s", status, tai_http_reason(status),
                         *words ? ": " : "", words);
}

struct http_client *tai_http_client_open(ta_ctx *cx, struct url *url,
                                         struct endpoint_owner *endpoint_owner, uint32_t timeout_ms)
{
    struct http_client *self = tai_alloc_zeroed(sizeof *self);
    if (!self || !tai_timers_reserve(&cx->timers, 1)) {
        ta_free(self);
        return NULL;
    }
    self->endpoint_owner = endpoint_owner;
    self->url = url;
    self->io.pipe = (struct pipe){.ready = on_ready, .owner = self};
    self->dial = (struct dial){.cx = cx, .done = dialed, .timeout_ms = timeout_ms};
    self->start.run = start;
    self->response = (struct http_reader){.reads_responses = true,
                                          .max_head = cx->options.limits.max_head_bytes,
                                          .take_body = take_body};
    if (tai_layer_open(&self->io, cx, NULL))
        return self;
    tai_http_client_close(self);
    return NULL;
}

void tai_http_client_close(struct http_client *self)
{
    if (!self)
        return;
    tai_dial_cancel(&self->dial);
    tai_timers_unreserve(&self->dial.cx->timers, 1);
    list_remove(&self->start.link);
    tai_layer_close(&self->io, false);
    tai_http_free(&self->response);
    tai_buffer_free(&self->body);
    tai_buffer_free(&self->request);
    ta_free(self);
}
