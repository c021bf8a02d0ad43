/*
 * The options of one call: ta_within, ta_detached, ta_expanding, ta_with_metadata and ta_retrying.
 *
 * C does not fix the order in which arguments are evaluated, so an option cannot simply apply to
 * the next call. Each option function stores its value in a slot, and returns the ta_ctx pointer
 * tagged with the slot's number. The call that is given that pointer takes the slot.
 *
 * An option may also be written as a statement of its own. That looks the same as an option whose
 * call is still to come, so the next call *borrows* it. If the option's own call does come, the
 * borrower's deadline and parent are set again without it. Metadata and retry policies are never
 * lent, because they could not be taken back.
 *
 * - Every public function begins with loop_of or take_options.
 * - All slots are free again when the turn ends.
 */
#ifndef ACTOR_CORE_CALL_OPTIONS_H
#define ACTOR_CORE_CALL_OPTIONS_H

#include "base/buffer.h"
#include "loop/loop.h"

#include <tellask/retry.h>

/* The options that the current call has taken. */
enum {
    OPTION_WITHIN = 1,
    OPTION_DETACHED = 2,
    OPTION_EXPANDS = 4,
    OPTION_METADATA = 8,
    OPTION_BORROWED = 16, /* some of its options may still be taken back */
    OPTION_RETRY = 32,

    FUTURE_OPTIONS = OPTION_WITHIN | OPTION_DETACHED,
    UNLENT_OPTIONS = OPTION_METADATA | OPTION_RETRY,
    CALL_OPTIONS = FUTURE_OPTIONS | OPTION_EXPANDS | UNLENT_OPTIONS,
};

enum { OPTION_SLOTS = LOOP_TAGS }; /* slot 0 is unused: an untagged pointer names it */

struct context;
struct outgoing_call;

struct option_values {
    unsigned flags;
    uint32_t timeout_ms;
};

struct option_slot {
    struct option_values values;
    struct buffer metadata;
    bool is_out_of_memory; /* the metadata is incomplete */

    /* These are valid once the slot has been lent. */
    ta_handle borrower; /* a future, or 0 */
    bool inherits;
    struct option_values borrowers_own;
};

struct call_options {
    struct option_slot slots[OPTION_SLOTS];
    unsigned latest; /* the slot of the last ta_within, which wins if several are borrowed */

    /* These describe the current call. The turn's `option_flags` say which are valid. */
    uint32_t timeout_ms;
    struct option_slot *own;
    unsigned borrowed; /* one bit for each slot */

    /* ta_retrying sets these. A program that never calls it does not link the function. */
    ta_retry_policy policies[OPTION_SLOTS]; /* one for each slot with OPTION_RETRY */
    int (*send_retrying)(ta_ctx *cx, ta_handle to, const struct outgoing_call *outgoing);
};

/* Sets a flag in the slot that `given` names, or in a new one. Returns the pointer for that slot.
 */
ta_ctx *tai_call_options_set(ta_ctx *given, unsigned flag);

/* Sets the turn's `option_flags` from this slot and any borrowed ones, masked by `wanted`. */
void tai_call_options_take(ta_ctx *cx, unsigned number, unsigned wanted);

/* Records the future of the current call, which has OPTION_BORROWED. */
void tai_call_options_note_borrower(ta_ctx *cx, ta_handle future, bool inherits);

/* Returns a retained context for a call with OPTION_METADATA, or NULL with ta_last_error set. */
struct context *tai_call_options_context(ta_ctx *cx);

void tai_call_options_free(struct call_options *options);

#endif
