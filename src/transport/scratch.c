#include "transport/scratch.h"

#include "http/zip.h"
#include "transport/state.h"

#include <tellask/heap.h>

bool tai_scratch_open(ta_ctx *cx)
{
    if (transport_loop(cx)->scratch)
        return true;
    struct scratch *scratch = ta_alloc(sizeof *scratch);
    if (!scratch)
        return false;
    scratch->deflater = NULL;
    scratch->date_second = -1;
    transport_loop(cx)->scratch = scratch;
    return true;
}

void tai_scratch_close(ta_ctx *cx)
{
    struct scratch *scratch = transport_loop(cx)->scratch;
    if (scratch)
        tai_deflater_close(scratch->deflater);
    ta_free(scratch);
}

struct deflater *tai_scratch_deflater(struct scratch *scratch)
{
    if (!scratch->deflater)
        scratch->deflater = tai_deflater_open();
    return scratch->deflater;
}
