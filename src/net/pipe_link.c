#include "net/pipe_link.h"

#include "rpc/quota.h"

#include <tellask/heap.h>

struct pipe_link {
    struct link link;
    struct pipe *pipe;
    uint32_t message_left; /* of the plain message that is being written */
    uint32_t quota;
    uint8_t wanted;
    bool watched;
    bool congested; /* the pipe took less than it was offered, and has not said that it is ready */
    bool broken;
    bool shut;
};

static const ta_error gone = {TA_ELOST, "", "the peer has gone"};

static ALWAYS_INLINE void weigh(const struct pipe_link *self)
{
    struct account *account = &self->link.channel->account;
    size_t weight = pipe_weight(self->pipe);
    if (weight != account->weight)
        tai_account_reweigh(account, weight);
}

/* A channel that can resume goes on reading, since a goodbye may be among what is left. */
static void lose_output(struct pipe_link *self, const ta_error *error)
{
    self->broken = true;
    if (!channel_can_resume(self->link.channel))
        tai_channel_output_lost(self->link.channel, error);
}

size_t tai_link_message_size(const struct channel *channel, struct span bytes)
{
    if (channel_is_text(channel))
        return (size_t)((const char *)memchr(bytes.bytes, '\n', bytes.size) -
                        (const char *)bytes.bytes) +
               1;
    struct scan scan = SCAN_START;
    struct error unused;
    tai_msgpack_scan(&scan, bytes.bytes, bytes.size, SIZE_MAX / 2, &unused);
    return scan.size;
}

static ptrdiff_t write_once(struct pipe_link *self, size_t *offered, struct error *error)
{
    struct channel *channel = self->link.channel;
    struct span spans[SPANS_A_WRITE];
    size_t count =
        tai_queue_read(&channel->out.queue, channel->out.written, spans, count_of(spans));
    bool is_plain = !channel_is_native(channel) || channel->out.written < channel->native.base;
    if (likely(!channel->options.is_framed || !is_plain)) {
        for (size_t i = 0; i < count; i++)
            *offered += spans[i].size;
        return self->pipe->ops->write(self->pipe, spans, count, error);
    }
    if (self->message_left == 0)
        self->message_left = (uint32_t)tai_link_message_size(channel, spans[0]);
    *offered = self->message_left;
    ptrdiff_t written = self->pipe->ops->write_message(
        self->pipe, (struct span){spans->bytes, *offered}, channel_is_text(channel),
        channel_unwritten(channel) > *offered, error);
    self->message_left -= written > 0 ? (uint32_t)written : 0;
    return written;
}

static void write_some(struct pipe_link *self)
{
    struct channel *channel = self->link.channel;
    while (channel_unwritten(channel) > 0 && !self->congested && !self->broken &&
           !channel->output_lost) {
        size_t offered = 0;
        struct error error;
        ptrdiff_t written = write_once(self, &offered, &error);
        if (written == PIPE_FAILED)
            lose_output(self, &error.view);
        else if (written > 0)
            tai_channel_wrote(channel, (size_t)written);
        self->congested = written < (ptrdiff_t)offered;
    }
}

static void update(struct link *link)
{
    struct pipe_link *self = container_of(link, struct pipe_link, link);
    struct channel *channel = self->link.channel;
    if (unlikely(self->broken))
        lose_output(self, &gone);
    write_some(self);
    if (unlikely(channel_output_is_over(channel)) && !self->shut) {
        self->shut = true;
        self->pipe->ops->shutdown(self->pipe, channel->cause);
    }
    weigh(self);

    unsigned wanted = (channel_wants_input(channel) ? PIPE_READ : 0U) |
                      (self->congested && !self->broken ? PIPE_WRITE : 0U);
    if (likely(self->watched && wanted == self->wanted))
        return;
    struct error error;
    self->watched = true;
    self->wanted = (uint8_t)wanted;
    if (self->pipe->ops->want(self->pipe, wanted, &error) != TA_OK)
        tai_channel_doom(channel, &error.view);
}

/* One read a pass, so that one peer cannot keep the loop. True if that has brought more messages.
 */
static bool read_some(struct pipe_link *self)
{
    struct channel *channel = self->link.channel;
    size_t room;
    uint8_t *space = channel_input_space(channel, &room);
    if (!space) {
        tai_channel_doom(channel, &tai_out_of_memory);
        return false;
    }
    struct error error;
    const struct pipe_ops *ops = self->pipe->ops;
    bool is_framed = channel_reads_messages(channel);
    unsigned marks = 0;
    ptrdiff_t size = is_framed
                         ? ops->read_message(self->pipe, space, room,
                                             channel->limits->max_message_bytes, &marks, &error)
                         : ops->read(self->pipe, space, room, &error);
    channel->in.is_whole = marks & MESSAGE_ENDS;
    tai_channel_received(channel, size > 0 ? (size_t)size : 0);
    if (size != 0 && size != PIPE_FAILED)
        return (marks & MESSAGE_IS_FOLLOWED) && !channel->cx->stopwatch.is_late;
    if (is_framed)
        tai_input_consume(&channel->in.bytes, &channel->account, input_size(&channel->in.bytes));
    tai_channel_input_ended(channel, size == 0 ? NULL : &error.view);
    return false;
}

static void ready(void *owner, unsigned events)
{
    struct pipe_link *self = owner;
    struct channel *channel = self->link.channel;
    if (events & PIPE_WRITE) {
        self->congested = false;
        task_queue(&channel->cx->flushes, &channel->out.flush);
    }
    while ((events & PIPE_READ) && channel_wants_input(channel) &&
           !channel->cx->memory.is_overfull && read_some(self))
        continue;
    weigh(self);
    if (unlikely(events & PIPE_BROKEN))
        lose_output(self, &gone);
}

static void close_link(struct link *link)
{
    struct pipe_link *self = container_of(link, struct pipe_link, link);
    tai_quota_leave(link->channel->cx, self->quota);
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

struct channel *tai_pipe_link_open(ta_ctx *cx, struct pipe *pipe, const struct pipe_peer *peer,
                                   struct channel_owner *owner, struct channel_options options)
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
    options.is_framed = pipe->ops->read_message != NULL;
    if (self && tai_channel_open(cx, &self->link, peer, owner, options))
        return self->link.channel;
    pipe->ops->close(pipe);
    ta_free(self);
    return NULL;
}

void tai_pipe_link_count(struct channel *channel, uint32_t quota)
{
    container_of(channel->link, struct pipe_link, link)->quota = quota;
}

struct pipe *tai_pipe_link_take(struct channel *channel, uint32_t *quota)
{
    struct pipe_link *self = container_of(channel->link, struct pipe_link, link);
    struct pipe *pipe = self->pipe;
    *quota = self->quota;
    channel->link = &tai_no_link;
    ta_free(self);
    return pipe;
}
