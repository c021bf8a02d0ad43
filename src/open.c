/*
 * Joins the core to the real system.
 */
#include "heap/heap.h"
#include "io/io.h"
#include "net/net.h"

#include <errno.h>

static void free_runtime(ta_ctx *cx)
{
    struct host *host = cx->host;
    tai_net_close(cx);
    tai_loop_close(cx);
    host->close(host);
}

ta_ctx *ta_open_sized(const ta_options *given, size_t options_size)
{
    ta_options options;
    options_copy(&options, sizeof options, given, options_size);
    if (options.memory_budget > 0)
        tai_heap_suggest_budget(options.memory_budget);
    tai_options_complete(&options);
    struct host *host = tai_io_open(options.pool_threads);
    if (!host)
        return NULL;

    ta_ctx *cx = tai_loop_open(host, &options);
    if (cx && tai_net_open(cx))
        return cx;
    if (cx)
        free_runtime(cx);
    else
        host->close(host);
    errno = ENOMEM;
    return NULL;
}

int ta_close(ta_ctx *cx)
{
    if (!cx)
        return TA_OK;
    int status = tai_loop_yield(cx, "ta_close");
    if (status != TA_OK)
        return status;
    tai_net_shut_down(cx);
    status = tai_hub_take_loss(cx);
    free_runtime(cx);
    return status;
}
