/*
 * What this folder keeps for each loop and for the runtime.
 *
 * Each actor folder has such a struct. It begins with the struct of the folder below, and the
 * lowest begins with the ta_ctx. So all of their state is at a constant offset from a ta_ctx
 * pointer.
 */
#ifndef ACTOR_CORE_STATE_H
#define ACTOR_CORE_STATE_H

#include "actor/core/call_options.h"
#include "actor/core/context.h"
#include "loop/loop.h"

struct actor;
struct await_hooks;
struct await_loop;
struct coroutine;
struct durable_hooks;
struct keyed_hooks;
struct keyed_loop;
struct keyed_registry;
struct owned;
struct outgoing_call;

enum turn_kind { TURN_OUTSIDE, TURN_HANDLER, TURN_STEP, TURN_ITEM, TURN_COROUTINE, TURN_OTHER };

struct turn {
    /* The fields up to `context.shared` are zero between turns. */
    struct actor *actor;    /* NULL outside an actor */
    bool format_failed : 1; /* ta_fmt ran out of memory, so sends fail */
    bool is_gated : 1;      /* the actor is durable: see durable.h */
    uint8_t option_flags;   /* the options of the current call or reply */
    uint8_t set_options;    /* one bit for each slot: see call_options.h */
    uint8_t lent_options;
    uint8_t kind;                /* an enum turn_kind */
    bool needs_clean_up;         /* it is gated or has `after_login`, so one test covers both */
    ta_handle call;              /* the promise of the call that it serves; may be stale */
    struct call_context context; /* that call's context, which the call retains */

    struct context *after_login; /* retained: the new context, if the turn has logged in */
    ta_handle stream;            /* the stream, in a step of ta_each */
    ta_handle deferred_on;       /* the future that ta_defer was given */
    struct list unused;          /* futures that the actor has made and not consumed */
    struct coroutine *coroutine; /* valid in a TURN_COROUTINE */
};

/* references.c writes this. */
struct reference_table {
    struct slots slots;
    struct table by_name;
};

/* What the code that drives the loop may still point into. driver.c writes this. */
struct borrowed {
    struct hold result;     /* the value that the last ta_wait returned */
    const void *references; /* the end of that value's copy, if it retains references */
    struct buffer holds;    /* on older chunks of the arena */
};

/* How this folder calls the futures. */
struct core_hooks {
    /* An actor's turn has not consumed this future. The hook takes it out of the turn's list. */
    void (*drop_unused_future)(ta_ctx *cx, struct owned *future);

    /* Gives a future other options, if it is still pending: see call_options.h. */
    void (*rebind_future)(ta_ctx *cx, ta_handle future, bool inherits, struct option_values values);
};

/* Conversions that need a codec. src/rpc registers them. On failure, they set ta_last_error. */
struct converter {
    int (*call_by_name)(ta_ctx *cx, ta_handle to, const ta_behavior *behavior,
                        const struct outgoing_call *outgoing);
    int (*to_dynamic)(ta_ctx *cx, const ta_type *type, const void *value, ta_value *dynamic);
};

struct core_loop {
    ta_ctx loop;
    struct turn turn;
    struct reference_table references;
    struct borrowed borrowed;
    struct call_options call_options;
    struct recent_contexts recent_contexts;
    struct list unowned; /* what was made outside any actor, and so ends with the loop */
    const struct core_hooks *hooks;
    const struct converter *converter;

    /* These are NULL until the loop first runs a coroutine. */
    struct await_loop *await;
    const struct await_hooks *await_hooks;

    struct keyed_loop *keyed; /* NULL until the loop first uses a keyed reference */
};

struct core_runtime {
    struct runtime runtime;

    /* These are guarded by LOCK_TABLES. */
    struct table names;           /* a counted reference's count, or a placed actor's behavior */
    struct table peers;           /* the live callers whose calls have gone to other loops */
    struct list caller_updates;   /* logins and ties on their way to their callers' loops */
    struct keyed_registry *keyed; /* NULL until the first ta_keyed */

    _Atomic(const struct keyed_hooks *) keyed_hooks;
    _Atomic(const struct durable_hooks *) durable_hooks;

    _Atomic uint64_t next_name;
    _Atomic uint64_t next_group;
    _Atomic uint64_t next_peer;
    _Atomic uint64_t undelivered;
};

static ALWAYS_INLINE struct core_loop *core_loop(const ta_ctx *cx)
{
    return (struct core_loop *)cx;
}

static ALWAYS_INLINE struct turn *turn_of(const ta_ctx *cx)
{
    return &core_loop(cx)->turn;
}

static inline struct core_runtime *core_runtime(const ta_ctx *cx)
{
    return (struct core_runtime *)cx->runtime;
}

#endif
