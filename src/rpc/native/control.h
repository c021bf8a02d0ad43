/*
 * The native dialect's control frames: grants of credit, acknowledgements, and news of the
 * connection. They cost no credit. If one cannot be written, the connection fails, since the peer
 * would wait for it for ever.
 */
#ifndef RPC_NATIVE_CONTROL_H
#define RPC_NATIVE_CONTROL_H

#include "rpc/native/state.h"

/* Grants the peer what calls to this target have consumed, if that is enough. */
void tai_native_grant(struct endpoint *endpoint, struct export *export);

/* A native call has left the endpoint for its target, which may be NULL: its cost can go back. */
static ALWAYS_INLINE void native_spend(struct endpoint *endpoint, struct export *export,
                                       size_t cost)
{
    credit_consume(&native_of(endpoint)->allowance, cost);
    if (unlikely(!export))
        return;
    credit_consume(&export->allowance, cost);
    if (export->number > 0 &&
        credit_grant_is_due(&export->allowance, endpoint->cx->options.limits.target_credit_bytes))
        tai_native_grant(endpoint, export);
}

/* Shows that we are here. A probe asks the peer to do the same. */
void tai_native_beat(struct endpoint *endpoint, bool is_probe);

/* For the dialect's table. */
void tai_native_after_read(struct endpoint *endpoint);
void tai_native_input_ended(struct endpoint *endpoint);
void tai_native_signal(struct endpoint *endpoint, uint32_t id, size_t credit);
void tai_native_release(struct endpoint *endpoint, struct target *target, uint32_t count);
void tai_native_acknowledge(struct endpoint *endpoint);
void tai_native_request_ack(struct endpoint *endpoint);
void tai_native_send_session(struct endpoint *endpoint, bool is_logged_in, struct span id);
void tai_native_refuse_tells(struct endpoint *endpoint, uint32_t count, const ta_error *why);
void tai_native_announce_leaving(struct endpoint *endpoint);
void tai_native_say_goodbye(struct endpoint *endpoint, const ta_error *error);

#endif
