/*
 * Errors from peers of the plain dialects, which may be anyone's and have any form. What these give
 * is in the loop's arena.
 */
#ifndef RPC_PEER_ERRORS_H
#define RPC_PEER_ERRORS_H

#include "rpc/state.h"

/* The name of an error that came without one. */
#define NAMELESS_ERROR "remote.error"

/* Text as it is, and any other value as JSON. NULL if memory runs out. */
char *tai_peer_error_text(ta_ctx *cx, const ta_value *value);

ta_error tai_peer_error_plain(ta_ctx *cx, ta_value error);

/* For one that has just failed to decode. */
ta_error tai_peer_error_unreadable(ta_ctx *cx);

#endif
