/*
 * What the files of TLS share.
 */
#ifndef TRANSPORT_TLS_CONTEXT_H
#define TRANSPORT_TLS_CONTEXT_H

#include "base/secret.h"
#include "transport/tls.h"

#include <openssl/ssl.h>

struct tls {
    atomic_size_t users;
    SSL_CTX *context;
    BIO_METHOD *method;
    struct secret pin; /* the SHA-256 of the one certificate to trust */
    bool has_pin;
};

/* How OpenSSL reaches the pipe below. NULL on failure. */
BIO_METHOD *tai_tls_method(void);

/* Takes the thread's errors, and gives the first. */
const char *tai_tls_reason(void);

#endif
