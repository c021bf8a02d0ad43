#include "net/pipe_link.h"

#include <tellask/heap.h>

struct pipe_link {
    struct link link;
    struct pipe *pipe;
    struct channel *channel;
    struct pipe_peer peer;
    unsigned wanted;
    bool watched;
    bool congested; /* the pipe took less than it was offered, and has not said that it is ready */
    bool shut;
};

static void write_some(struct pipe_link *self)
{
    struct channel *channel = self->channel;
    while (channel_unwritten(channel) > 0 && !self->congested && !channel->out.lost) {
        struct span spans[16];
        size_t count =
            tai_queue_read(&channel->out.queue, channel->out.written, spans, count_of(spans));
        size_t offered = 0;
        for (size_t i = 0; i < count; i++)
            offered += spans[i].size;

        struct error error;
        ptrdiff_t written = self->pipe->ops->write(self->pipe, spans, count, &error);
        if (written == PIPE_FAILED)
            tai_channel_output_lost(channel, &error.view);
        else if (written > 0)
            tai_channel_wrote(channel, (size_t)written);
        self->congested = written < (ptrdiff_t)offered;
    }
}

static void update(struct link *link)
{
    struct pipe_link *self = container_of(link, struct pipe_link, link);
    struct channel *channel = self->channel;
    write_some(self);
    if (unlikely(channel_output_is_over(channel)) && !self->shut) {
        self->shut = true;
        self->pipe->ops->shutdown(self->pipe);
    }

    unsigned wanted = (channel_wants_input(channel) ? PIPE_READ : 0U) |
                      (self->congested && !channel->out.lost ? PIPE_WRITE : 0U);
    if (likely(self->watched && wanted == self->wanted))
        return;
    struct error error;
    self->watched = true;
    self->wanted = wanted;
    if (self->pipe->ops->want(self->pipe, wanted, &error) != TA_OK)
        tai_channel_doom(channel, &error.view);
}

/* One read a pass, so that one peer cannot keep the loop from the others. */
static void read_some(struct pipe_link *self)
{
    struct channel *channel = self->channel;
    size_t room;
    uint8_t *space = channel_input_space(channel, &room);
    if (!space) {
        tai_channel_doom(channel, &tai_out_of_memory);
        return;
    }
    struct error error;
    ptrdiff_t size = self->pipe->ops->read(self->pipe, space, room, &error);
    tai_channel_received(channel, size > 0 ? (size_t)size : 0);
    if (size == 0 || size == PIPE_FAILED)
        tai_channel_input_ended(channel, size == 0 ? NULL : &error.view);
}

static void ready(void *owner, unsigned events)
{
    struct pipe_link *self = owner;
    struct channel *channel = self->channel;
    if (events & PIPE_WRITE) {
        self->congested = false;
        task_queue(&channel->cx->flushes, &channel->out.flush);
    }
    if ((events & PIPE_READ) && channel_wants_input(channel))
        read_some(self);
    if (unlikely(events & PIPE_BROKEN))
        tai_channel_output_lost(channel, &(ta_error){TA_ELOST, "", "the peer has gone"});
}

static void close_link(struct link *link)
{
    struct pipe_link *self = container_of(link, struct pipe_link, link);
    self->pipe->ops->close(self->pipe);
    ta_free(self);
}

struct channel *tai_pipe_link_open(ta_ctx *cx, struct pipe *pipe, struct channel_owner *owner,
                                   struct channel_options options)
{
    struct pipe_link *self = ta_alloc(sizeof *self);
    if (!self) {
        pipe->ops->close(pipe);
        return NULL;
    }
    *self = (struct pipe_link){.link = {update, close_link}, .pipe = pipe};
    pipe->ready = ready;
    pipe->owner = self;
    pipe->ops->peer(pipe, &self->peer);
    self->channel = tai_channel_open(cx, &self->link, &self->peer, owner, options);
    if (self->channel)
        return self->channel;
    close_link(&self->link);
    return NULL;
}
