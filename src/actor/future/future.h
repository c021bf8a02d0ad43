/*
 * Futures: the outcome of a call or other work, and the step that waits for that outcome.
 *
 * - A future ends once. Code that would end it looks it up by handle first, and finds nothing if it
 *   has ended or been consumed.
 * - The value is in the future itself, or in the arena under the future's hold.
 * - Canceling a future tells its callee. Discarding it lets the call run on, unless the future has
 *   FUTURE_CANCELS.
 */
#ifndef ACTOR_FUTURE_FUTURE_H
#define ACTOR_FUTURE_FUTURE_H

#include "actor/future/state.h"

enum future_state { FUTURE_PENDING, FUTURE_DONE, FUTURE_FAILED };

enum {
    /* About the result. */
    FUTURE_BY_NAME = 1 << 0, /* the call is by name, so the result is converted to a ta_value */
    FUTURE_HOLDS = 1 << 1,   /* the result retains the references listed at `references` */
    FUTURE_SEEN = 1 << 2,    /* ta_status has reported the failure */

    /* About `callee`. */
    FUTURE_HAS_PRODUCER = 1 << 3, /* `callee.producer` is valid */
    FUTURE_FROM_STREAM = 1 << 4,  /* `callee.stream` is valid: it gave this ta_next its result */
    FUTURE_CANCELS = 1 << 5,      /* discarding the future cancels the call */
    FUTURE_HOLDS_TARGET = 1 << 6, /* the future retains `callee.target` */

    /* About `then`. */
    FUTURE_KEEPS_CAPTURES = 1 << 7, /* `then.captures` points to a copy from tai_keep */
    FUTURE_CONTEXT = 1 << 8,        /* `then.context` is valid and retained */
    FUTURE_STREAM = 1 << 9,         /* the call is a stream's, and `then.self` is that stream */

    /* About `parent` and `deadline`. */
    FUTURE_INHERITS = 1 << 10,      /* `parent.call` is valid */
    FUTURE_AWAITS_CANCEL = 1 << 11, /* from ta_canceled: it succeeds if its parent is canceled */
    FUTURE_BACKGROUND = 1 << 12,    /* `parent.link` is in the list of background steps */
    FUTURE_QUEUED = 1 << 13,        /* `deadline` is valid */

    /* About awaiting. */
    FUTURE_DETACHED = 1 << 14, /* ta_detached: an await of it is not canceled either */
    FUTURE_OF_COROUTINE =
        1 << 15, /* until it has a step, `then.self` is the coroutine that made it */
};

/* A value of up to 16 bytes, or a pointer to a larger one. */
union cell {
    uint64_t words[2];
    void *pointer;
    const ta_error *error;
};

/*
 * Work other than a call that will end a future. `release` runs when the future ends or is freed.
 */
struct producer {
    void (*release)(ta_ctx *cx, struct producer *producer);
};

/* What will end the future. Whoever starts the work writes this. */
struct future_callee {
    union {
        ta_handle handle; /* a promise of this loop, the reference that was called, or 0 */
        struct producer *producer;
        ta_handle stream;
    };
    ta_handle target; /* what the future's task waits for room at */
    uint32_t ask_id;  /* belongs to the proxy that sent the call */
};

/* The step that runs when the future ends. step.c writes this. */
struct future_then {
    const ta_step *step; /* NULL until ta_then */
    void *self;
    struct actor *owner;
    union cell captures;
    struct owned owned; /* in the turn's unused futures at first, and then owned by the actor */
    struct call_context context;
};

/* The call that the future's step serves. */
struct future_parent {
    ta_handle call;   /* its promise, which may be stale */
    struct list link; /* in that promise's `children` or `steps`, or in the background steps */
};

/* The future's position in a deadline queue: see deadlines.h. */
struct future_deadline {
    uint64_t due;
    struct list link;
};

struct future {
    struct slot slot;

