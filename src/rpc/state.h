/*
 * The RPC state of one loop, which all its endpoints share.
 */
#ifndef RPC_STATE_H
#define RPC_STATE_H

#include "actor/core/state.h"
#include "buffers/blocks.h"
#include "codec/decoder.h"
#include "codec/encoder.h"
#include "rpc/handles.h"
#include "rpc/large.h"

/* How the values in a conversation are written and read. */
struct coding {
    ta_format format;
    bool expands;
    struct filter *filter;
};

/* A value that has arrived. DECODER_OVERREAD bytes can be loaded after it. */
struct body {
    struct span bytes;
    const struct excerpt *excerpt; /* for a part of a JSON-RPC message; else NULL */
    bool has_marks;                /* it uses the endpoint's shapes */
    bool is_call;
};

struct rpc_loop {
    struct encoder encoder; /* fails into ta_last_error, since our user is the one sending */
    struct decoder decoder; /* fails into `error`, since the fault is the peer's */

    /* The endpoint and kind of body that each was last set up for; 0 if it must be set up again. */
    uintptr_t encoder_key;
    uintptr_t decoder_key;

    struct block_pool pool;
    struct list endpoints;
    struct handles handles;

    struct large_job *large_job; /* or NULL */
    bool large_job_is_done;
    struct list large_readers; /* tasks that wait for that job to end */

    uint64_t secret;                   /* for tables whose keys are a peer's */
    struct filter local_filter;        /* for calls by name to local actors: it has no rules */
    const ta_behavior *local_behavior; /* the last one whose types that filter learnt */

    size_t interrupted; /* connections that wait for a new link */
    bool is_closing;    /* the loop is closing, and will end the endpoints after the actors */
    struct error error;
    struct error undelivered; /* the latest tell lost since ta_flush; its code is TA_OK if none */
};

static ALWAYS_INLINE struct rpc_loop *rpc_loop(const ta_ctx *cx)
{
    return cx->extensions[EXTENSION_RPC].state;
}

bool tai_rpc_open(ta_ctx *cx);

/* The path in a JSON reference begins where the value stands in a JSON-RPC message. */
static inline const char *rpc_path_root(bool is_call)
{
    return is_call ? "$.params" : "$.result";
}

/*
 * Returns the loop's encoder, set up to write one message. The list of a call's arguments does not
 * count as a level of nesting.
 */
static inline struct encoder *rpc_encoder(ta_ctx *cx, const struct coding *coding,
                                          struct sink *sink, size_t max_bytes, bool is_call)
{
    struct encoder *encoder = &rpc_loop(cx)->encoder;
    rpc_loop(cx)->encoder_key = 0;
    encoder->sink = sink;
    encoder->max_bytes = max_bytes;
    encoder->shapes = NULL;
    encoder->handle_codec = NULL;
    encoder->format = coding->format;
    encoder->expands = coding->expands || cx->copying.expands;
    encoder->root = rpc_path_root(is_call);
    encoder->walk.unseen = is_call;
    return encoder;
}

/* Returns the loop's decoder, set up to read one message into the loop's arena. */
static inline struct decoder *rpc_decoder(struct rpc_loop *rpc, const struct coding *coding,
                                          size_t max_decoded, bool is_call)
{
    struct decoder *decoder = &rpc->decoder;
    rpc->decoder_key = 0;
    decoder->max_decoded = max_decoded;
    decoder->format = coding->format;
    decoder->filter = coding->filter;
    decoder->shapes = NULL;
    decoder->root = rpc_path_root(is_call);
    decoder->walk.unseen = is_call;
    return decoder;
}

/* Decodes a body. The decoder must be set up. */
static ALWAYS_INLINE int rpc_decode(struct rpc_loop *rpc, const struct body *body,
                                    const ta_type *type, void *value)
{
    assume(rpc->decoder.has_slack && (!body->has_marks || rpc->decoder.format == TA_MSGPACK));
    if (body->excerpt)
        return tai_decode_excerpt(&rpc->decoder, body->bytes.bytes, body->bytes.size, body->excerpt,
                                  type, value);
    return tai_decode(&rpc->decoder, body->bytes.bytes, body->bytes.size, type, value);
}

/* Call this after any change to how an endpoint's bodies are written or read. */
static inline void rpc_unbind_codec(struct rpc_loop *rpc)
{
    rpc->encoder_key = 0;
    rpc->decoder_key = 0;
}

/*
 * Sets the endpoint whose reference numbers the next body uses. The encoder and the decoder share
 * that setting, so a change of endpoint unbinds both.
 */
static inline void rpc_set_handles(struct rpc_loop *rpc, struct endpoint *endpoint)
{
    if (rpc->handles.endpoint != endpoint)
        rpc_unbind_codec(rpc);
    rpc->handles.endpoint = endpoint;
}

extern const struct converter tai_converter;

#endif
