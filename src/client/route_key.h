/*
 * The key of a call, for ?route=key.
 *
 * - An integer is hashed as decimal text, so that typed callers and callers by name agree.
 * - The hash is part of the protocol. Callers of different releases must agree on it.
 */
#ifndef CLIENT_ROUTE_KEY_H
#define CLIENT_ROUTE_KEY_H

#include "actor/send.h"

/*
 * Hashes the argument at the dotted path `by`, or the first if that is NULL. A failure sets
 * ta_last_error.
 */
int tai_route_key_hash(ta_ctx *cx, const struct outgoing_call *outgoing, const char *by,
                       uint64_t *key);

#endif
