/*
 * POST, on the client: a pipe on which each message is a request. They go one at a time, since only
 * that keeps their order.
 */
#include "net/http_dial.h"
#include "net/metadata_headers.h"

#include <tellask/heap.h>

struct poster {
    struct layer layer;
    struct fetcher *fetcher;
    struct pipe_peer peer;
    struct buffer fields; /* of the next request, with a NUL, if it has metadata */
    bool has_ended;       /* the output; or the session, and with it the references */
};

static struct poster *self_of(struct pipe *pipe)
{
    return container_of(pipe, struct poster, layer.pipe);
}

const char *tai_post_type(const struct url *url)
{
    return url->format == TA_JSON ? "Content-Type: application/json\r\n"
                                  : "Content-Type: application/msgpack\r\n";
}

/* Some servers give a call's error a status of its own. */
bool tai_post_is_answered(const struct fetcher *fetcher)
{
    unsigned status = fetcher->response.status;
    return status / 100 == 2 ||
           (status != 401 && status != 403 && fetcher->body.size > 0 &&
            tai_span_begins(http_field(&fetcher->response, FIELD_CONTENT_TYPE), "application/"));
}

static void settle(struct poster *self)
{
    struct layer *layer = &self->layer;
    layer->is_busy = self->fetcher->is_busy || backlog_size(&layer->unread) > 0 || self->has_ended;
    layer->has_input = layer->is_broken || (self->has_ended && !self->fetcher->is_busy);
    tai_layer_settle(layer);
}

static void on_answered(struct fetcher *fetcher, const ta_error *error)
{
    struct poster *self = fetcher->owner;
    struct span session = http_field(&fetcher->response, FIELD_SESSION);
    struct error refusal;
    if (!error && tai_post_is_answered(fetcher)) {
        tai_buffer_free(&self->layer.unread.buffer);
        self->layer.unread = (struct backlog){fetcher->body, 0};
        fetcher->body = (struct buffer){0};
    } else {
        if (!error)
            tai_fetcher_refusal(fetcher, &refusal);
        tai_layer_break(&self->layer, error ? error : &refusal.view);
    }
    if (!error && session.bytes) {
        self->has_ended |= session.size != SECRET_DIGITS;
        fetcher->client->keep_session(fetcher->client, session);
    }
    settle(self);
}

static ptrdiff_t read_answer(struct pipe *pipe, void *bytes, size_t room, size_t limit,
                             unsigned *marks, struct error *error)
{
    (void)limit;
    struct poster *self = self_of(pipe);
    size_t size = tai_backlog_take(&self->layer.unread, bytes, room);
    *marks = size > 0 && backlog_size(&self->layer.unread) == 0 ? MESSAGE_ENDS : 0;
    settle(self);
    return size > 0 ? (ptrdiff_t)size
                    : tai_layer_stalled(&self->layer, self->layer.has_input, error);
}

static bool set_metadata(struct pipe *pipe, struct span metadata)
{
    struct poster *self = self_of(pipe);
    const char *type = tai_post_type(self->fetcher->url);
    self->fields.size = 0;
    return tai_metadata_to_headers(metadata, &self->fields) &&
           tai_buffer_append(&self->fields, type, strlen(type) + 1);
}

static ptrdiff_t write_request(struct pipe *pipe, struct span message, bool is_text,
                               bool is_followed, struct error *error)
{
    (void)is_text;
    (void)is_followed;
    struct poster *self = self_of(pipe);
    if (self->layer.is_broken || self->layer.is_busy)
        return tai_layer_stalled(&self->layer, false, error);
    const char *fields = self->fields.size > 0 ? (const char *)self->fields.bytes
                                               : tai_post_type(self->fetcher->url);
    if (!tai_fetch(self->fetcher, "POST", fields, &message, 1, message.size))
        tai_layer_break(&self->layer, &tai_out_of_memory);
    self->fields.size = 0;
    settle(self);
    return self->layer.is_broken ? tai_layer_failure(&self->layer, error) : (ptrdiff_t)message.size;
}

static void shut_down(struct pipe *pipe, const ta_error *cause)
{
    (void)cause;
    self_of(pipe)->has_ended = true;
    settle(self_of(pipe));
}

static void describe_peer(struct pipe *pipe, struct pipe_peer *peer)
{
    *peer = self_of(pipe)->peer;
}

static void close_poster(struct pipe *pipe)
{
    struct poster *self = self_of(pipe);
    tai_fetcher_close(self->fetcher);
    tai_layer_close(&self->layer, false);
    tai_buffer_free(&self->fields);
    ta_free(self);
}

struct pipe *tai_post_pipe(struct fetcher *fetcher)
{
    static const struct pipe_ops ops = {.want = tai_layer_want,
                                        .shutdown = shut_down,
                                        .peer = describe_peer,
                                        .close = close_poster,
                                        .read_message = read_answer,
                                        .write_message = write_request,
                                        .set_metadata = set_metadata};
    struct poster *self = tai_alloc_zeroed(sizeof *self);
    if (!self || !tai_layer_open(&self->layer, fetcher->io.cx, NULL)) {
        ta_free(self);
        return NULL;
    }
    self->layer.pipe.ops = &ops;
    self->fetcher = fetcher;
    self->peer = fetcher->peer;
    self->peer.certificate = NULL;
    fetcher->done = on_answered;
    fetcher->owner = self;
    return &self->layer.pipe;
}
