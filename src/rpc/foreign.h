/*
 * Errors from peers of the plain dialects, which may be anyone's and have any form. What these give
 * is in the loop's arena.
 */
#ifndef RPC_FOREIGN_H
#define RPC_FOREIGN_H

#include "rpc/hub.h"

ta_error tai_foreign_plain_error(ta_ctx *cx, ta_value error);
ta_error tai_foreign_jsonrpc_error(ta_ctx *cx, ta_value error);

/* For one that has just failed to decode. */
ta_error tai_foreign_unreadable_error(ta_ctx *cx);

#endif
