/*
 * Converts errors from peers of the plain dialects. Those may be any implementation, so an error
 * may have any form. The results are in the loop's arena.
 */
#ifndef RPC_PEER_ERRORS_H
#define RPC_PEER_ERRORS_H

#include "rpc/state.h"

/* The name of an error that came without one. */
#define NAMELESS_ERROR "remote.error"

/* Returns text as it is, and any other value as JSON. Returns NULL if memory runs out. */
char *tai_peer_error_text(ta_ctx *cx, const ta_value *value);

ta_error tai_peer_error_plain(ta_ctx *cx, ta_value error);

/* Returns the error to report when the peer's error has just failed to decode. */
ta_error tai_peer_error_unreadable(ta_ctx *cx);

#endif
