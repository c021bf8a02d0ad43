/*
 * The options of one call: ta_within, ta_detached, ta_expanding and ta_with_metadata.
 *
 * C leaves open in which order arguments are evaluated, so an option cannot simply go to the next
 * call. It is kept in a slot, and its function returns the loop's address plus the slot's number.
 * The call that is given that address takes the slot.
 *
 * An option may also stand as a statement, and that cannot be told from one whose call is still to
 * come. So the next call borrows it. If its own call does come, the borrower's deadline and cancel
 * are set again without it. Metadata is never lent, since it could not be taken back.
 *
 * - Every public function begins with loop_of or take_options.
 * - The slots are free again when the turn ends.
 */
#ifndef ACTOR_CORE_CALL_OPTIONS_H
#define ACTOR_CORE_CALL_OPTIONS_H

#include "base/buffer.h"
#include "loop/loop.h"

/* What the call that is being made has taken. */
enum {
    OPTION_WITHIN = 1,
    OPTION_DETACHED = 2,
    OPTION_EXPANDS = 4,
    OPTION_METADATA = 8,
    OPTION_BORROWED = 16, /* some of them may yet be taken back */

    FUTURE_OPTIONS = OPTION_WITHIN | OPTION_DETACHED,
    CALL_OPTIONS = FUTURE_OPTIONS | OPTION_EXPANDS | OPTION_METADATA,
};

enum { OPTION_SLOTS = CONTEXT_TAGS }; /* the first is not used: a plain address names it */

struct context;

struct option_values {
    unsigned flags;
    uint32_t timeout_ms;
};

struct option_slot {
    struct option_values values;
    struct buffer metadata;
    bool is_out_of_memory; /* memory ran out for the metadata */

    /* Once it has been lent. */
    ta_handle borrower; /* a future, or 0 */
    bool inherits;
    struct option_values borrowers_own;
};

struct call_options {
    struct option_slot slots[OPTION_SLOTS];
    unsigned latest; /* the slot of the last ta_within, which counts if several are borrowed */

    /* Of the call that is being made, where the turn's marks say so. */
    uint32_t timeout_ms;
    struct option_slot *own;
    unsigned borrowed; /* a bit a slot */
};

/* Sets the turn's marks, of those that are `wanted`. */
SHARED void tai_call_options_take(ta_ctx *cx, unsigned slot, unsigned wanted);

/* The call that has OPTION_BORROWED has this future. */
void tai_call_options_note_borrower(ta_ctx *cx, ta_handle future, bool inherits);

/* The context of a call that has OPTION_METADATA, as a reference. NULL sets ta_last_error. */
struct context *tai_call_options_context(ta_ctx *cx);

void tai_call_options_free(struct call_options *options);

#endif
