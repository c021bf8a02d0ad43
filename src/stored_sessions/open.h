/*
 * Giving a runtime its stored sessions, and keeping them through its shutdown.
 */
#ifndef STORED_SESSIONS_OPEN_H
#define STORED_SESSIONS_OPEN_H

#include "durable/store.h"

/* The `prepare` of tai_store_open. It restores the store's sessions, and installs the hooks. */
SHARED int tai_stored_sessions_open(ta_ctx *cx, struct store *store);

#endif
