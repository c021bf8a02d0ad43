/*
 * Long polling, on the client: a pipe over two connections, one to receive and one to send.
 */
#include "transport/poll.h"
#include "client/http_dial.h"

#include <inttypes.h>
#include <stdio.h>
#include <tellask/heap.h>

struct poller {
    struct layer layer;
    struct secret_text link;
    struct http_client *getter;
    struct http_client *poster;
    struct pipe_peer peer;
    uint64_t sent;
    uint64_t received;
    bool has_ended;
    bool owes_end;
};

static struct poller *self_of(struct pipe *pipe)
{
    return container_of(pipe, struct poller, layer.pipe);
}

static void fail(struct poller *self, const ta_error *why)
{
    self->layer.has_input = true;
    tai_layer_break(&self->layer, why);
}

static void request(struct poller *self, const char *method, const struct span *spans, size_t count,
                    size_t size)
{
    bool is_get = strcmp(method, "GET") == 0;
    char fields[192];
    snprintf(fields, sizeof fields, "Tellask-Link: %s\r\nTellask-Offset: %" PRIu64 "\r\n%s",
             self->link.text, is_get ? self->received : self->sent,
             size > 0 ? "Content-Type: application/octet-stream\r\n" : "");
    if (!tai_http_client_request(is_get ? self->getter : self->poster, method, fields, spans, count,
                                 size))
        fail(self, &tai_out_of_memory);
}

static void go_on(struct poller *self)
{
    if (!self->layer.is_broken && !self->has_ended && !self->getter->is_busy &&
        pipe_buffer_size(&self->layer.unread) == 0)
        request(self, "GET", NULL, 0, 0);
    if (self->owes_end && !self->poster->is_busy) {
        self->owes_end = false;
        request(self, "DELETE", NULL, 0, 0);
    }
    self->layer.is_busy = self->poster->is_busy;
    tai_layer_update(&self->layer);
}

/* When a POST finds the link gone, a GET may still be bringing the last of it. */
static void on_answered(struct http_client *fetcher, const ta_error *error)
{
    struct poller *self = fetcher->owner;
    unsigned status = fetcher->response.status;
    struct error refusal;
    if (error || (status != 200 && status != 204 && status != 410)) {
        if (!error)
            tai_http_client_refusal(fetcher, &refusal);
        fail(self, error ? error : &refusal.view);
    } else if (fetcher == self->getter && status == 410) {
        self->has_ended = self->layer.has_input = true;
    } else if (fetcher == self->getter && status == 200 && !self->layer.is_broken) {
        self->received += fetcher->body.size;
        self->layer.unread = (struct pipe_buffer){fetcher->body, 0};
        fetcher->body = (struct buffer){0};
    }
    go_on(self);
}

static ptrdiff_t read_answers(struct pipe *pipe, void *bytes, size_t room, struct error *error)
{
    struct poller *self = self_of(pipe);
    size_t size = tai_pipe_buffer_take(&self->layer.unread, bytes, room);
    go_on(self);
    return size > 0 ? (ptrdiff_t)size : tai_layer_stalled(&self->layer, self->has_ended, error);
}

static ptrdiff_t write_post(struct pipe *pipe, const struct span *spans, size_t count,
                            struct error *error)
{
    struct poller *self = self_of(pipe);
    if (self->layer.is_broken || self->poster->is_busy)
        return tai_layer_stalled(&self->layer, false, error);
    size_t size = tai_spans_size(spans, count, poll_body_bytes(self->sent));
    request(self, "POST", spans, count, size);
    self->sent += size;
    go_on(self);
    return (ptrdiff_t)size;
}

static void shut_down(struct pipe *pipe, const ta_error *cause)
{
    (void)cause;
    self_of(pipe)->owes_end = true;
    go_on(self_of(pipe));
}

static void describe_peer(struct pipe *pipe, struct pipe_peer *peer)
{
    *peer = self_of(pipe)->peer;
}

/* Without a GET under way, what the last one brought has yet to be read, and may be a goodbye. */
static bool has_hung_up(struct pipe *pipe)
{
    const struct poller *self = self_of(pipe);
    return pipe_buffer_size(&self->layer.unread) > 0 || pipe_has_hung_up(self->getter->io.below);
}

static void close_poller(struct pipe *pipe)
{
    struct poller *self = self_of(pipe);
    tai_http_client_close(self->getter);
    tai_http_client_close(self->poster);
    tai_layer_close(&self->layer, false);
    ta_free(self);
}

struct pipe *tai_poll_pipe(struct http_client *fetcher, const struct secret *link)
{
    static const struct pipe_ops ops = {.read = read_answers,
                                        .write = write_post,
                                        .want = tai_layer_want,
                                        .shutdown = shut_down,
                                        .peer = describe_peer,
                                        .has_hung_up = has_hung_up,
                                        .close = close_poller};
    ta_ctx *cx = fetcher->io.cx;
    struct poller *self = tai_alloc_zeroed(sizeof *self);
    if (!self)
        return NULL;
    if (!tai_layer_open(&self->layer, cx, NULL) ||
        !(self->getter =
              tai_http_client_open(cx, fetcher->url, fetcher->client, fetcher->dial.timeout_ms))) {
        close_poller(&self->layer.pipe);
        return NULL;
    }
    self->layer.pipe.ops = &ops;
    self->link = tai_secret_text(link);
    self->peer = fetcher->peer;
    self->peer.certificate = NULL;
    self->poster = fetcher;
    self->poster->done = self->getter->done = on_answered;
    self->poster->owner = self->getter->owner = self;
    go_on(self);
    return &self->layer.pipe;
}
