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

/* Call this once the call has been sent. The sender no longer owns the streams. */
void tai_stream_disown_all(ta_ctx *cx, const ta_type *type, const void *arguments);

/* Has a new stream's future call rpc.read on a stream that is not on this loop. */
typedef void stream_read_fn(ta_ctx *cx, struct future *future, ta_handle stream);

/* Before a handler runs: makes each argument a stream of this loop that the actor owns. */
void tai_stream_adopt_all(ta_ctx *cx, struct actor *actor, const ta_type *type, void *arguments,
                          stream_read_fn *read);

/* After the handler has finished: cancels those that have no reader. */
void tai_stream_drop_unread(ta_ctx *cx, struct actor *actor, const ta_type *type,
                            const void *arguments);

/* Cancels a passed stream of any loop, unless it has a reader. */
void tai_stream_drop(ta_ctx *cx, ta_handle handle);

/* Serves rpc.read: forwards a stream of this loop to the caller. */
int tai_stream_serve(ta_ctx *cx, ta_handle handle, const struct outgoing_call *outgoing);

#endif
