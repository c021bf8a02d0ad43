#include "rpc/native/parse.h"

void tai_native_reject_header(struct endpoint *endpoint)
{
    tai_endpoint_protocol_error(endpoint,
                                "a frame has an unknown flag, or is shorter than its header");
}
