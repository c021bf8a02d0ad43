/*
 * Encodes and decodes the bodies of an endpoint's messages.
 *
 * All endpoints of a loop share the encoder and the decoder in rpc_loop. Each is set up again only
 * when the endpoint or the kind of body changes.
 */
#ifndef RPC_CODING_H
#define RPC_CODING_H

#include "rpc/endpoint.h"

/* Returns the loop's encoder, set up to write a body of this endpoint into `queue`. */
struct encoder *tai_endpoint_encoder(struct endpoint *endpoint, struct queue *queue, bool is_call);

/* These two set up the loop's encoder and decoder for the endpoint, and remember the key. */
void tai_endpoint_bind_encoder(struct endpoint *endpoint, uintptr_t key, bool is_call);
void tai_endpoint_bind_decoder(struct endpoint *endpoint, uintptr_t key, bool is_call,
                               bool has_marks);

/* As tai_endpoint_encoder, for the endpoint's output and shapes. The caller must not change it. */
static ALWAYS_INLINE struct encoder *endpoint_encoder(struct endpoint *endpoint, bool is_call)
{
    ta_ctx *cx = endpoint->cx;
    struct rpc_loop *rpc = rpc_loop(cx);
    uintptr_t key = (uintptr_t)endpoint + (is_call ? 2 : 0) + cx->copying.expands;
    if (unlikely(rpc->encoder_key != key))
        tai_endpoint_bind_encoder(endpoint, key, is_call);
    return &rpc->encoder;
}

static ALWAYS_INLINE void endpoint_set_decoder(struct endpoint *endpoint, struct rpc_loop *rpc,
                                               bool is_call, bool has_marks)
{
    uintptr_t key = (uintptr_t)endpoint + (is_call ? 2 : 0) + has_marks;
    if (unlikely(rpc->decoder_key != key))
        tai_endpoint_bind_decoder(endpoint, key, is_call, has_marks);
}

static ALWAYS_INLINE int endpoint_decode(struct endpoint *endpoint, const struct body *body,
                                         const ta_type *type, void *value)
{
    struct rpc_loop *rpc = rpc_loop(endpoint->cx);
    endpoint_set_decoder(endpoint, rpc, body->is_call, body->has_marks);
    if (unlikely(body->bytes.size > LARGE_BODY))
        return tai_large_body_decode(
            endpoint, &(struct body){body->bytes, body->excerpt, body->has_marks, body->is_call},
            type, value);
    return rpc_decode(rpc, body, type, value);
}

/* A writer calls this after it has committed or abandoned a body from the endpoint's encoder. */
static inline void endpoint_wrote_body(struct endpoint *endpoint, bool is_committed)
{
    if (unlikely(rpc_loop(endpoint->cx)->handles.proposed.size > 0))
        tai_handles_commit(&rpc_loop(endpoint->cx)->handles, is_committed);
}

#endif
