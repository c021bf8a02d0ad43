/*
 * The greeting: one plain request and its answer, by which two peers agree to go native.
 */
#ifndef RPC_HELLO_H
#define RPC_HELLO_H

#include "rpc/dispatch.h"

void tai_hello_send(struct channel *channel);

/* The first message from a client. True if it has been dealt with here. */
bool tai_hello_serve(struct channel *channel, const struct call *call);

/* The answer to our hello; `result` is NULL if it was an error. */
void tai_hello_answered(struct channel *channel, const struct body *result);

/* The hello's id, which no later ask has until the ids wrap. */
enum { HELLO_ID = 0 };

#endif
