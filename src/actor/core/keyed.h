/*
 * Keyed actors, as far as the folders around src/actor/keyed know them.
 *
 * Three sorts of name have KEYED_BIT:
 *
 * - A *kind* stands for all the actors of one ta_keyed.
 * - A *binding* is a counted reference that stands for one key of a kind.
 * - A *target* has a kind's number, a key's hash, and the loop of that key. A call is sent to the
 *   target of its key, so flow control between loops works for each key alone. Users never see one.
 *   Keys with the same hash share their target, and so their backpressure, but not their actor.
 */
#ifndef ACTOR_CORE_KEYED_H
#define ACTOR_CORE_KEYED_H

#include "actor/core/actor.h"
#include "actor/core/call.h"

/* From the lowest bit: 1, whether it is a target, the hash, the kind's number, and KEYED_BIT. */
enum {
    KEYED_HASH_SHIFT = 2,
    KEYED_NUMBER_SHIFT = KEYED_HASH_SHIFT + 32,
    KEYED_BIT_SHIFT = NAME_CLASS_SHIFT - 1,
    MAX_KINDS = (1 << (KEYED_BIT_SHIFT - KEYED_NUMBER_SHIFT)) - 1,
};

#define KEYED_BIT ((uint64_t)1 << KEYED_BIT_SHIFT)

static inline bool handle_is_keyed(ta_handle handle)
{
    _Static_assert(NAME_PLACED == 0 && NAME_COUNTED == 1, "the mask ignores that one bit");
    return (handle >> KEYED_BIT_SHIFT & 0x3d) == (HANDLE_NAME << 3 | 1);
}

/* Kinds are numbered from 1. */
static inline ta_handle keyed_kind(unsigned number)
{
    return handle_prefix(0, HANDLE_NAME) | KEYED_BIT | (uint64_t)number << KEYED_NUMBER_SHIFT | 1;
}

static inline ta_handle keyed_target(unsigned number, unsigned loop, uint32_t hash)
{
    return keyed_kind(number) | handle_prefix(loop, 0) | (uint64_t)hash << KEYED_HASH_SHIFT | 2;
}

/* Pausing this target pauses the calls to all keys on the loop. */
static inline ta_handle keyed_every_target(unsigned loop)
{
    return keyed_target(0, loop, 0);
}

/* These two are for a kind or a target. */

static inline unsigned keyed_number(ta_handle handle)
{
    return handle >> KEYED_NUMBER_SHIFT & MAX_KINDS;
}

static inline bool keyed_is_target(ta_handle handle)
{
    return handle & 2;
}

/* For any keyed handle. ta_durable_timer gives a kind with a serial in place of the hash. */
static inline uint32_t keyed_timer_serial(ta_handle handle)
{
    return handle_is_counted(handle) || keyed_is_target(handle)
               ? 0
               : (uint32_t)(handle >> KEYED_HASH_SHIFT);
}

/* The key of a call. `text` ends with a NUL, and points into the arguments, the arena or `digits`.
 */
struct key {
    const char *text;
    size_t size;
    ta_handle target;
    char digits[24];
};

/* What a keyed actor has beside its record. The files of src/actor/keyed write this. */
struct keyed_actor {
    struct actor *actor;
    ta_handle target;
    struct keyed_actor *next; /* with the same target */
    struct list by_use;       /* among its kind's actors on this loop */
    uint64_t used_at;         /* by the host's coarse clock */
    bool fell_in_start;       /* it crashed or stopped before its start function had returned */
    struct durable *durable;  /* see src/durable; or NULL */
    size_t key_size;
    char key[];
};

/* When memory for keyed actors is scarce, this decides whether a call waits or is refused. */
enum call_class {
    CALL_TELL,
    CALL_PEERS_ASK,
    CALL_OWN_ASK, /* a loaded actor may be waiting for it */
};

static inline enum call_class call_class_of(bool is_ask, struct call_context context)
{
    return !is_ask ? CALL_TELL : context_first_identity(context) ? CALL_PEERS_ASK : CALL_OWN_ASK;
}

/*
 * How the other folders call src/actor/keyed. A program without ta_keyed does not link that. On
 * failure, these set ta_last_error.
 */
struct keyed_hooks {
    /* As tai_actor_behavior, tai_send and tai_readiness, for any keyed handle. */
    const ta_behavior *(*behavior)(ta_ctx *cx, ta_handle handle);
    int (*send)(ta_ctx *cx, ta_handle to, const struct outgoing_call *outgoing);
    int (*readiness)(ta_ctx *cx, ta_handle to, enum call_class call_class, struct task *task);

    /* What ta_ready of a kind or a binding waits for, in this turn. */
    ta_handle (*awaited_target)(ta_ctx *cx, ta_handle handle);

    /* Finds the key of a call to a user's method, and its target. */
    int (*locate)(ta_ctx *cx, ta_handle to, const ta_method *method, const void *arguments,
                  struct key *key);

    /* As `deliver`, for a key whose target is ready. It loads the actor if that is needed. */
    void (*deliver)(ta_ctx *cx, const struct key *key, const struct incoming_call *call);

    /* Returns the key's actor, or NULL if it is not loaded on this loop. */
    struct actor *(*find)(ta_ctx *cx, const struct key *key);

    /* Takes the place of tai_actor_stop_or_restart, for a keyed actor with PAUSE_CRASHED. */
    void (*unload)(ta_ctx *cx, struct actor *actor);

    /* The actor is about to be freed. */
    void (*forget)(ta_ctx *cx, struct keyed_actor *keyed);

    /* All the loop's actors have been stopped. */
    void (*end_watches)(ta_ctx *cx);

    /* The loop is being freed. Loop 0 is the last. */
    void (*close)(ta_ctx *cx);
};

/* Returns NULL until the runtime's first ta_keyed. */
static inline const struct keyed_hooks *keyed_hooks(const ta_ctx *cx)
{
    return atomic_load_explicit(&core_runtime(cx)->keyed_hooks, memory_order_acquire);
}

/* Returns NULL unless the handle is keyed. */
static inline const struct keyed_hooks *keyed_hooks_for(const ta_ctx *cx, ta_handle handle)
{
    return unlikely(handle_is_keyed(handle)) ? keyed_hooks(cx) : NULL;
}

#endif
