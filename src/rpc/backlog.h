/*
 * A backlog: incoming calls that wait in a byte queue, still encoded. Each holds its context, so it
 * runs as the user who sent it.
 */
#ifndef RPC_BACKLOG_H
#define RPC_BACKLOG_H

#include "buffers/queue.h"
#include "rpc/call.h"

/* Returns false if memory runs out. */
bool tai_backlog_add(struct queue *backlog, const struct call *call);

/* Reads the first call, whose spans point into the backlog. Returns the size of its record. */
size_t tai_backlog_peek(const struct queue *backlog, struct call *call);
void tai_backlog_remove(struct queue *backlog, const struct call *call, size_t size);

void tai_backlog_clear(struct queue *backlog);

#endif
