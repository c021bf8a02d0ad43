/*
 * TLS as a layer, over OpenSSL. It sees only buffers, so the host keeps all the I/O.
 */
#ifndef TRANSPORT_TLS_H
#define TRANSPORT_TLS_H

#include "transport/url.h"

/* Certificates and trust, as a URL's options give them. Any thread may use and release one. */
struct tls;

/* It reads files, so it blocks. NULL on failure. */
SHARED struct tls *tai_tls_open(const struct url *url, bool is_server, struct error *error);
void tai_tls_retain(struct tls *tls);
SHARED void tai_tls_release(struct tls *tls);

/* Keeps a listener's fresh: its files are read on the pool each second, and used if they changed.
 */
struct tls_watch;
struct tls_watch *tai_tls_watch(ta_ctx *cx, const struct url *url);
struct tls *tai_tls_current(const struct tls_watch *watch);
void tai_tls_unwatch(struct tls_watch *watch);

/*
 * It is writable once the handshake is done. `host` is the server's name, or NULL on a server.
 * If memory runs out: NULL, and `below` is closed.
 */
SHARED struct pipe *tai_tls_pipe(ta_ctx *cx, struct pipe *below, struct tls *tls, const char *host);

#endif
