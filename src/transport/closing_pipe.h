/*
 * Closing pipes: what is left of a layer that was closed before its output had been written.
 *
 * - A closing pipe writes that output, and discards its input.
 * - It has request_ms to write. One that lingers then waits a second for the peer to close.
 * - Its memory counts towards max_buffer_bytes, so load shedding may free it.
 */
#ifndef TRANSPORT_CLOSING_PIPE_H
#define TRANSPORT_CLOSING_PIPE_H

#include "transport/layer.h"

struct closing_pipe {
    struct layer layer;
    struct list in_loop;
    struct account account;
    bool lingers;
};

/* Closes it now, and drops any output that is left. */
void tai_closing_pipe_free(struct closing_pipe *self);
void tai_closing_pipe_free_all(ta_ctx *cx);

/* Whether every closing pipe of the loop has written all its output. */
bool tai_closing_pipe_all_flushed(ta_ctx *cx);

/*
 * Closes the layer. Output that is left goes to a closing pipe, so this is in closing_pipe.c.
 *
 * With `lingers`, it waits a moment for the peer to close, so unread input cannot cause a reset.
 */
SHARED void tai_layer_close(struct layer *layer, bool lingers);

#endif
