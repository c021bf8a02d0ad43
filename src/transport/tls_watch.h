/*
 * Reloading a listener's certificates. The thread pool reads their files once a second.
 *
 * - If the files have changed, a new context replaces the current one.
 * - If the new files cannot be used, that is logged and the current context stays.
 */
#ifndef TRANSPORT_TLS_WATCH_H
#define TRANSPORT_TLS_WATCH_H

#include "transport/tls.h"

struct tls_watch;

/* Loads the first context, so it blocks. Returns NULL, and sets ta_last_error, on failure. */
struct tls_watch *tai_tls_watch_open(ta_ctx *cx, const struct url *url);

/* For both of these, `watch` may be NULL. */
struct tls *tai_tls_watch_current(const struct tls_watch *watch);
void tai_tls_watch_close(struct tls_watch *watch);

#endif
