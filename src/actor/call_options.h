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
#ifndef ACTOR_CALL_OPTIONS_H
#define ACTOR_CALL_OPTIONS_H

#include "base/buffer.h"

#include <tellask/types.h>

/* What the call that is being made has taken. */
enum {
    MARK_WITHIN = 1,
    MARK_DETACHED = 2,
    MARK_EXPANDS = 4,
    MARK_METADATA = 8,
    MARK_BORROWED = 16, /* some of them may yet be taken back */

    MARKS_OF_FUTURES = MARK_WITHIN | MARK_DETACHED,
    MARKS_OF_CALLS = MARKS_OF_FUTURES | MARK_EXPANDS | MARK_METADATA,
};

enum { OPTION_SLOTS = 8 }; /* the first is not used: a plain address names it */

struct context;

struct option_values {
    unsigned marks;
    uint32_t timeout_ms;
};

struct option_slot {
    struct option_values values;
    struct buffer metadata;
    bool is_starved; /* memory ran out for the metadata */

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

static ALWAYS_INLINE unsigned option_slot_of(const ta_ctx *given)
{
    return (uintptr_t)given % OPTION_SLOTS;
}

/* `given` may be NULL, on which pointer arithmetic is undefined. */
static ALWAYS_INLINE ta_ctx *loop_of(const ta_ctx *given)
{
    return (ta_ctx *)((uintptr_t)given - option_slot_of(given)); /* NOLINT(*no-int-to-ptr) */
}

/* Sets the turn's marks, of those that are `wanted`. */
SHARED void tai_options_take(ta_ctx *cx, unsigned slot, unsigned wanted);

/* The call that has MARK_BORROWED has this future. */
void tai_options_note_borrower(ta_ctx *cx, ta_handle future, bool inherits);

/* The context of a call that has MARK_METADATA, as a reference. NULL sets ta_last_error. */
struct context *tai_options_context(ta_ctx *cx);

void tai_options_free(struct call_options *options);

#endif
