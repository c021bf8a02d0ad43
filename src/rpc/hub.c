#include "rpc/hub.h"

#include <tellask/heap.h>

_Static_assert((int)BLOCK_OVERREAD >= (int)DECODER_OVERREAD, "a body may end where its block does");

static void begin_drain(ta_ctx *cx)
{
    hub_of(cx)->is_closing = true;
}

/* Every endpoint must have closed. */
static void close_hub(ta_ctx *cx)
{
    tai_large_close(hub_of(cx));
    tai_pool_free(&hub_of(cx)->pool);
    tai_encoder_free(&hub_of(cx)->encoder);
    tai_decoder_free(&hub_of(cx)->decoder);
    tai_handles_free(&hub_of(cx)->handles);
    tai_filter_close(&hub_of(cx)->local_filter);
    ta_free(hub_of(cx));
    loop_extend(cx, EXTENSION_RPC, NULL, NULL);
}

static const struct extension_hooks hooks = {.drain = begin_drain, .close = close_hub};

bool tai_hub_open(ta_ctx *cx)
{
    struct hub *hub = tai_alloc_zeroed(sizeof *hub);
    if (!hub || !cx->host->random(cx->host, &hub->secret, sizeof hub->secret)) {
        ta_free(hub);
        return false;
    }
    tai_handles_init(&hub->handles, cx);
    hub->decoder.handle_codec = &hub->handles.handle_codec;
    core_loop(cx)->converter = &tai_converter;
    const ta_limits *limits = &cx->options.limits;
    walk_init(&hub->encoder.walk, limits->max_depth, &cx->error);
    walk_init(&hub->decoder.walk, limits->max_depth, &hub->error);
    hub->decoder.arena = &cx->arena;
    hub->decoder.has_slack = true;
    tai_pool_init(&hub->pool, cx);
    list_init(&hub->endpoints);
    list_init(&hub->large_readers);
    loop_extend(cx, EXTENSION_RPC, hub, &hooks);
    return true;
}
