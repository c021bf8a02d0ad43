/*
 * Exchanges: a loop's trips to the backend. Each is one job on a worker thread, which first commits
 * and then reads. A loop has at most one under way.
 *
 * So a read sees every change that the loop has sealed, and no other of its changes.
 */
#ifndef DURABLE_EXCHANGE_H
#define DURABLE_EXCHANGE_H

#include "durable/worker.h"

/* The loop's task `begin`. */
void tai_exchange_begin(ta_ctx *cx, struct task *task);

/* Submits the exchange that waits. With an `error`, its commit fails and is not tried. */
void tai_exchange_proceed(ta_ctx *cx, const ta_error *error);

#endif
