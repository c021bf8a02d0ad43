/*
 * Quotas: how much one address may ask for. Addresses are hashed into a fixed number of them, so
 * counting takes no memory that a stranger could grow, and two may have to share.
 */
#ifndef SESSION_QUOTA_H
#define SESSION_QUOTA_H

#include "loop/loop.h"
/* A quota's number. 0 is for peers that are exempt. */
uint32_t tai_quota_of(const ta_ctx *cx, const struct pipe_peer *peer);

/* Counts a connection, or says why not. */
int tai_quota_enter(ta_ctx *cx, uint32_t number, struct error *error);
SHARED void tai_quota_leave(ta_ctx *cx, uint32_t number);

/* Counts a new session, or says why not. The runtime is locked. */
int tai_quota_spend(ta_ctx *cx, uint32_t number, struct error *error);

#endif
