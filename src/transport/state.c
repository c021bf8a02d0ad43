#include "transport/state.h"

int tai_transport_stdio(ta_ctx *cx, struct pipe **pipe, struct error *error)
{
    if (transport_loop(cx)->has_stdio)
        return tai_error_set(error, TA_EINVAL, "stdio: is already in use");
    int status = cx->host->stdio(cx->host, pipe, error);
    transport_loop(cx)->has_stdio = status == TA_OK;
    return status;
}
