#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t length)
{
    check_format(TA_JSON, (ta_bytes){data, length});
    return 0;
}
