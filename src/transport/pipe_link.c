#include "transport/pipe_link.h"

#include "rpc/input.h"
#include "rpc/output.h"
#include "session/quota.h"
#include "transport/plain_dialect.h"

#include <tellask/heap.h>

struct pipe_link {
    struct link link;
    struct pipe *pipe;
    uint32_t message_left; /* of the plain message that is being written */
    uint32_t quota;
    uint8_t wanted;
    bool is_watched;
    bool is_congested; /* the pipe took less than it was offered, and is not yet ready again */
    bool is_broken;
    bool is_shut;
};

static const ta_error gone = {TA_ELOST, "", "the peer has gone"};

static struct endpoint *endpoint_of(const struct pipe_link *self)
{
    return &self->link.connection->endpoint;
}

static ALWAYS_INLINE void update_account(const struct pipe_link *self)
{
    struct account *account = &endpoint_of(self)->account;
    size_t bytes = pipe_memory(self->pipe);
    if (bytes != account->transport_bytes)
        tai_account_set_transport_bytes(account, bytes);
}

/* A connection that can resume goes on reading, since the remaining input may hold a goodbye. */
static void lose_output(struct pipe_link *self, const ta_error *error)
{
    self->is_broken = true;
    if (!connection_can_resume(self->link.connection))
        tai_endpoint_output_lost(endpoint_of(self), error);
}

/* Whether the next output is in a plain dialect, as the handshake of a native connection is too. */
static bool is_plain_output(const struct endpoint *endpoint)
{
    return endpoint->dialect->message_size || endpoint->out.written < endpoint->out.dialect_start;
}

static ptrdiff_t write_once(struct pipe_link *self, size_t *offered, struct error *error)
{
    struct endpoint *endpoint = endpoint_of(self);
    struct span spans[SPANS_PER_WRITE];
    size_t count =
        tai_queue_read(&endpoint->out.queue, endpoint->out.written, spans, count_of(spans));
    if (likely(!endpoint->options.pipe_has_messages) || !is_plain_output(endpoint)) {
        for (size_t i = 0; i < count; i++)
            *offered += spans[i].size;
        return self->pipe->ops->write(self->pipe, spans, count, error);
    }
    if (self->message_left == 0)
        self->message_left =
            (uint32_t)plain_dialect(endpoint->options.coding.format)->message_size(spans[0]);
    *offered = self->message_left;
    ptrdiff_t written = self->pipe->ops->write_message(
        self->pipe, (struct span){spans->bytes, *offered}, endpoint_is_text(endpoint),
        endpoint_unwritten(endpoint) > *offered, error);
    self->message_left -= written > 0 ? (uint32_t)written : 0;
    return written;
}

static void write_some(struct pipe_link *self)
{
    struct endpoint *endpoint = endpoint_of(self);
    while (endpoint_unwritten(endpoint) > 0 && !self->is_congested && !self->is_broken &&
           !endpoint->output_lost && !endpoint->login.is_held) {
        size_t offered = 0;
        struct error error;
        ptrdiff_t written = write_once(self, &offered, &error);
        if (written == PIPE_FAILED)
            lose_output(self, &error.view);
        else if (written > 0)
            tai_endpoint_wrote(endpoint, (size_t)written);
        self->is_congested = written < (ptrdiff_t)offered;
    }
}

static void update(struct link *link)
{
    struct pipe_link *self = container_of(link, struct pipe_link, link);
    struct endpoint *endpoint = endpoint_of(self);
    if (unlikely(self->is_broken))
        lose_output(self, &gone);
    write_some(self);
    if (unlikely(connection_output_is_over(link->connection)) && !self->is_shut) {
        self->is_shut = true;
        self->pipe->ops->shutdown(self->pipe, endpoint->cause);
    }
    update_account(self);

    unsigned wanted = (endpoint_wants_input(endpoint) ? PIPE_READ : 0U) |
                      (self->is_congested && !self->is_broken ? PIPE_WRITE : 0U);
    if (likely(self->is_watched && wanted == self->wanted))
        return;
    struct error error;
    self->is_watched = true;
    self->wanted = (uint8_t)wanted;
    if (self->pipe->ops->want(self->pipe, wanted, &error) != TA_OK)
        tai_endpoint_fail(endpoint, &error.view);
}

