/*
 * Turns: a turn is one run of user code, such as a handler, a step or a callback.
 *
 * - User code runs only in a turn, and turns never nest.
 * - Between turns, the loop is in the turn of the code that drives it: see driver.h.
 * - The arguments and scratch memory of a turn are in the arena, and are valid until the turn ends.
 */
#ifndef ACTOR_CORE_TURN_H
#define ACTOR_CORE_TURN_H

#include "actor/core/actor.h"

/* Drops the futures that the turn has not consumed, ends its gate, and releases its login's
 * context. */
void tai_turn_clean_up(ta_ctx *cx);

static ALWAYS_INLINE void turn_set_gated(ta_ctx *cx)
{
    turn_of(cx)->is_gated = true;
    turn_of(cx)->needs_clean_up = true;
}

/* The turn releases this context when it ends. */
static ALWAYS_INLINE void turn_own_context(ta_ctx *cx, struct context *context)
{
    turn_of(cx)->after_login = context;
    turn_of(cx)->needs_clean_up = true;
}

/* `actor` may be NULL. */
static ALWAYS_INLINE void turn_set_actor(ta_ctx *cx, struct actor *actor)
{
    turn_of(cx)->actor = actor;
    if (actor && unlikely(actor->is_durable))
        turn_set_gated(cx);
}

/* `owner` and `name` label the turn in the log, and must be static strings. */
static ALWAYS_INLINE void turn_begin(ta_ctx *cx, struct actor *actor, enum turn_kind kind,
                                     const char *owner, const char *name)
{
    if (stopwatch_is_due(&cx->stopwatch, name))
        tai_stopwatch_read(cx, owner, name);
    turn_set_actor(cx, actor);
    turn_of(cx)->kind = (uint8_t)kind;
}

/* Ends the turn, but keeps the arena's memory valid. */
static ALWAYS_INLINE void turn_leave(ta_ctx *cx)
{
    if (unlikely(!list_is_empty(&turn_of(cx)->unused) || turn_of(cx)->needs_clean_up))
        tai_turn_clean_up(cx);

    /* No memset: where gcc thinks this is cold, it would use a slow string instruction. */
    typedef uint64_t two_words __attribute__((vector_size(16), aligned(8), may_alias));
    _Static_assert(offsetof(struct turn, context.serial) == 32, "so much is zero between turns");
    two_words *zeroed = (two_words *)(void *)turn_of(cx);
    zeroed[0] = zeroed[1] = (two_words){0};
}

static ALWAYS_INLINE void turn_end(ta_ctx *cx)
{
    turn_leave(cx);
    arena_sweep(&cx->arena);
}

/* Whether the turn has call options or is gated, or ta_fmt has failed in it. */
static ALWAYS_INLINE bool turn_is_unusual(const struct turn *turn)
{
    _Static_assert(offsetof(struct turn, kind) == offsetof(struct turn, option_flags) + 3,
                   "one load");
    return unlikely(load_le32((const char *)turn + offsetof(struct turn, kind) - 4) != 0);
}

/* Begins a public function that accepts the options in `wanted`. Returns the untagged loop. */
static ALWAYS_INLINE ta_ctx *take_options(ta_ctx *given, unsigned wanted)
{
    ta_ctx *cx = loop_of(given);
    if (turn_is_unusual(turn_of(cx)))
        tai_call_options_take(cx, loop_tag(given), wanted);
    return cx;
}

/* These two surround the sending of a call or a reply. They use up the options that it took. */
static inline void turn_begin_sending(ta_ctx *cx)
{
    cx->copying.expands = turn_of(cx)->option_flags & OPTION_EXPANDS;
    turn_of(cx)->option_flags = 0;
}

static inline int turn_end_sending(ta_ctx *cx, int status)
{
    cx->copying.expands = false;
    return status;
}

/* Formats into the arena. Returns NULL if memory runs out. */
char *tai_turn_format(ta_ctx *cx, const char *format, va_list arguments) PRINTF(2, 0);

/* Sets ta_last_error for a send in a turn whose ta_fmt ran out of memory. */
COLD int tai_turn_format_failure(ta_ctx *cx);

/* The error that user code raises with this name and message. It lasts until the turn ends. */
ta_error tai_turn_error(ta_ctx *cx, const char *name, const char *format, va_list arguments)
    PRINTF(3, 0);

#endif
