#include "session/token.h"

int tai_token_check(const char *token, struct error *error)
{
    size_t size = 0;
    while (token && token[size] > ' ' && token[size] <= '~')
        size++;
    if (!token || (size > 0 && size <= MAX_TOKEN_BYTES && !token[size]))
        return TA_OK;
    return tai_error_set(error, TA_EINVAL, "a token has 1 to %d visible ASCII characters",
                         MAX_TOKEN_BYTES);
}
