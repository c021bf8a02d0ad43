/*
 * An actor's record, and the things that it owns. The code that runs actors is in src/actor.
 *
 * - An actor stays on the loop that it was started on, and only that loop touches it.
 * - Its open promises, steps, streams, topics and children end when it stops or restarts.
 */
#ifndef ACTOR_CORE_ACTOR_H
#define ACTOR_CORE_ACTOR_H

#include "actor/core/builtins.h"
#include "actor/core/references.h"

#include <stdalign.h>

/* A resource that ends when its actor stops or restarts. `end` must unlink it, and runs no turn. */
struct owned {
    struct list link;
    void (*end)(ta_ctx *cx, struct owned *owned, const ta_error *why);
};

/* An owned thing that is not work under way. It lets a keyed actor be unloaded, unless in use. */
struct passive_owned {
    struct owned owned;
    const struct passive_ops *ops;
};

struct passive_ops {
    void (*end)(ta_ctx *cx, struct passive_owned *passive, const ta_error *why);
    bool (*is_in_use)(const struct passive_owned *passive); /* NULL if it never is */
};

/* The reasons for which an actor takes no calls. */
enum {
    PAUSE_STOPPING = 1,
    PAUSE_CRASHED = 2,   /* it has crashed, and has not been torn down yet */
    PAUSE_BACKOFF = 4,   /* it has been torn down, and waits for its restart */
    PAUSE_DEFERRED = 8,  /* the call at the head of the mailbox waits for a future */
    PAUSE_BUSY = 16,     /* it is serial, and has an unanswered ask */
    PAUSE_AWAITING = 32, /* its start function awaits; or it is serial, and a handler does */
    PAUSE_STORING = 64,  /* it is durable, and waits for its state or for a commit */
    PAUSES_THAT_DROP_STEPS = PAUSE_STOPPING | PAUSE_CRASHED,
    PAUSES_THAT_OCCUPY = PAUSE_BUSY | PAUSE_AWAITING,
    PAUSES_THAT_WAIT = PAUSE_DEFERRED | PAUSES_THAT_OCCUPY,
};

/* blocked.c and deadlock.c use this. */
struct blockage {
    struct list link; /* in the loop's blocked actors */
    struct actor *actor;
    uint64_t occupations; /* how often one of PAUSES_THAT_OCCUPY has begun */
    uint64_t last_probe;
};

/* The wait of the actor's first call for a stack. await/admission.c writes this. */
struct stack_wait {
    ta_handle future; /* the actor is stalled while this is pending */
    unsigned tier;
    unsigned depth;     /* the greatest among the queued asks, up to `last_ask` */
    ta_handle last_ask; /* the promise of the last one that coroutines wait for */
};

/* State that most actors never need. It is allocated at first use. */
struct actor_extras {
    struct list waiting;     /* tasks that wait for room in the mailbox */
    struct list watchers;    /* the promises of ta_watch */
    struct list restart_set; /* its running children with TA_RESTART_ALL */
    ta_error *crash;
    struct supervision *supervision;
    bool is_admitting; /* the waiting tasks are being woken, a few at a time */
    bool is_serial;
    bool has_stop_queued;       /* a stop is in the mailbox, so a pause starts the retirement */
    ta_handle busy_with;        /* the promise that causes PAUSE_BUSY */
    uint64_t retires_by;        /* the deadline of its retirement, or 0 */
    struct coroutine *occupant; /* the coroutine that causes PAUSE_AWAITING */
    struct blockage blocked;
    struct stack_wait stall;
    struct keyed_actor *keyed; /* or NULL */
    ta_handle full_target;     /* the keyed target that last refused one of its calls */
};

struct actor {
    const ta_behavior *behavior;
    ta_handle handle;
    struct record_queue mailbox;
    struct task task;
    struct list owned;
    struct actor_extras *extras; /* or NULL */
    unsigned pauses;
    unsigned is_durable : 1; /* src/durable has attached itself */
    unsigned padding : 30;   /* the bytes before it in its block, for an over-aligned state */
    unsigned has_object : 1; /* a constructor has made the state, and it is yet to be destroyed */
    alignas(max_align_t) char state[];
};

/* The block from ta_alloc that holds the actor. */
static inline void *actor_block(struct actor *actor)
{
    return (char *)actor - actor->padding;
}

/* Returns NULL unless the handle names an actor of this loop that is not stopping. */
static ALWAYS_INLINE struct actor *actor_find(ta_ctx *cx, ta_handle handle)
{
    const struct reference *reference = reference_find_again(cx, handle);
    struct actor *actor = reference ? reference_actor(reference) : NULL;
    return actor && !(actor->pauses & PAUSE_STOPPING) ? actor : NULL;
}

static inline bool actor_has_room(const ta_ctx *cx, const struct actor *actor)
{
    return actor->mailbox.bytes < cx->options.limits.max_mailbox_bytes;
}

/*
 * Peers can have many actors created, and fill the mailbox of each. So when a loop's mailboxes hold
 * more than this, a call to a busy actor waits in its endpoint, whose memory is counted.
 */
static inline size_t mailbox_bytes_limit(const ta_ctx *cx)
{
    return cx->options.limits.max_buffer_bytes / 8;
}

static inline bool actor_is_serial(const struct actor *actor)
{
    return unlikely(actor->extras) && actor->extras->is_serial;
}

/* Returns NULL unless the actor is keyed. `actor` may be NULL. */
static inline struct keyed_actor *actor_keyed(const struct actor *actor)
{
    return actor && actor->extras ? actor->extras->keyed : NULL;
}

/* Whether the actor's steps must not run. They stay with the actor until it is torn down. */
static ALWAYS_INLINE bool actor_drops_steps(const struct actor *owner)
{
    return owner && unlikely(owner->pauses & PAUSES_THAT_DROP_STEPS);
}

/* Makes the actor the resource's owner. If `actor` is NULL, the loop becomes the owner. */
static inline void owned_give(ta_ctx *cx, struct actor *actor, struct owned *owned)
{
    list_remove(&owned->link);
    list_append(actor ? &actor->owned : &core_loop(cx)->unowned, &owned->link);
}

void tai_owned_end_all(ta_ctx *cx, struct list *list, const ta_error *why);

/* Gives the thing to the running actor, or to the loop. */
void tai_passive_give(ta_ctx *cx, struct passive_owned *passive, const struct passive_ops *ops);

/* Whether the actor owns anything that is not passive; or does so after this link of `owned`. */
bool tai_actor_has_work(const struct actor *actor);
bool tai_actor_has_work_after(const struct actor *actor, const struct list *link);

/* Whether the actor has no call, and owns only passive things that are not in use. */
bool tai_actor_is_at_rest(const struct actor *actor);

/* The behavior of a local, placed or keyed actor, or of a group. Returns NULL for anything else. */
const ta_behavior *tai_actor_behavior(ta_ctx *cx, ta_handle handle);

/* Allocates them at first use. Returns NULL if memory runs out. */
struct actor_extras *tai_actor_extras(struct actor *actor);
struct actor_extras *tai_actor_extras_new(void);

/* Sets ta_last_error, and returns its code. */
COLD int tai_actor_stopped_error(ta_ctx *cx, const struct actor *actor);

#endif
