/*
 * The express lane: the usual call and the usual reply, each in one function with no layers.
 *
 * It applies while a channel is open and nothing is full, waiting or unusual. Whatever it declines
 * takes the general path, untouched, so that path alone defines the behaviour.
 */
#ifndef RPC_EXPRESS_H
#define RPC_EXPRESS_H

#include "rpc/channel.h"

/* Each handles the leading frames that it can, and returns the first that it could not. */
const uint8_t *tai_express_read_native(struct channel *channel, const uint8_t *in,
                                       const uint8_t *end);
const uint8_t *tai_express_read_plain(struct channel *channel, const uint8_t *in,
                                      const uint8_t *end);

/* A remote's `call`, while it has a channel of that dialect and no call waits. */
proxy_call_fn tai_express_call_native;
proxy_call_fn tai_express_call_plain;

/* A caller's `reply`. */
caller_reply_fn tai_express_reply_native;
caller_reply_fn tai_express_reply_plain;

/* A caller's `item`. */
caller_item_fn tai_express_item;

#endif
