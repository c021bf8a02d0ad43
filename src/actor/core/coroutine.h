/*
 * A coroutine: one run of a function that may await. src/actor/await runs them. The folders below
 * that one only read a coroutine, or lend memory from it.
 *
 * - A coroutine runs in *slices*, from one await to the next. Each slice is a turn.
 * - What a turn would borrow from the arena, a coroutine owns as *blocks*, until it returns.
 * - The record lies on the coroutine's own stack.
 */
#ifndef ACTOR_CORE_COROUTINE_H
#define ACTOR_CORE_COROUTINE_H

#include "actor/core/actor.h"
#include "actor/core/turn.h"

struct fiber;
struct future;

/* A share of the loop's stacks: see await/admission.h. */
struct tier {
    unsigned number;
    size_t count;
    size_t bytes;
    struct list waiting; /* the futures of calls that wait for room here */
    struct task admit;   /* wakes them */
};

enum coroutine_state {
    COROUTINE_RUNNING,
    COROUTINE_WAITING,
    COROUTINE_RETURNED,
    COROUTINE_ABANDONED, /* it would not unwind, so it is never resumed */
};

enum {
    COROUTINE_CANCELABLE = 1 << 0,
    COROUTINE_ENDLESS = 1 << 1,    /* a stream's handler or an activity: no drain waits for it */
    COROUTINE_DETACHED = 1 << 2,   /* it has outlived the turn that began it */
    COROUTINE_IN_GRACE = 1 << 3,   /* its time limit has passed once */
    COROUTINE_LATE = 1 << 4,       /* no await has failed for that yet */
    COROUTINE_OVERDUE = 1 << 5,    /* its time limit has passed twice */
    COROUTINE_OVERWEIGHT = 1 << 6, /* what it holds is over max_decoded_bytes */
    COROUTINE_UNWINDING = 1 << 7,  /* its actor or its loop is stopping */
    COROUTINE_EDITS = 1 << 8,      /* it may hold a pointer into a durable actor's container */

    COROUTINE_CANNOT_WAIT =
        COROUTINE_LATE | COROUTINE_OVERDUE | COROUTINE_OVERWEIGHT | COROUTINE_UNWINDING,
};

/* What the coroutine runs. These never change. */
struct coroutine_call {
    const ta_async *async;
    const ta_method *method; /* NULL for an activity */
    const ta_type *type;     /* of the arguments */
    const void *arguments;
    void *self;
    struct actor *actor; /* NULL for an activity of the loop's */
    ta_handle promise;   /* 0 for a tell; it may be stale */
};

/*
 * A coroutine whose awaits and pushes never have to wait still lets the loop run, once its streak
 * has reached MAX_STREAK. A push adds 1, and an await adds AWAIT_STREAK.
 */
enum { MAX_STREAK = 1024, AWAIT_STREAK = 16 };

/* The await under way. await/await.c writes this. */
struct coroutine_wait {
    struct future *future; /* NULL while the coroutine runs */
    const ta_error *error; /* these two are the outcome, and are valid for one slice */
    const void *value;
    struct timer timer; /* for ta_within */
    unsigned streak;    /* its work since it last let the loop run: see MAX_STREAK */
    unsigned ignored;   /* awaits in a row that failed because it should have returned */
};

struct coroutine_block {
    void *kept;    /* for ta_drop */
    uint64_t mark; /* the coroutine's latest when the block was made */
};

/* coroutine.c and await/marks.c write this. */
struct coroutine_memory {
    struct buffer blocks;
    uint64_t mark;                 /* the latest that ta_mark has given */
    size_t uncounted_futures;      /* how many it has kept since it last counted them */
    size_t bytes;                  /* of the blocks */
    const ta_error *last_error;    /* a block, or NULL */
    const ta_error *earlier_error; /* the last one with another code */
};

struct coroutine {
    struct fiber *fiber;
    ta_ctx *cx;
    struct tier *tier;
    size_t weight; /* of its stack and its arguments, which count in the tier with its blocks */
    uint16_t flags;
    uint8_t state; /* an enum coroutine_state */
    int status;    /* what it has returned */

