/*
 * The native dialect: writing frames, and the definitions of methods and shapes that they need.
 */
#ifndef RPC_NATIVE_WRITE_H
#define RPC_NATIVE_WRITE_H

#include "rpc/native/state.h"

/* These add one whole frame. They return false if memory runs out. */
bool tai_native_put(struct endpoint *endpoint, enum frame_kind kind, unsigned flags,
                    uint32_t subject, const void *body, size_t size);
bool tai_native_put_ack(struct endpoint *endpoint, unsigned flags, bool is_steady);
bool tai_native_put_error(struct endpoint *endpoint, enum frame_kind kind, uint32_t subject,
                          const ta_error *error);

/* For the dialect's table. */
bool tai_native_has_room(const struct endpoint *endpoint, const struct target *target);
int tai_native_call(struct endpoint *endpoint, struct target *target,
                    const struct outgoing_call *call);
caller_reply_fn tai_native_reply;
write_reply_fn tai_native_write_reply;
int tai_native_write_error(struct endpoint *endpoint, uint64_t token, const ta_error *error,
                           bool is_refusal);
ptrdiff_t tai_native_write_item(struct endpoint *endpoint, uint64_t token, const ta_type *type,
                                const void *value);
ptrdiff_t tai_native_write_shared_items(struct endpoint *endpoint, uint64_t token,
                                        struct shared_items items);

/* What `methods.last` is when there is none. No call has it, not even one by name, which has NULL.
 */
extern const ta_method tai_native_no_method;

#endif
