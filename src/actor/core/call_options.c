#include "actor/core/call_options.h"

#include "actor/core/metadata.h"
#include "actor/core/state.h"

#include <tellask/actor.h>
#include <tellask/future.h>
#include <tellask/metadata.h>

enum { ALL_SLOTS = (1 << OPTION_SLOTS) - 2 };

/* Setting. */

/* Picks a slot to reuse. A lent slot goes first, because it most likely came from a statement. */
static NOINLINE unsigned evict(struct turn *turn)
{
    unsigned choice = turn->lent_options ? turn->lent_options : turn->set_options;
    return (unsigned)(31 - __builtin_clz(choice));
}

/*
 * Returns the slot that `*given` names, if no call has taken it yet. Otherwise it takes a new slot
 * and updates `*given`. The old pointer may still be passed to other calls, so the new slot is
 * never the one that it names.
 */
static ALWAYS_INLINE struct option_slot *slot_for(ta_ctx **given)
{
    ta_ctx *cx = loop_of(*given);
    struct turn *turn = turn_of(cx);
    unsigned number = loop_tag(*given);
    unsigned used = turn->set_options | turn->lent_options;
    if (used >> number & 1)
        return &core_loop(cx)->call_options.slots[number];

    unsigned vacant = ALL_SLOTS & ~used & ~(1U << number);
    number = likely(vacant) ? (unsigned)__builtin_ctz(vacant) : evict(turn);
    turn->lent_options &= (uint8_t)~(1U << number);
    turn->set_options |= (uint8_t)(1U << number);
    *given = (ta_ctx *)(void *)((char *)cx + number);
    struct option_slot *slot = &core_loop(cx)->call_options.slots[number];
    slot->values.flags = 0;
    return slot;
}

ta_ctx *ta_within(ta_ctx *given, uint32_t milliseconds)
{
    struct option_slot *slot = slot_for(&given);
    slot->values.flags |= OPTION_WITHIN;
    slot->values.timeout_ms = milliseconds;
    core_loop(loop_of(given))->call_options.latest = loop_tag(given);
    return given;
}

ta_ctx *tai_call_options_set(ta_ctx *given, unsigned flag)
{
    slot_for(&given)->values.flags |= flag;
    return given;
}

ta_ctx *ta_detached(ta_ctx *given)
{
    slot_for(&given)->values.flags |= OPTION_DETACHED;
    return given;
}

ta_ctx *ta_expanding(ta_ctx *given)
{
    return tai_call_options_set(given, OPTION_EXPANDS);
}

ta_ctx *ta_with_metadata(ta_ctx *given, const char *key, const char *value)
{
    if (!value)
        return given;
    struct option_slot *slot = slot_for(&given);
    if (!(slot->values.flags & OPTION_METADATA)) {
        slot->metadata.size = 0;
        slot->is_out_of_memory = false;
    }
    slot->values.flags |= OPTION_METADATA;
    slot->is_out_of_memory |= !tai_metadata_set(&slot->metadata, span_of(key), span_of(value));
    return given;
}

/* Taking. */

/* The timeout of `more` counts only if `values` has none, or if `overrides` is set. */
static struct option_values merged(struct option_values values, struct option_values more,
                                   bool overrides)
{
    if ((more.flags & OPTION_WITHIN) && (overrides || !(values.flags & OPTION_WITHIN)))
        values.timeout_ms = more.timeout_ms;
    values.flags |= more.flags;
    return values;
}

/* Merges `own` with the options of the slots whose bits are set in `slots`. */
static struct option_values with_borrowed(const struct call_options *options,
                                          struct option_values own, unsigned slots)
{
    struct option_values borrowed = {0};
    for (unsigned i = 1; i < OPTION_SLOTS; i++)
        if (slots >> i & 1)
            borrowed = merged(borrowed, options->slots[i].values, i == options->latest);
    return merged(own, borrowed, false);
}

static void take_back(ta_ctx *cx, const struct option_slot *slot)
{
    const struct call_options *options = &core_loop(cx)->call_options;
    unsigned others = 0;
    for (unsigned i = 1; i < OPTION_SLOTS; i++)
        others |= (unsigned)(options->slots[i].borrower == slot->borrower) << i;
    core_loop(cx)->hooks->rebind_future(
        cx, slot->borrower, slot->inherits,
        with_borrowed(options, slot->borrowers_own, others & turn_of(cx)->lent_options));
}