    struct coroutine_call call;
    void *kept_arguments;        /* or NULL */
    struct call_context context; /* retained */
    struct owned owned;          /* linked once it is detached */
    struct list futures;         /* those of earlier slices that it has not consumed */
    struct list streams;         /* those that it has opened, and given to nobody */
    struct list sinks;           /* the open ones that it has made with ta_stream_open */

    struct coroutine_wait wait;
    struct coroutine_memory memory;

    struct list untimed; /* see await/time_limit.h */
    struct timer time_limit;
};

/* How the folders below call src/actor/await. A program that never awaits does not link that. */
struct await_hooks {
    /* The `end` of each coroutine's `owned`. Unlike any other, it runs a turn. */
    void (*unwind)(ta_ctx *cx, struct owned *owned, const ta_error *why);

    /* Awaits ta_ready of a sink or a topic. */
    int (*await_room)(ta_ctx *cx, ta_handle sink);

    /* Looks at the calls of an actor that waits for a stack. Returns how many it saw. */
    size_t (*review)(ta_ctx *cx, struct actor *actor);

    void (*close)(ta_ctx *cx);
};

/* Returns NULL unless the turn is a slice of a coroutine. */
static ALWAYS_INLINE struct coroutine *coroutine_running(const ta_ctx *cx)
{
    const struct turn *turn = &core_loop(cx)->turn;
    return turn->kind == TURN_COROUTINE ? turn->coroutine : NULL;
}

/* Returns the coroutine that contains `owned`, or NULL if it belongs to something else. */
static inline struct coroutine *owned_coroutine(const ta_ctx *cx, struct owned *owned)
{
    const struct await_hooks *hooks = core_loop(cx)->await_hooks;
    return hooks && owned->end == hooks->unwind ? container_of(owned, struct coroutine, owned)
                                                : NULL;
}

/* The promise of the call that the turn serves, even if the turn's futures do not inherit from it.
 */
static inline ta_handle turn_promise(const ta_ctx *cx)
{
    const struct coroutine *coroutine = coroutine_running(cx);
    if (!coroutine)
        return turn_of(cx)->call;
    return coroutine->call.method ? coroutine->call.promise : 0;
}

/* Drops the futures that the turn has not consumed, as its end would. */
static inline void turn_drop_unused(ta_ctx *cx)
{
    const struct list *unused = &turn_of(cx)->unused;
    while (!list_is_empty(unused))
        core_loop(cx)->hooks->drop_unused_future(cx,
                                                 container_of(unused->next, struct owned, link));
}

static inline void tier_give_back(ta_ctx *cx, struct tier *tier, size_t bytes)
{
    tier->bytes -= bytes;
    if (unlikely(!list_is_empty(&tier->waiting)))
        task_queue(&cx->tasks, &tier->admit);
}

/*
 * Whether an ask may be queued for a full target of this runtime, beside `queued` bytes of others.
 * A flow cannot send an ask again as simply as a deferred handler can, and the ask may be its
 * compensation. The limit on coroutines already holds back whoever starts the flows.
 */
static inline bool turn_may_overfill(const ta_ctx *cx, size_t queued)
{
    return coroutine_running(cx) && queued < cx->options.limits.max_buffer_bytes / 16;
}

/* Makes a kept value one of the blocks. On failure it drops the value, and returns false. */
bool tai_coroutine_add_block(ta_ctx *cx, struct coroutine *coroutine, void *kept);

/* Frees the blocks that were made since `mark`. The mark 0 frees all. */
void tai_coroutine_free_blocks(ta_ctx *cx, struct coroutine *coroutine, uint64_t mark);

/* Copies the loop's last error to a block, if this slice has failed. Other turns overwrite it. */
void tai_coroutine_remember_error(ta_ctx *cx, struct coroutine *coroutine);

/* Memory for user code, aligned to 8. It lasts as long as the turn or the coroutine. May be NULL.
 */
void *tai_turn_lend(ta_ctx *cx, size_t size);

/* Runs each coroutine among these owned things to its end. Call this outside a turn. */
void tai_coroutine_unwind_all(ta_ctx *cx, struct list *owned);

#endif
