/*
 * One TLS connection, as a layer over a pipe. tls.h declares tai_tls_pipe, which opens one.
 */
#ifndef TRANSPORT_TLS_PIPE_H
#define TRANSPORT_TLS_PIPE_H

#include <openssl/bio.h>

/* Creates the BIO method through which OpenSSL uses the pipe below. Returns NULL on failure. */
BIO_METHOD *tai_tls_pipe_new_method(void);

#endif
