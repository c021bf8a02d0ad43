/*
 * The handle codec for an endpoint: it converts the references and streams inside messages.
 *
 * - On the wire, each is a number. The listener's numbers are even, and the dialer's are odd.
 * - Writing a body only *proposes* its numbers. They count as sent once the message is committed.
 * - A native frame lists its numbers. They are *pinned* from the frame's arrival until it has been
 *   handled, so a release cannot overtake the frame. Numbers that nobody kept are then released.
 */
#ifndef RPC_HANDLES_H
#define RPC_HANDLES_H

#include "codec/common/handle_codec.h"
#include "loop/loop.h"

struct endpoint;

/* The state for the one body that is being written or read. */
struct handles {
    struct handle_codec handle_codec;
    ta_ctx *cx;
    struct endpoint *endpoint; /* NULL where no number has a meaning */
    bool writes_call;
    bool reads_call;
    bool has_any;           /* the body that was read contains a handle */
    struct buffer proposed; /* the numbers that were written */
    struct buffer pinned;   /* the numbers in a plain body, which has no list */
    struct buffer streams;  /* the streams that were created from lists */
};

void tai_handles_init(struct handles *handles, ta_ctx *cx);
void tai_handles_free(struct handles *handles);

/* Call this after a body has been committed or abandoned. */
void tai_handles_commit(struct handles *handles, bool is_committed);

/* Call this after an incoming body has been handled. */
void tai_handles_finish(struct handles *handles);

/* Drops the created streams that are not arguments. `arguments` is NULL if decoding failed. */
void tai_handles_drop_unused_streams(struct handles *handles, const ta_type *type,
                                     const void *arguments);

/* Pins the numbers that a frame lists. On failure, closes the endpoint and returns false. */
bool tai_handles_pin(struct endpoint *endpoint, struct span numbers);
void tai_handles_unpin(struct endpoint *endpoint, struct span numbers);

/* As tai_handles_pin, but it only checks that the peer may use the numbers. */
bool tai_handles_check(struct endpoint *endpoint, struct span numbers);

#endif
