/*
 * A layer: a pipe made over another, as TLS and WebSocket are, with the buffering that they share.
 *
 * - What it sends is always taken. What the pipe below cannot take yet waits here, and meanwhile
 *   the layer is congested: it takes nothing more from its owner.
 * - Input that it has read and not used waits here too. An idle layer owns no buffer.
 * - Closing loses no output: the pipe below stays until that has left, for a bounded time.
 */
#ifndef TRANSPORT_LAYER_H
#define TRANSPORT_LAYER_H

#include "buffers/blocks.h"

/* The most that is read or framed at once. */
#define PIECE_BYTES (60 * KIB)

/* A loop's working memory. Nothing may stay in it while a turn runs. */
struct scratch {
    uint8_t in[PIECE_BYTES];
    uint8_t out[3 * PIECE_BYTES];
    uint8_t packed[PIECE_BYTES + KIB];
    struct deflater *deflater;
    int64_t date_of;
    struct phrase date;
};

/* Opened when it is first needed. NULL if memory runs out. */
struct deflater *tai_scratch_deflater(struct scratch *scratch);

struct pipe_buffer {
    struct buffer buffer;
    size_t start;
};

/* Set `pipe.ops`, and zero the rest. */
struct layer {
    struct pipe pipe;
    struct pipe *below; /* may be NULL */
    ta_ctx *cx;

    /* While this is set the layer is opening: it gets the events, and its owner none. */
    void (*open_more)(struct layer *layer);

    struct pipe_buffer unread;
    struct pipe_buffer unwritten;
    struct task nudge;
    struct timer timer; /* for the layer's own use */
    uint32_t quota;     /* in which it counts as a connection */
    uint8_t wanted;
    uint8_t asked;
    bool has_timer : 1;
    bool has_input : 1; /* a read would give something, whatever is below */
    bool is_busy : 1;   /* it takes no output, whatever is below */
    bool holds_back : 1;
    bool shuts : 1; /* the output ends once it has left */
    bool is_broken : 1;
    bool told_broken : 1;
    ta_error *failure; /* why it is broken, if that is known */
};

static inline size_t pipe_buffer_size(const struct pipe_buffer *backlog)
{
    return backlog->buffer.size - backlog->start;
}

static inline struct span pipe_buffer_bytes(const struct pipe_buffer *backlog)
{
    return (struct span){pipe_buffer_size(backlog) ? backlog->buffer.bytes + backlog->start : NULL,
                         pipe_buffer_size(backlog)};
}

SHARED void tai_pipe_buffer_drop(struct pipe_buffer *backlog, size_t size);

/* Moves what fits out of it, and gives how much. */
SHARED size_t tai_pipe_buffer_take(struct pipe_buffer *backlog, void *out, size_t room);

static inline struct layer *layer_of(struct pipe *pipe)
{
    return container_of(pipe, struct layer, pipe);
}

static inline bool layer_is_congested(const struct layer *layer)
{
    return pipe_buffer_size(&layer->unwritten) > (layer->holds_back ? PIECE_BYTES : 0) ||
           layer->is_busy || layer->open_more;
}

/* False if memory runs out, and then `below` is still the caller's. */
SHARED bool tai_layer_open(struct layer *layer, ta_ctx *cx, struct pipe *below);

/* Forgets all about the pipe below, which is gone, and goes on over this one or none. */
SHARED void tai_layer_restart(struct layer *layer, struct pipe *below);

/* Gives one layer what another has below it, with its backlogs and its quota. */
void tai_layer_pass_on(struct layer *from, struct layer *to);

/* `lingers` waits a moment for the peer to close, so that unread input cannot cause a reset. */
SHARED void tai_layer_close(struct layer *layer, bool lingers);

/* Call it after any change: sees to what is asked of the pipe below, and told to the owner. */
SHARED void tai_layer_update(struct layer *layer);

/* `why` may be NULL. */
SHARED void tai_layer_break(struct layer *layer, const ta_error *why);

/* PIPE_FAILED, with the reason for which it is broken. */
SHARED ptrdiff_t tai_layer_failure(const struct layer *layer, struct error *error);

/* What a read or a write gives when no byte has moved. */
SHARED ptrdiff_t tai_layer_stalled(const struct layer *layer, bool has_ended, struct error *error);

/* The input at hand, or else that of one read; it returns as a read does. Then use tai_layer_keep.
 */
ptrdiff_t tai_layer_peek(struct layer *layer, struct span *in, struct error *error);
void tai_layer_keep(struct layer *layer, struct span rest);

/* With `holds_back`, it leaves with the next that is sent without. */
SHARED void tai_layer_send(struct layer *layer, struct span bytes, bool holds_back);
void tai_layer_send_all(struct layer *layer, const struct span *spans, size_t count);
void tai_layer_shut_down(struct layer *layer);

/* Their size in all, but at most `most`. */
SHARED size_t tai_spans_size(const struct span *spans, size_t count, size_t most);

/* Copies from the spans, after `skipped` bytes, and gives how many. */
SHARED size_t tai_spans_gather(const struct span *spans, size_t count, size_t skipped, uint8_t *out,
                               size_t room);

/* For a layer's pipe_ops. */
SHARED int tai_layer_want(struct pipe *pipe, unsigned events, struct error *error);
SHARED int tai_layer_connected(struct pipe *pipe, struct error *error);
void tai_layer_peer(struct pipe *pipe, struct pipe_peer *peer);
bool tai_layer_has_hung_up(struct pipe *pipe);
bool tai_layer_is_sending(struct pipe *pipe);
bool tai_layer_move(struct pipe *pipe, struct host *host);

/* Its backlogs, and the pipe below. */
size_t tai_layer_memory(const struct layer *layer);

/* A pipe that waits to be closed. */
struct closing_pipe {
    struct layer layer;
    struct list in_net;
    struct account account;
    bool lingers;
};

void tai_layer_free_closing(struct closing_pipe *self);
bool tai_layer_all_are_flushed(ta_ctx *cx);
void tai_layer_close_all(ta_ctx *cx);

#endif
