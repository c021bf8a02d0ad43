#include "client/poll.h"

#include "transport/closing_pipe.h"
#include "transport/poll.h"

#include <inttypes.h>
#include <stdio.h>
#include <tellask/heap.h>

struct poll_client {
    struct layer layer;
    struct secret_text link;
    struct http_client *receiver;
    struct http_client *sender;
    struct pipe_peer peer;
    uint64_t sent;
    uint64_t received;
    bool has_ended;
    bool must_send_end;
};

static struct poll_client *self_of(struct pipe *pipe)
{
    return container_of(pipe, struct poll_client, layer.pipe);
}

static void fail(struct poll_client *self, const ta_error *why)
{
    self->layer.has_input = true;
    tai_layer_break(&self->layer, why);
}

static void start_request(struct poll_client *self, const char *method, const struct span *spans,
                          size_t count, size_t size)
{
    bool is_get = strcmp(method, "GET") == 0;
    char fields[192];
    snprintf(fields, sizeof fields, "Tellask-Link: %s\r\nTellask-Offset: %" PRIu64 "\r\n%s",
             self->link.text, is_get ? self->received : self->sent,
             size > 0 ? "Content-Type: application/octet-stream\r\n" : "");
    if (!tai_http_client_request(is_get ? self->receiver : self->sender, method, fields, spans,
                                 count, size))
        fail(self, &tai_out_of_memory);
}

static void advance(struct poll_client *self)
{
    if (!self->layer.is_broken && !self->has_ended && !self->receiver->is_busy &&
        pipe_buffer_size(&self->layer.unread) == 0)
        start_request(self, "GET", NULL, 0, 0);
    if (self->must_send_end && !self->sender->is_busy) {
        self->must_send_end = false;
        start_request(self, "DELETE", NULL, 0, 0);
    }
    self->layer.is_busy = self->sender->is_busy;
    tai_layer_update(&self->layer);
}

/* Only a GET's status 410 ends the input. After a POST's, a GET may still bring the last bytes. */
static void on_answered(struct http_client *http, const ta_error *error)
{
    struct poll_client *self = http->owner;
    unsigned status = http->response.status;
    struct error refusal;
    if (error || (status != 200 && status != 204 && status != 410)) {
        if (!error)
            tai_http_client_refusal(http, &refusal);
        fail(self, error ? error : &refusal.view);
    } else if (http == self->receiver && status == 410) {
        self->has_ended = self->layer.has_input = true;
    } else if (http == self->receiver && status == 200 && !self->layer.is_broken) {
        self->received += http->body.size;
        self->layer.unread = (struct pipe_buffer){http->body, 0};
        http->body = (struct buffer){0};
    }
    advance(self);
}

static ptrdiff_t read_bytes(struct pipe *pipe, void *bytes, size_t room, struct error *error)
{
    struct poll_client *self = self_of(pipe);
    size_t size = tai_pipe_buffer_take(&self->layer.unread, bytes, room);
    advance(self);
    return size > 0 ? (ptrdiff_t)size : tai_layer_stalled(&self->layer, self->has_ended, error);
}

static ptrdiff_t write_bytes(struct pipe *pipe, const struct span *spans, size_t count,
                             struct error *error)
{
    struct poll_client *self = self_of(pipe);
    if (self->layer.is_broken || self->sender->is_busy)
        return tai_layer_stalled(&self->layer, false, error);
    size_t size = tai_spans_size(spans, count, poll_body_bytes(self->sent));
    start_request(self, "POST", spans, count, size);
    self->sent += size;
    advance(self);
    return (ptrdiff_t)size;
}

static void shut_down(struct pipe *pipe, const ta_error *cause)
{
    (void)cause;
    self_of(pipe)->must_send_end = true;
    advance(self_of(pipe));
}

static void describe_peer(struct pipe *pipe, struct pipe_peer *peer)
{
    *peer = self_of(pipe)->peer;
}

/* No GET is under way while input is unread, and that input may be the peer's goodbye. */
static bool has_hung_up(struct pipe *pipe)
{
    const struct poll_client *self = self_of(pipe);
    return pipe_buffer_size(&self->layer.unread) > 0 || pipe_has_hung_up(self->receiver->io.below);
}

static void close_pipe(struct pipe *pipe)
{
    struct poll_client *self = self_of(pipe);
    tai_http_client_close(self->receiver);
    tai_http_client_close(self->sender);
    tai_layer_close(&self->layer, false);
    ta_free(self);
}

struct pipe *tai_poll_pipe_open(struct http_client *http, const struct secret *link)
{
    static const struct pipe_ops ops = {.read = read_bytes,
                                        .write = write_bytes,
                                        .want = tai_layer_want,
                                        .shutdown = shut_down,
                                        .peer = describe_peer,
                                        .has_hung_up = has_hung_up,
                                        .close = close_pipe};
    ta_ctx *cx = http->io.cx;
    struct poll_client *self = tai_alloc_zeroed(sizeof *self);
    if (!self)
        return NULL;
    if (!tai_layer_open(&self->layer, cx, NULL) ||
        !(self->receiver =
              tai_http_client_open(cx, http->url, http->endpoint_owner, http->dial.timeout_ms))) {
        close_pipe(&self->layer.pipe);
        return NULL;
    }
    self->layer.pipe.ops = &ops;
    self->link = tai_secret_text(link);
    self->peer = http->peer;
    self->peer.certificate = NULL;
    self->sender = http;
    self->sender->done = self->receiver->done = on_answered;
    self->sender->owner = self->receiver->owner = self;
    advance(self);
    return &self->layer.pipe;
}
