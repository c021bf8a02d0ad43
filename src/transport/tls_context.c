#include "transport/tls_context.h"

#include <openssl/err.h>
#include <string.h>
#include <tellask/heap.h>

const char *tai_tls_take_error(void)
{
    unsigned long code = ERR_get_error();
    ERR_clear_error();
    const char *reason =
        ERR_SYSTEM_ERROR(code) ? strerror(ERR_GET_REASON(code)) : ERR_reason_error_string(code);
    return reason ? reason : "no reason is known";
}

void tai_tls_retain(struct tls *tls)
{
    if (tls)
        tls->reference_count++;
}

void tai_tls_release(struct tls *tls)
{
    if (!tls || --tls->reference_count > 0)
        return;
    SSL_CTX_free(tls->context);
    BIO_meth_free(tls->method);
    ta_free(tls);
}
