/*
 * The hub: what all the channels of one loop share.
 */
#ifndef RPC_HUB_H
#define RPC_HUB_H

#include "codec/decoder.h"
#include "codec/encoder.h"
#include "rpc/blocks.h"

struct hub {
    struct encoder encoder; /* fails into ta_last_error, since our user is the one sending */
    struct decoder decoder; /* fails into `error`, since the fault is the peer's */
    struct pool pool;
    struct list channels;
    uint64_t channels_opened;
    ta_handle converter; /* the caller behind calls by name to local actors */
    struct error error;
    struct error undelivered; /* the latest tell lost since ta_flush; its code is TA_OK if none */
};

bool tai_hub_open(ta_ctx *cx);

/* Every channel must have closed. */
void tai_hub_close(ta_ctx *cx);

/* Logs that tells were lost, and remembers it for ta_flush and ta_close. */
COLD void tai_hub_report_loss(ta_ctx *cx, int code, const char *format, ...) PRINTF(3, 4);

/* The loss reported since the last call, as ta_last_error; or TA_OK. */
int tai_hub_take_loss(ta_ctx *cx);

/* The hub's encoder, set to write one message. The list of a call's arguments is not nesting. */
static inline struct encoder *hub_encoder(struct hub *hub, struct sink *sink, size_t max_bytes,
                                          struct sent_shapes *shapes, bool is_call)
{
    hub->encoder.sink = sink;
    hub->encoder.max_bytes = max_bytes;
    hub->encoder.shapes = shapes;
    hub->encoder.walk.unseen = is_call;
    return &hub->encoder;
}

/* Decodes into the loop's arena. */
static inline int hub_decode(struct hub *hub, struct span body, const struct known_shapes *shapes,
                             const ta_type *type, void *value)
{
    hub->decoder.shapes = shapes;
    hub->decoder.walk.unseen = (type->flags & TA_FLAG_ARGUMENTS) != 0;
    return tai_msgpack_decode(&hub->decoder, body.bytes, body.size, type, value);
}

/* The type of a value that is already encoded, without marks: a struct span. */
extern const ta_type tai_encoded_type;

uint8_t *tai_hub_put_encoded(struct encoder *encoder, uint8_t *out, const struct span *body);

static inline uint8_t *hub_encode(struct encoder *encoder, uint8_t *out, const ta_type *type,
                                  const void *value)
{
    if (unlikely(type == &tai_encoded_type))
        return tai_hub_put_encoded(encoder, out, value);
    return tai_msgpack_encode(encoder, out, type, value);
}

#endif
