/*
 * The greeting: one plain request and its answer, by which two peers agree to go native, show a
 * token or a session, and resume a channel.
 */
#ifndef RPC_HELLO_H
#define RPC_HELLO_H

#include "rpc/dispatch.h"

/* `old` is the channel to resume, or NULL. A channel that needs no greeting is opened. */
void tai_hello_send(struct channel *channel, struct channel *old);

/* The answer to our hello. */
void tai_hello_answered(struct channel *channel, const struct body *result);
void tai_hello_refused(struct channel *channel, const ta_error *error);

/* Whether a call that comes now is for tai_hello_serve. */
static inline bool channel_is_greeted(const struct channel *channel)
{
    return (channel->phase == PHASE_GREETING || channel->options.is_locked) &&
           !channel->options.dials;
}

/* The first message from a client. False if it must wait, and be read again. */
bool tai_hello_serve(struct channel *channel, const struct call *call);

/* The hello's id, which no later ask has until the ids wrap. */
enum { HELLO_ID = 0 };

#endif
