/*
 * Sends the native dialect's control frames: grants of credit, acknowledgements, and changes in the
 * state of the connection.
 *
 * Control frames cost no credit. If one cannot be written, the connection fails, since the peer
 * would wait for it for ever.
 */
#ifndef RPC_NATIVE_CONTROL_H
#define RPC_NATIVE_CONTROL_H

#include "rpc/native/state.h"

/* Returns to the peer the credit that calls to this target have consumed, if a grant is due. */
void tai_native_grant(struct endpoint *endpoint, struct export *export);

/*
 * Counts a call that has left the endpoint, so its cost can be granted again. `export` may be NULL.
 */
static ALWAYS_INLINE void native_consume_credit(struct endpoint *endpoint, struct export *export,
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

/* Shows the peer that we are alive. A probe asks the peer to do the same. */
void tai_native_send_heartbeat(struct endpoint *endpoint, bool is_probe);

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
