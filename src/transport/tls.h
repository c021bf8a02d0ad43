/*
 * TLS as a layer, over OpenSSL. OpenSSL sees only buffers, so the host still does all the I/O.
 *
 * tls_load.c builds a context, tls_context.c counts its references, and tls_pipe.c is the layer.
 * With TELLASK_TLS=OFF, tls_absent.c takes the place of all three.
 */
#ifndef TRANSPORT_TLS_H
#define TRANSPORT_TLS_H

#include "loop/loop.h"

struct url;

/* A TLS context: the certificates that a URL's options name. Any thread may use and release it. */
struct tls;

/* Reads files, so it blocks. Returns NULL on failure. */
SHARED struct tls *tai_tls_open(const struct url *url, bool is_server, struct error *error);
void tai_tls_retain(struct tls *tls);
SHARED void tai_tls_release(struct tls *tls);

/*
 * Opens a TLS pipe over `below`. It becomes writable when the handshake is done. `host` is the
 * server's name, or NULL on a server. If memory runs out, closes `below` and returns NULL.
 */
SHARED struct pipe *tai_tls_pipe(ta_ctx *cx, struct pipe *below, struct tls *tls, const char *host);

#endif