/*
 * Reads once, so that one peer cannot monopolize the loop. Returns true if that read has left
 * further messages in the pipe.
 */
static bool read_some(struct pipe_link *self)
{
    struct endpoint *endpoint = endpoint_of(self);
    size_t room;
    uint8_t *space = endpoint_input_space(endpoint, &room);
    if (!space) {
        tai_endpoint_fail(endpoint, &tai_out_of_memory);
        return false;
    }
    struct error error;
    const struct pipe_ops *ops = self->pipe->ops;
    bool pipe_has_messages = endpoint_reads_messages(endpoint);
    unsigned marks = 0;
    ptrdiff_t size = pipe_has_messages
                         ? ops->read_message(self->pipe, space, room,
                                             endpoint->limits->max_message_bytes, &marks, &error)
                         : ops->read(self->pipe, space, room, &error);
    endpoint->in.is_whole = marks & MESSAGE_ENDS;
    tai_connection_received(self->link.connection, size > 0 ? (size_t)size : 0);
    if (size != 0 && size != PIPE_FAILED)
        return (marks & MESSAGE_IS_FOLLOWED) && !endpoint->cx->stopwatch.is_late;
    if (pipe_has_messages)
        tai_input_consume(&endpoint->in.bytes, &endpoint->account, input_size(&endpoint->in.bytes));
    tai_connection_input_ended(self->link.connection, size == 0 ? NULL : &error.view);
    return false;
}

static void ready(void *owner, unsigned events)
{
    struct pipe_link *self = owner;
    struct endpoint *endpoint = endpoint_of(self);
    if (events & PIPE_WRITE) {
        self->is_congested = false;
        endpoint_flush_soon(endpoint);
    }
    while ((events & PIPE_READ) && endpoint_wants_input(endpoint) &&
           !endpoint->cx->memory.is_overfull && read_some(self))
        continue;
    update_account(self);
    if (unlikely(events & PIPE_BROKEN))
        lose_output(self, &gone);
}

static void close_link(struct link *link)
{
    struct pipe_link *self = container_of(link, struct pipe_link, link);
    tai_quota_leave(endpoint_of(self)->cx, self->quota);
    self->pipe->ops->close(self->pipe);
    ta_free(self);
}

static bool has_hung_up(struct link *link)
{
    return pipe_has_hung_up(container_of(link, struct pipe_link, link)->pipe);
}

static bool is_sending(struct link *link)
{
    return pipe_is_sending(container_of(link, struct pipe_link, link)->pipe);
}

struct connection *tai_pipe_link_open(ta_ctx *cx, struct pipe *pipe, const struct pipe_peer *peer,
                                      struct endpoint_owner *owner,
                                      struct connection_options options)
{
    struct pipe_link *self = ta_alloc(sizeof *self);
    if (self)
        *self = (struct pipe_link){.link = {.update = update,
                                            .close = close_link,
                                            .has_hung_up = has_hung_up,
                                            .is_sending = is_sending},
                                   .pipe = pipe};
    pipe->ready = ready;
    pipe->owner = self;
    options.endpoint.pipe_has_messages = pipe->ops->read_message != NULL;
    if (self && tai_connection_open(cx, &self->link, peer, owner, options))
        return self->link.connection;
    pipe->ops->close(pipe);
    ta_free(self);
    return NULL;
}

void tai_pipe_link_set_quota(struct connection *connection, uint32_t quota)
{
    container_of(connection->link, struct pipe_link, link)->quota = quota;
}

struct pipe *tai_pipe_link_take(struct connection *connection, uint32_t *quota)
{
    struct pipe_link *self = container_of(connection->link, struct pipe_link, link);
    struct pipe *pipe = self->pipe;
    *quota = self->quota;
    connection->link = &tai_no_link;
    ta_free(self);
    return pipe;
}
