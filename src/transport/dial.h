/*
 * Dialing: connects a pipe to a URL, by trying each of its addresses in turn.
 *
 * For a secure URL, the pipe has finished its TLS handshake. client/http_dial.h adds HTTP.
 */
#ifndef TRANSPORT_DIAL_H
#define TRANSPORT_DIAL_H

#include "transport/url.h"

/* Set `cx` and `done`, zero the rest, and reserve one timer. */
struct dial {
    ta_ctx *cx;

    /*
     * Called once for each start, outside a turn. If `pipe` is NULL, `error` says why. Its code is
     * TA_ENOTSENT only if nothing listens at any of the addresses.
     */
    void (*done)(struct dial *dial, struct pipe *pipe, const ta_error *error);

    uint32_t lookup_ms; /* optional: lets a name lookup take longer than the timeout */

    /* The attempt under way. Only dial.c writes these. */
    struct url *url;
    uint32_t timeout_ms;
    struct lookup *lookup;
    struct addresses addresses;
    size_t tried;
    bool may_be_listening; /* an address has failed, but not by refusing the connection */
    struct pipe *pipe;
    bool is_secured;
    struct timer timer;
};

/* Call it only outside a turn, since it may call `done` at once. */
SHARED void tai_dial_start(struct dial *dial, struct url *url, uint32_t timeout_ms);
SHARED void tai_dial_cancel(struct dial *dial);

#endif