static struct option_values borrow(ta_ctx *cx, struct option_values own, unsigned wanted)
{
    struct call_options *options = &core_loop(cx)->call_options;
    options->borrowed = 0;
    for (unsigned i = 1; i < OPTION_SLOTS; i++) {
        struct option_slot *slot = &options->slots[i];
        if (!(turn_of(cx)->set_options >> i & 1) || !(slot->values.flags & wanted) ||
            (slot->values.flags & UNLENT_OPTIONS))
            continue;
        slot->borrower = 0;
        slot->borrowers_own = own;
        options->borrowed |= 1U << i;
    }
    turn_of(cx)->set_options &= (uint8_t)~options->borrowed;
    turn_of(cx)->lent_options |= (uint8_t)options->borrowed;
    return with_borrowed(options, own, options->borrowed);
}

static NOINLINE void take_among_others(ta_ctx *cx, unsigned number, unsigned wanted)
{
    struct turn *turn = turn_of(cx);
    struct call_options *options = &core_loop(cx)->call_options;
    unsigned bit = 1U << number;
    bool was_lent = turn->lent_options & bit;
    struct option_values own = {0};
    if (was_lent || (turn->set_options & bit))
        own = options->own->values;
    turn->set_options &= (uint8_t)~bit;
    turn->lent_options &= (uint8_t)~bit;
    if (was_lent)
        take_back(cx, options->own);

    struct option_values all = borrow(cx, own, wanted);
    bool has_future = options->borrowed && (wanted & OPTION_DETACHED);
    turn->option_flags = (uint8_t)((all.flags & wanted) | (has_future ? OPTION_BORROWED : 0));
    options->timeout_ms = all.timeout_ms;
}

/* A gated turn comes here for each reply, although it seldom has options. */
static void take_none(ta_ctx *cx)
{
    turn_of(cx)->option_flags = 0;
    core_loop(cx)->call_options.borrowed = 0;
    core_loop(cx)->call_options.timeout_ms = 0;
}

void tai_call_options_take(ta_ctx *cx, unsigned number, unsigned wanted)
{
    struct call_options *options = &core_loop(cx)->call_options;
    options->own = &options->slots[number];
    if (unlikely(turn_of(cx)->set_options != 1U << number)) {
        if (turn_of(cx)->set_options | turn_of(cx)->lent_options)
            take_among_others(cx, number, wanted);
        else
            take_none(cx);
        return;
    }
    turn_of(cx)->set_options = 0;
    turn_of(cx)->option_flags = (uint8_t)(options->own->values.flags & wanted);
    options->timeout_ms = options->own->values.timeout_ms;
}

void tai_call_options_note_borrower(ta_ctx *cx, ta_handle future, bool inherits)
{
    struct call_options *options = &core_loop(cx)->call_options;
    for (unsigned i = 1; i < OPTION_SLOTS; i++) {
        if (!(options->borrowed >> i & 1))
            continue;
        options->slots[i].borrower = future;
        options->slots[i].inherits = inherits;
    }
}

/* Metadata. Inherited entries follow the call's own. */

static bool add_inherited(struct buffer *metadata, struct span inherited)
{
    size_t own_size = metadata->size;
    for (struct metadata_entry entry; tai_metadata_next(&inherited, &entry);)
        if (!tai_metadata_find((struct span){metadata->bytes, own_size}, entry.key) &&
            !tai_buffer_append(metadata, entry.key.bytes, entry.key.size + entry.value.size + 2))
            return false;
    return true;
}

struct context *tai_call_options_context(ta_ctx *cx)
{
    struct option_slot *slot = core_loop(cx)->call_options.own;
    struct buffer *metadata = &slot->metadata;
    size_t own_size = metadata->size;
    size_t limit = cx->options.limits.max_metadata_bytes;
    if (tai_metadata_check(metadata_in(metadata), limit, TA_EINVAL, &cx->error) != TA_OK) {
        tai_buffer_free(metadata);
        return NULL;
    }
    struct context *context = NULL;
    if (!slot->is_out_of_memory &&
        add_inherited(metadata, context_metadata(turn_of(cx)->context.shared)))
        context = tai_context_for_metadata(metadata_in(metadata), own_size, false, NULL,
                                           &core_loop(cx)->recent_contexts.sent);
    if (!context)
        tai_error_no_memory(&cx->error);
    return context;
}

void tai_call_options_free(struct call_options *options)
{
    for (size_t i = 0; i < OPTION_SLOTS; i++)
        tai_buffer_free(&options->slots[i].metadata);
}
