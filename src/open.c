/*
 * Joins the core to the real system.
 */
#include "heap/heap.h"
#include "io/io.h"
#include "net/lifetime.h"
#include "net/net.h"

#include <stdlib.h>

ta_ctx *ta_open_sized(const ta_options *given, size_t options_size)
{
    ta_options options;
    options_copy(&options, sizeof options, given, options_size);
    if (options.memory_budget > 0)
        tai_heap_suggest_budget(options.memory_budget);
    tai_options_complete(&options);
    ta_ctx *cx = tai_runtime_open(tai_io_open(options.pool_threads), &options);
    if (cx)
        cx->net->variable = secure_getenv;
    return cx;
}