    /* These four share one word, which is zero in a new future. */
    uint8_t state;      /* an enum future_state */
    uint8_t proxy_bits; /* belongs to the proxies that the call passes through */
    uint16_t flags;
    struct timer timer; /* for ta_after, or for a deadline that is in no queue */

    const ta_type *type;
    union cell result;
    struct hold hold;       /* keeps the arena's memory that the result points to */
    const void *references; /* the end of the result's copy, where its references are listed */
    struct task task;       /* waits for room at `callee.target`, or runs the step */

    struct future_callee callee;
    struct future_then then;
    struct future_parent parent;
    struct future_deadline deadline;
};

_Static_assert(offsetof(struct future, type) == offsetof(struct future, state) + 8, "one word");

/* Whether the future is pending, and has no flag, proxy bit or timer. */
static ALWAYS_INLINE bool future_is_bare(const struct future *future)
{
    return load_le64(&future->state) == FUTURE_PENDING;
}

/* The error of a passed deadline, as the caller and the callee report it. */
extern const ta_error tai_deadline_passed;
extern const ta_error tai_call_waited_too_long;

/* The handle that stands in when there is no memory for a future. It has failed with TA_ENOMEM. */
#define FUTURE_OF_NO_MEMORY ((ta_handle)2)

/* The future has no deadline and no parent. Returns NULL if memory runs out. */
static ALWAYS_INLINE struct future *future_new(ta_ctx *cx, const ta_type *type)
{
    struct future *future = slots_take(&future_loop(cx)->futures);
    if (unlikely(!future))
        return NULL;
    store_le64(&future->state, FUTURE_PENDING); /* also clears the proxy bits, flags and timer */
    future->type = type;
    future->hold.count = 0;
    future->callee.handle = 0;
    future->then.step = NULL;
    future->then.owned.link.next = NULL;
    future->task.link.next = NULL;
    if (turn_of(cx)->actor)
        list_append(&turn_of(cx)->unused, &future->then.owned.link);
    return future;
}

static inline ta_handle future_handle(const struct future *future)
{
    return future ? future->slot.handle : FUTURE_OF_NO_MEMORY;
}

static inline bool future_needs_hold(const struct future *future)
{
    return future->type->size > sizeof(union cell) ||
           (future->type->flags & (TA_FLAG_DEEP | TA_FLAG_HANDLES));
}

static inline void *future_value(struct future *future)
{
    return future->type->size <= sizeof(union cell) ? &future->result : future->result.pointer;
}

/* The task of a future that has ended and has a step. Running it consumes the future. */
void tai_step_run(ta_ctx *cx, struct task *task);

/*
 * Unlinks the future's task, clears its deadline, detaches its parent, and releases its producer.
 */
void tai_future_stop_waiting(ta_ctx *cx, struct future *future);

void tai_future_clear_deadline(ta_ctx *cx, struct future *future);

/* If memory runs out, it fails the future and returns false. */
bool tai_future_set_timer(ta_ctx *cx, struct future *future, uint64_t due, timer_fn *fire);

static inline struct future *future_pending(const ta_ctx *cx, ta_handle handle)
{
    struct future *future = future_find(cx, handle);
    return future && future->state == FUTURE_PENDING ? future : NULL;
}

/* Returns the memory to write the value into, or NULL if memory runs out. */
static inline void *future_result_storage(ta_ctx *cx, struct future *future)
{
    if (likely(future->type->size <= sizeof(union cell)))
        return &future->result;
    return future->result.pointer = arena_alloc(&cx->arena, future->type->size);
}

static inline void future_set_producer(struct future *future, struct producer *producer)
{
    future->flags |= FUTURE_HAS_PRODUCER;
    future->callee.producer = producer;
}

/*
 * These copy the outcome, release any producer, and queue the step. If the copy fails, so does the
 * future. `type` is the future's own type, except for a call by name.
 */
