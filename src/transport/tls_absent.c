/*
 * tls.h in a build without OpenSSL. No context can be opened, so no other function gets one.
 */
#include "transport/tls.h"

#include "base/features.h"

#include <stdlib.h>

struct tls *tai_tls_open(const struct url *url, bool is_server, struct error *error)
{
    (void)url, (void)is_server;
    tai_error_set(error, TA_EINVAL, TLS_ABSENT);
    return NULL;
}

void tai_tls_retain(struct tls *tls)
{
    (void)tls;
}

void tai_tls_release(struct tls *tls)
{
    (void)tls;
}

struct pipe *tai_tls_pipe(ta_ctx *cx, struct pipe *below, struct tls *tls, const char *host)
{
    (void)cx, (void)below, (void)tls, (void)host;
    abort();
}
