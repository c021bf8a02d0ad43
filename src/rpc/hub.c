#include "rpc/hub.h"

#include "rpc/channel.h"

#include <tellask/heap.h>

_Static_assert((int)BLOCK_OVERREAD >= (int)DECODER_OVERREAD, "a body may end where its block does");

bool tai_hub_open(ta_ctx *cx)
{
    struct hub *hub = tai_alloc_zeroed(sizeof *hub);
    if (!hub || !cx->host->random(cx->host, &hub->secret, sizeof hub->secret) ||
        !tai_timers_reserve(&cx->timers)) {
        ta_free(hub);
        return false;
    }
    tai_handles_init(&hub->handles, cx);
    hub->decoder.handle_codec = &hub->handles.handle_codec;
    cx->converter = &tai_converter;
    const ta_limits *limits = &cx->options.limits;
    walk_init(&hub->encoder.walk, limits->max_depth, &cx->error);
    walk_init(&hub->decoder.walk, limits->max_depth, &hub->error);
    hub->decoder.arena = &cx->arena;
    hub->decoder.has_slack = true;
    tai_pool_init(&hub->pool, cx);
    list_init(&hub->channels);
    list_init(&hub->large_readers);
    cx->hub = hub;
    return true;
}

void tai_hub_close(ta_ctx *cx)
{
    if (!cx->hub)
        return;
    tai_large_close(cx->hub);
    tai_pool_free(&cx->hub->pool);
    tai_encoder_free(&cx->hub->encoder);
    tai_decoder_free(&cx->hub->decoder);
    tai_handles_free(&cx->hub->handles);
    tai_filter_close(&cx->hub->local_filter);
    ta_free(cx->hub);
    cx->hub = NULL;
}

void tai_hub_report_loss(ta_ctx *cx, int code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    tai_error_vset(&cx->hub->undelivered, code, format, arguments);
    va_end(arguments);
    ta_log(cx, "%s", cx->hub->undelivered.view.message);
}

int tai_hub_take_loss(ta_ctx *cx)
{
    ta_error *loss = &cx->hub->undelivered.view;
    int status = loss->code == TA_OK ? TA_OK : tai_loop_adopt_error(cx, loss);
    loss->code = TA_OK;
    return status;
}
