/*
 * An endpoint's input: passing the bytes that have arrived to its dialect.
 *
 * - A message that cannot be handled yet stays at the front of the input, and *stalls* it. The
 *   driver then stops reading, which is the backpressure on the peer.
 * - In a plain dialect, any call that must wait does that. The native dialect moves such calls to
 *   a backlog instead, and reads on.
 */
#ifndef RPC_INPUT_H
#define RPC_INPUT_H

#include "rpc/endpoint.h"

static inline bool endpoint_wants_input(const struct endpoint *endpoint)
{
    return (endpoint_is_open(endpoint) || !(endpoint->input_ended || endpoint->is_suspended)) &&
           !endpoint->in.stall->is_active;
}

/* Whether the driver must read message by message, and set `is_whole` at the end of each. */
static inline bool endpoint_reads_messages(const struct endpoint *endpoint)
{
    return endpoint->options.pipe_has_messages && endpoint->dialect->message_size;
}

static inline uint8_t *endpoint_input_space(struct endpoint *endpoint, size_t *size)
{
    return tai_input_space(&endpoint->in.bytes, &endpoint->account, size);
}

/* `size` bytes, perhaps none, are now in that space. This runs handlers and steps. */
void tai_endpoint_received(struct endpoint *endpoint, size_t size);

/* Adds to the input, and reads nothing yet. Returns false if the endpoint has failed. */
bool tai_endpoint_store(struct endpoint *endpoint, struct span bytes);

/* What has been stored is one whole message, which may be empty. Reads it. */
void tai_endpoint_read_message(struct endpoint *endpoint);

/* No more input will come. */
void tai_endpoint_end_input(struct endpoint *endpoint);

/* After the end of input: reports the unfinished message that is left, if there is one. */
void tai_endpoint_read_remains(struct endpoint *endpoint);

/* For dialects. */

/* Call this after calls or answers have been handled. */
void tai_endpoint_after_read(struct endpoint *endpoint);

/* Implements a plain dialect's `resume`. */
void tai_endpoint_resume_input(struct endpoint *endpoint, struct export *lane);

/* Whether this plain dialect should read another message. */
static inline bool endpoint_reads_on(const struct endpoint *endpoint, const void *dialect_state)
{
    return endpoint_is_reading(endpoint) && !endpoint->published.stall.is_active &&
           endpoint->dialect_state == dialect_state;
}

/* Pauses a plain dialect that has read much at once, until other work has run. */
static inline void endpoint_yield(struct endpoint *endpoint)
{
    endpoint->published.stall.is_active = true;
    loop_continue_later(endpoint->cx, &endpoint->published.stall.resume);
}

/* Call this when a client has sent something other than a handshake. */
static inline void endpoint_skip_handshake(struct endpoint *endpoint)
{
    if (!endpoint->was_announced)
        endpoint->options.handshake->skip(endpoint);
}

#endif
