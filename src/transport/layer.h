/*
 * A layer: a pipe that is built on another pipe, as TLS and WebSocket are. This file has the
 * buffering that all layers share.
 *
 * - A send always succeeds. What the pipe below cannot take yet is buffered. Until that has been
 *   written the layer is *congested*, and takes no more output from its owner.
 * - Input that was read but not used is buffered too. An idle layer owns no buffer.
 * - Closing loses no output. The pipe below stays open until that is written, for a bounded time.
 */
#ifndef TRANSPORT_LAYER_H
#define TRANSPORT_LAYER_H

#include "base/pipe_buffer.h"
#include "base/span.h"
#include "buffers/blocks.h"
#include "transport/scratch.h"

/* Set `pipe.ops`, and zero the rest. */
struct layer {
    struct pipe pipe;
    struct pipe *below; /* may be NULL */
    ta_ctx *cx;

    /* Set during the layer's handshake. It then gets the events, and the owner gets none. */
    void (*continue_handshake)(struct layer *layer);

    struct pipe_buffer unread;
    struct pipe_buffer unwritten;

    struct task notify; /* reports the layer's own events to its owner */
    struct timer timer; /* for the code that embeds the layer */
    uint32_t quota;     /* in which it counts as a connection */

    uint8_t wanted;       /* the events that the owner waits for */
    uint8_t wanted_below; /* the events that the pipe below is watched for */

    bool has_timer : 1;        /* it is attached to a loop, and has reserved its timer */
    bool has_input : 1;        /* a read would return something, whatever the pipe below has */
    bool is_busy : 1;          /* it takes no output, even if the pipe below would */
    bool is_corked : 1;        /* see tai_layer_send */
    bool shutdown_pending : 1; /* the output ends once `unwritten` is empty */
    bool is_broken : 1;
    bool has_reported_break : 1;
    ta_error *failure; /* why it is broken, if that is known */
};

static inline struct layer *layer_of(struct pipe *pipe)
{
    return container_of(pipe, struct layer, pipe);
}

static inline bool layer_is_congested(const struct layer *layer)
{
    return pipe_buffer_size(&layer->unwritten) > (layer->is_corked ? PIECE_BYTES : 0) ||
           layer->is_busy || layer->continue_handshake;
}

/* Returns false if memory runs out. Then `below` is still the caller's. */
SHARED bool tai_layer_open(struct layer *layer, ta_ctx *cx, struct pipe *below);

/* Resets the layer after the pipe below has gone, and continues over `below`, which may be NULL. */
SHARED void tai_layer_restart(struct layer *layer, struct pipe *below);

/* Moves the pipe below, the buffers and the quota from one layer to another. */
void tai_layer_transfer(struct layer *from, struct layer *to);

/* Closes the pipe below at once, and drops any output that is left. */
void tai_layer_close_now(struct layer *layer);

/* Call it after any change. It updates what the pipe below is watched for, and tells the owner. */
SHARED void tai_layer_update(struct layer *layer);

/* Marks the layer as broken, and drops its output. `why` may be NULL. */
SHARED void tai_layer_break(struct layer *layer, const ta_error *why);

/* Returns PIPE_FAILED, and sets `error` to the reason why the layer is broken. */
SHARED ptrdiff_t tai_layer_failure(const struct layer *layer, struct error *error);

/* Returns the result for a read or a write that has moved no bytes. */
SHARED ptrdiff_t tai_layer_stalled(const struct layer *layer, bool has_ended, struct error *error);

/*
 * Sets `in` to the buffered input, or else to the result of one read. Returns what a read would.
 * Afterwards, pass the part that was not used to tai_layer_keep.
 */
ptrdiff_t tai_layer_peek(struct layer *layer, struct span *in, struct error *error);
void tai_layer_keep(struct layer *layer, struct span rest);

/* With `is_corked`, the bytes are buffered until the next send without it. */
SHARED void tai_layer_send(struct layer *layer, struct span bytes, bool is_corked);
void tai_layer_send_all(struct layer *layer, const struct span *spans, size_t count);

/* Ends the output, once the buffered part has been written. */
void tai_layer_shut_down(struct layer *layer);

/* For a layer's pipe_ops. */
SHARED int tai_layer_want(struct pipe *pipe, unsigned events, struct error *error);
SHARED int tai_layer_connected(struct pipe *pipe, struct error *error);
void tai_layer_peer(struct pipe *pipe, struct pipe_peer *peer);
bool tai_layer_has_hung_up(struct pipe *pipe);
bool tai_layer_is_sending(struct pipe *pipe);
bool tai_layer_move(struct pipe *pipe, struct host *host);

/* Returns the memory that its buffers and the pipe below use. */
size_t tai_layer_memory(const struct layer *layer);

#endif