int tai_future_resolve(ta_ctx *cx, struct future *future, const ta_type *type, const void *value);
void tai_future_fail(ta_ctx *cx, struct future *future, const ta_error *error);

/* Ends a future whose result has been stored, and queues its step if it has one. */
static ALWAYS_INLINE void future_end(ta_ctx *cx, struct future *future, enum future_state state)
{
    future->state = (uint8_t)state;
    if (unlikely((future->flags & (FUTURE_QUEUED | FUTURE_HAS_PRODUCER)) ||
                 timer_is_set(&future->timer) || list_is_linked(&future->task.link)))
        tai_future_stop_waiting(cx, future);
    else if (future->flags & FUTURE_INHERITS)
        list_remove(&future->parent.link);
    if (future->then.step) {
        future->task.run = tai_step_run;
        list_append(&cx->tasks, &future->task.link);
    }
}

/* Like tai_future_resolve, but a value of one word is copied inline. */
static ALWAYS_INLINE int future_resolve(ta_ctx *cx, struct future *future, const ta_type *type,
                                        const void *value)
{
    const ta_type *own = future->type;
    if (own->size != sizeof(uint64_t) || (own->flags & (TA_FLAG_DEEP | TA_FLAG_HANDLES)) || !value)
        return tai_future_resolve(cx, future, type, value);
    future->result.words[0] = load_le64(value);
    future_end(cx, future, FUTURE_DONE);
    return TA_OK;
}

/* Fails the future if it is still pending. */
void tai_future_fail_handle(ta_ctx *cx, ta_handle handle, const ta_error *error);

/* Grants credit to the future's callee. A credit of 0 cancels the call. */
void tai_future_signal(ta_ctx *cx, struct future *future, size_t credit);

/* ta_cancel, for the handle of a future. */
int tai_future_cancel(ta_ctx *cx, ta_handle handle);

/* Cancels the call, and fails the future. */
void tai_future_abort(ta_ctx *cx, struct future *future, const ta_error *error);

/* A child future is canceled when its parent call is: see bind.h. */
void tai_future_add_child(struct future *future, struct promise *call);
void tai_future_cancel_children(ta_ctx *cx, struct promise *call);

/* The call has been answered. Its children go on as background steps. */
void tai_future_detach_children(ta_ctx *cx, struct promise *call);

/* Frees a future in any state, without running its step. */
void tai_future_discard(ta_ctx *cx, struct future *future);
void tai_future_discard_all(ta_ctx *cx);

/* Releases the memory, references, captures and context that the future holds. */
void tai_future_release_contents(ta_ctx *cx, struct future *future);

/* Frees the future's slot, but not its contents. */
static ALWAYS_INLINE void future_free(ta_ctx *cx, struct future *future)
{
    list_remove(&future->then.owned.link);
    slots_release(&future_loop(cx)->futures, &future->slot);
}

/* Frees a future that has ended, with its contents. */
static ALWAYS_INLINE void future_release(ta_ctx *cx, struct future *future)
{
    if (!(future->flags & ~(FUTURE_INHERITS | FUTURE_CONTEXT)) && future->hold.count == 0) {
        if (future->flags & FUTURE_CONTEXT)
            context_release(future->then.context.shared);
    } else {
        tai_future_release_contents(cx, future);
    }
    future_free(cx, future);
}

/* Sets ta_last_error for a handle that cannot be consumed, and returns its code. */
COLD int tai_future_unclaimable(ta_ctx *cx, ta_handle handle);

/*
 * Returns the future if it can still be consumed. Otherwise returns NULL, with ta_last_error set.
 */
static ALWAYS_INLINE struct future *future_claim(ta_ctx *cx, ta_handle handle)
{
    struct future *future = future_find_again(cx, handle);
    if (likely(future && !future->then.step))
        return future;
    tai_future_unclaimable(cx, handle);
    return NULL;
}

#endif
