/*
 * ta_open: opens a runtime on the real system.
 */
#include "lifecycle/open.h"
#include "base/text.h"
#include "heap/heap.h"
#include "io/io.h"
#include "loop/options.h"
#include "observe/state.h"

#include <stdlib.h>

/* Returns the variable's text if it is invalid. A size under 1 MiB most likely lacks its unit. */
static const char *read_budget(ta_options *options)
{
    const char *text = secure_getenv("TELLASK_MEMORY");
    if (!text || !*text)
        return NULL;
    int64_t budget = tai_text_size(text, strlen(text));
    if (budget < (int64_t)MIB)
        return text;
    options->memory_budget = size_up_to((uint64_t)budget, SIZE_MAX);
    return NULL;
}

ta_ctx *ta_open(const ta_options *given)
{
    ta_options options = given ? *given : (ta_options){0};
    const char *wrong = read_budget(&options);
    if (options.memory_budget > 0)
        tai_heap_suggest_budget(options.memory_budget);
    tai_options_complete(&options);
    ta_ctx *cx = tai_runtime_open(tai_io_open(options.pool_threads), &options);
    if (cx)
        observe_loop(cx)->variable = secure_getenv;
    if (cx && wrong)
        ta_log(cx, "TELLASK_MEMORY is ignored: %s is not a size from 1M to 1024G, such as 32M",
               tai_quote(wrong, strlen(wrong)).text);
    return cx;
}
