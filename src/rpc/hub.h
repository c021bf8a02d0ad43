/*
 * The hub: what all the channels of one loop share.
 */
#ifndef RPC_HUB_H
#define RPC_HUB_H

#include "codec/decoder.h"
#include "codec/encoder.h"
#include "rpc/blocks.h"
#include "rpc/handles.h"

/* How the values in a conversation are written and read. */
struct coding {
    ta_format format;
    bool expands;
    struct filter *filter;
};

/* A value that has arrived. DECODER_OVERREAD bytes can be loaded after it. */
struct body {
    struct span bytes;
    const struct tree *tree;           /* instead of bytes, if they have been parsed already */
    const struct known_shapes *shapes; /* NULL if it has no marks */
    bool is_call;
};

struct hub {
    struct encoder encoder; /* fails into ta_last_error, since our user is the one sending */
    struct decoder decoder; /* fails into `error`, since the fault is the peer's */
    struct pool pool;
    struct list channels;
    struct handles handles;
    uint64_t secret;                   /* for tables whose keys are a peer's */
    struct filter local_filter;        /* for calls by name to local actors: it has no rules */
    const ta_behavior *local_behavior; /* whose types it knows */
    size_t cut_count;                  /* channels that wait for a link */
    struct timer sweep;                /* of sessions */
    uint64_t sweep_due;
    bool is_closing; /* the loop is, and will end the channels that are left after their actors */
    struct error error;
    struct error undelivered; /* the latest tell lost since ta_flush; its code is TA_OK if none */
};

bool tai_hub_open(ta_ctx *cx);

/* Every channel must have closed. */
void tai_hub_close(ta_ctx *cx);

/* Logs that tells were lost, and remembers it for ta_flush and ta_close. */
SHARED COLD void tai_hub_report_loss(ta_ctx *cx, int code, const char *format, ...) PRINTF(3, 4);

/* The loss reported since the last call, as ta_last_error; or TA_OK. */
int tai_hub_take_loss(ta_ctx *cx);

/* A reference's path begins where the value stands in a JSON-RPC message. */
static inline const char *hub_root(bool is_call)
{
    return is_call ? "$.params" : "$.result";
}

/* The hub's encoder, set to write one message. The list of a call's arguments is not nesting. */
static inline struct encoder *hub_encoder(ta_ctx *cx, const struct coding *coding,
                                          struct sink *sink, size_t max_bytes, bool is_call)
{
    struct encoder *encoder = &cx->hub->encoder;
    encoder->sink = sink;
    encoder->max_bytes = max_bytes;
    encoder->shapes = NULL;
    encoder->porter = NULL;
    encoder->format = coding->format;
    encoder->expands = coding->expands || cx->turn.expands;
    encoder->root = hub_root(is_call);
    encoder->walk.unseen = is_call;
    return encoder;
}

/* Decodes into the loop's arena. */
static inline int hub_decode(struct hub *hub, const struct coding *coding, const struct body *body,
                             const ta_type *type, void *value)
{
    struct decoder *decoder = &hub->decoder;
    bool is_call = body->is_call;
    decoder->format = coding->format;
    decoder->filter = coding->filter;
    decoder->shapes = body->shapes;
    decoder->root = hub_root(is_call);
    decoder->walk.unseen = is_call;
    if (body->tree)
        return tai_decode_tree(decoder, body->tree, type, value);
    return tai_decode(decoder, body->bytes.bytes, body->bytes.size, type, value);
}

extern const struct converter tai_converter;

#endif
