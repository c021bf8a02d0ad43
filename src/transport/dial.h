/*
 * Dialing: from one URL to a connected pipe, by trying each of its addresses in turn. A secure
 * one has done its handshake. What HTTP adds is in http_dial.h.
 */
#ifndef TRANSPORT_DIAL_H
#define TRANSPORT_DIAL_H

#include "transport/url.h"

/* Set `cx` and `done`, zero the rest, and reserve a place for the timer. */
struct dial {
    ta_ctx *cx;

    /* Called once for each start, outside a turn. Without a pipe, `error` says why: it is
     * TA_ENOTSENT only if nothing listens at any of the addresses. */
    void (*done)(struct dial *dial, struct pipe *pipe, const ta_error *error);

    uint32_t lookup_ms; /* may be set, to give a name's lookup longer than the timeout */

    struct url *url;
    uint32_t timeout_ms;
    struct lookup *lookup;
    struct addresses addresses;
    size_t tried;
    bool may_be_listening; /* at an address that has failed other than by a refusal */
    struct pipe *pipe;
    bool is_secured;
    struct timer timer;
};

/* Outside a turn alone, since it may be done at once. */
SHARED void tai_dial_start(struct dial *dial, struct url *url, uint32_t timeout_ms);
SHARED void tai_dial_cancel(struct dial *dial);

#endif
