/*
 * The inside of a TLS context. Only the files tls_*.c include this, since it needs OpenSSL.
 */
#ifndef TRANSPORT_TLS_CONTEXT_H
#define TRANSPORT_TLS_CONTEXT_H

#include "base/secret.h"
#include "transport/tls.h"

#include <openssl/ssl.h>

struct tls {
    atomic_size_t reference_count;
    SSL_CTX *context;
    BIO_METHOD *method;
    struct secret pin; /* the SHA-256 of the one certificate to trust */
    bool has_pin;
};

/* Clears the thread's queue of OpenSSL errors, and returns the text of the first. */
const char *tai_tls_take_error(void);

#endif
