#include "rpc/state.h"

#include <tellask/heap.h>

_Static_assert((int)BLOCK_OVERREAD >= (int)DECODER_OVERREAD, "a body may end where its block does");

static void begin_drain(ta_ctx *cx)
{
    rpc_loop(cx)->is_closing = true;
}

static bool trim(ta_ctx *cx)
{
    return tai_block_pool_trim(&rpc_loop(cx)->pool);
}

/* Every endpoint must have closed. */
static void close_rpc(ta_ctx *cx)
{
    tai_large_body_close(rpc_loop(cx));
    tai_block_pool_free(&rpc_loop(cx)->pool);
    tai_encoder_free(&rpc_loop(cx)->encoder);
    tai_decoder_free(&rpc_loop(cx)->decoder);
    tai_handles_free(&rpc_loop(cx)->handles);
    tai_filter_close(&rpc_loop(cx)->local_filter);
    ta_free(rpc_loop(cx));
    loop_extend(cx, EXTENSION_RPC, NULL, NULL);
}

static const struct extension_hooks hooks = {
    .drain = begin_drain, .trim = trim, .close = close_rpc};

bool tai_rpc_open(ta_ctx *cx)
{
    struct rpc_loop *rpc = tai_alloc_zeroed(sizeof *rpc);
    if (!rpc || !cx->host->random(cx->host, &rpc->secret, sizeof rpc->secret)) {
        ta_free(rpc);
        return false;
    }
    tai_handles_init(&rpc->handles, cx);
    rpc->decoder.handle_codec = &rpc->handles.handle_codec;
    core_loop(cx)->converter = &tai_converter;
    const ta_limits *limits = &cx->options.limits;
    walk_init(&rpc->encoder.walk, limits->max_depth, &cx->error);
    walk_init(&rpc->decoder.walk, limits->max_depth, &rpc->error);
    rpc->decoder.arena = &cx->arena;
    rpc->decoder.has_slack = true;
    tai_block_pool_init(&rpc->pool, cx);
    list_init(&rpc->endpoints);
    list_init(&rpc->large_readers);
    loop_extend(cx, EXTENSION_RPC, rpc, &hooks);
    return true;
}
