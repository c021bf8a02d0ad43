/*
 * References and streams inside messages: the handle codec for an endpoint's bodies.
 *
 * - On the wire each is a number, which is even if it is the listener's and odd if the dialer's.
 * - Writing a body only proposes its numbers; they count once its frame has been committed.
 * - A native frame lists its numbers. They are pinned from its arrival until it has been dealt
 *   with, so a release cannot overtake it, and those that nobody kept are released after it.
 */
#ifndef RPC_HANDLES_H
#define RPC_HANDLES_H

#include "codec/common/handle_codec.h"
#include "loop/loop.h"

struct endpoint;

/* For the one body that is being written or read. */
struct handles {
    struct handle_codec handle_codec;
    ta_ctx *cx;
    struct endpoint *endpoint; /* NULL where no number has a meaning */
    bool writes_call;
    bool reads_call;
    bool has_any;           /* that has been read */
    struct buffer proposed; /* numbers */
    struct buffer pinned;   /* numbers, which a plain body brings without a list */
    struct buffer streams;  /* that were made of lists */
};

void tai_handles_init(struct handles *handles, ta_ctx *cx);
void tai_handles_free(struct handles *handles);

/* After a body has been written, or given up. */
void tai_handles_commit(struct handles *handles, bool is_committed);

/* After a body that was read has been dealt with. */
void tai_handles_finish(struct handles *handles);

/* After arguments have been read; `arguments` is NULL if that failed. */
void tai_handles_drop_strays(struct handles *handles, const ta_type *type, const void *arguments);

/* For a frame's list. False if the endpoint is to close, which has been seen to. */
bool tai_handles_pin(struct endpoint *endpoint, struct span numbers);
void tai_handles_unpin(struct endpoint *endpoint, struct span numbers);

/* Only checks that the peer may list them. False if it may not, which closes the endpoint. */
bool tai_handles_check(struct endpoint *endpoint, struct span numbers);

#endif
