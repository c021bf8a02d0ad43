/*
 * Futures that wait for a target or for the loop: ta_ready, ta_watch and ta_closing.
 *
 * Until its condition holds, such a future's own task waits in the target's list of waiting tasks.
 */
#ifndef ACTOR_WATCH_H
#define ACTOR_WATCH_H

#include "actor/future/future.h"

/* Has a new stream's future call rpc.read on a stream of another loop or a peer. */
void tai_send_read(ta_ctx *cx, struct future *future, ta_handle stream);

#endif
