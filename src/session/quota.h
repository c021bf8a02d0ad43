/*
 * Quotas: limits on the connections and the new sessions of one address.
 *
 * Addresses are hashed into a fixed number of quotas, so peers cannot make the counters grow. Two
 * addresses may share a quota.
 */
#ifndef SESSION_QUOTA_H
#define SESSION_QUOTA_H

#include "loop/loop.h"

/* Returns the number of the peer's quota, or 0 if the peer is exempt. */
uint32_t tai_quota_of(const ta_ctx *cx, const struct pipe_peer *peer);

/* Counts a connection. It fails if the quota is full. */
int tai_quota_enter(ta_ctx *cx, uint32_t number, struct error *error);
void tai_quota_leave(ta_ctx *cx, uint32_t number);

/* Counts a new session. It fails if the rate is exceeded. The runtime must be locked. */
int tai_quota_spend(ta_ctx *cx, uint32_t number, struct error *error);

#endif
