/*
 * Streams as arguments of calls.
 *
 * - A stream stays on the loop where it was made. A callee elsewhere reads it by calling rpc.read.
 * - From the sending of the call until its handler runs, no actor owns the stream.
 * - A stream that the handler neither reads nor keeps by TA_LATER is canceled.
 */
#ifndef ACTOR_STREAM_ARGUMENTS_H
#define ACTOR_STREAM_ARGUMENTS_H

#include "actor/stream/stream.h"

/* The call has been sent, so its streams are no longer the sender's. */
void tai_stream_disown_all(ta_ctx *cx, const ta_type *type, const void *arguments);

/* Has a new stream's future call rpc.read on a stream that is not on this loop. */
typedef void stream_read_fn(ta_ctx *cx, struct future *future, ta_handle stream);

/* Before a handler runs: makes each argument a stream of this loop that the actor owns. */
void tai_stream_adopt_all(ta_ctx *cx, struct actor *actor, const ta_type *type, void *arguments,
                          stream_read_fn *read);

/* After the handler has finished: cancels those that have no reader. */
void tai_stream_drop_unread(ta_ctx *cx, struct actor *actor, const ta_type *type,
                            const void *arguments);

/* Cancels one of any loop, which has been passed, unless it has found a reader. */
void tai_stream_drop(ta_ctx *cx, ta_handle handle);

/* For rpc.read. */
int tai_stream_serve(ta_ctx *cx, ta_handle handle, const struct outgoing_call *outgoing);

#endif
