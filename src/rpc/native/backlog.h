/*
 * Native calls that must wait. Each target has a backlog, so a busy actor holds up no other. The
 * peer's credit bounds it.
 */
#ifndef RPC_NATIVE_BACKLOG_H
#define RPC_NATIVE_BACKLOG_H

#include "rpc/dispatch.h"
#include "rpc/native/control.h"

/* Puts a call behind those that wait in its lane. */
void tai_native_add_to_backlog(struct endpoint *endpoint, struct export *lane,
                               const struct call *call);

/* Implements the dialect's `resume`. */
void tai_native_run_backlog(struct endpoint *endpoint, struct export *lane);

#endif
