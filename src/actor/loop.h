/*
 * The loop: one thread's run queue, timers and handles. It is what users hold as a ta_ctx.
 *
 * - Users' code runs only in a turn, and turns never nest.
 * - Whatever may run users' code or free a channel is a task, so that no send does either.
 * - A pass waits for the host, runs tasks for a bounded number and time, and flushes output.
 */
#ifndef ACTOR_LOOP_H
#define ACTOR_LOOP_H

#include "actor/call_options.h"
#include "actor/context.h"
#include "actor/deadlines.h"
#include "actor/ledger.h"
#include "actor/mailbox.h"
#include "actor/runtime.h"
#include "actor/timers.h"
#include "base/slots.h"
#include "value/arena.h"
#include "value/copy.h"

#include <tellask/declare.h>

struct task {
    struct list link;
    void (*run)(ta_ctx *cx, struct task *task);
};

/* Something that ends when its actor stops or restarts. `end` unlinks it, and runs no turn. */
struct owned {
    struct list link;
    void (*end)(ta_ctx *cx, struct owned *owned, const ta_error *why);
};

/* Where a call's answer goes: through `caller`; or, if that is 0, to the future `token`. */
struct origin {
    ta_handle caller;
    uint64_t token; /* 0 if no answer is wanted */
};

enum turn_kind { TURN_OUTSIDE, TURN_HANDLER, TURN_STEP, TURN_ITEM, TURN_OTHER };

struct turn {
    /* These are zero between turns. */
    struct actor *actor; /* NULL outside an actor */
    bool starved;        /* ta_fmt ran out of memory */
    uint8_t marks;       /* of the call or reply that is being made */
    uint8_t set_options; /* slots of call_options.h, a bit each */
    uint8_t lent_options;
    uint8_t kind;                /* a turn_kind */
    bool expands;                /* while one that was marked so is being sent */
    ta_handle call;              /* the promise of the call that it serves, which may be stale */
    struct call_context context; /* of that call, which holds it; the serial is not cleared */

    struct context *after_login; /* the same, if the turn has logged in and so holds it itself */
    ta_handle stream;            /* in a step of ta_each */
    ta_handle deferred_on;       /* the future that ta_defer was given */
    struct list unused;          /* futures that the actor has made and not consumed */
};

/* Times the turns. It reads the clock when their key changes, and then ever more seldom. */
struct stopwatch {
    const void *key; /* a handler's method, or another turn's name; NULL between slices */
    const char *owner;
    const char *name;
    unsigned countdown;
    unsigned stride;
    unsigned ticks; /* readings of this slice that differed from the one before */
    uint64_t read_at;
    uint64_t slice_began;
    struct timing timing; /* of a tell whose handler is running; otherwise its weight is 0 */
    bool is_late;         /* the slice is spent, so nothing more is run at once */
};

/* A method of one copy of an interface, and the same method of an actor. */
struct match {
    const ta_method *method;
    const ta_behavior *behavior;
    const ta_method *own;
};

struct log {
    uint64_t second;
    unsigned lines;
    size_t withheld;
};

/* Work that no caller is charged for: see abandoned.h and background.h. */
struct uncharged {
    struct list members; /* the oldest first */
    size_t bytes;
    struct task trimming;
};

/* Tells of one peer that will never run, and of which it has yet to be told. */
struct lost_tells {
    struct task report;
    ta_handle caller;
    uint32_t count;
    struct error why; /* of the first */
};

struct request;

/* What needs a codec, and so comes from the room above. A failure sets ta_last_error. */
struct converter {
    int (*call_by_name)(ta_ctx *cx, struct actor *actor, const struct request *request);
    int (*to_dynamic)(ta_ctx *cx, const ta_type *type, const void *value, ta_value *dynamic);
};

struct ta_ctx {
    struct turn turn;
    struct stopwatch stopwatch;
    struct arena arena;
    struct hold waited;       /* what the last ta_wait returned */
    const void *waited_holds; /* and the end of that copy, if it holds references */
    struct buffer borrowed;   /* holds on what else the driving code's turn was lent */

    struct slots references;
    struct slots futures;
    struct slots promises;
    struct slots callers;
    struct slots streams;
    struct slots topics;
    struct slots children;
    struct table names;      /* references that are named, not numbered by their slots */
    struct list unowned;     /* what would be an actor's, if an actor had made it */
    struct list restart_set; /* as an actor's */

    struct list tasks;
    struct list flushes; /* tasks that only write, and so may run at any time */
    struct timers timers;
    struct deadline_queue deadlines[DEADLINE_QUEUES];
    size_t sources;        /* listeners, channels and the like, from which work may yet come */
    unsigned quick_passes; /* since the host was last asked */
    uint64_t polled_at;    /* when that was, by its tick */
    bool stopping_all;
    bool is_running; /* in ta_run */
    bool is_draining;
    struct list drain_watchers; /* tasks of ta_closing's futures */
    bool is_overfull; /* past max_buffer_bytes: input and items wait for a task to mend it */

    size_t mail;         /* calls in all mailboxes */
    size_t mail_bytes;   /* in actors' mailboxes */
    size_t stream_bytes; /* items that wait for their readers */
    size_t shared_bytes; /* that it holds for peers: see shared.h */
    size_t busy_topics;  /* that have yet to offer a value to some subscriber */
    size_t offloaded;
    struct list offloads; /* those of them that closing has yet to wait for */
    struct match matches[32];
    struct table groups; /* that it has called; see group.h */
    size_t groups_kept;  /* when those that had ended were last removed */
    unsigned next_place;
    struct spares small_spares;
    struct spares roomy_spares;
    struct flow *spare_flow;
    struct call_options call_options;
    struct context *sent_context; /* the last with metadata that was made here, and that came */
    struct context *received_context;

    unsigned number;
    struct runtime *runtime;
    struct post post;
    struct runner runner;
    struct host *host;
    const struct converter *converter;
    struct hub *hub; /* the rooms above keep their state here */
    struct net *net;
    struct spores *spores;
    ta_options options;
    struct log log;
    struct uncharged abandoned;  /* promises */
    struct uncharged background; /* futures */
    struct lost_tells lost_tells;
    struct ledger ledger;
    struct error error;       /* ta_last_error */
    struct buffer error_text; /* its name and message, when they came from elsewhere */
    struct door door;
    struct plans copy_plans;
};

/* NULL if memory runs out. The host stays the caller's. */
ta_ctx *tai_loop_open(struct runtime *runtime, unsigned number, struct host *host);
void tai_loop_close(ta_ctx *cx);

/* Lets go of all that the driving code has made and not ended. */
void tai_loop_forget_unowned(ta_ctx *cx);

/* Runs one pass, which waits at most until `deadline`. */
void tai_loop_pass(ta_ctx *cx, uint64_t deadline);
void tai_loop_run_tasks(ta_ctx *cx);
void tai_loop_flush(ta_ctx *cx);

/* So many passes may be served by work at hand before the host gets a look in. */
enum { MAX_QUICK_PASSES = 64 };

static inline bool loop_has_work(ta_ctx *cx)
{
    return !list_is_empty(&cx->tasks) || door_has_mail(&cx->door);
}

static inline bool loop_has_prospects(ta_ctx *cx)
{
    return cx->sources > 0 || tai_timers_count(&cx->timers) > cx->timers.chores ||
           loop_has_work(cx);
}

/* Whether anything could still happen, here or on another loop. */
bool tai_loop_is_alive(ta_ctx *cx);

static inline bool loop_owns(const ta_ctx *cx, ta_handle handle)
{
    return handle_loop(handle) == cx->number;
}

/* Whether passes will keep coming, and not only while the program happens to wait. */
static inline bool loop_is_steady(const ta_ctx *cx)
{
    return cx->is_running || cx->post.is_embedded ||
           (cx->number > 0 && cx->number < cx->options.threads);
}

/* The period at which peers on NATS are watched. */
static inline uint64_t loop_tick_length(const ta_ctx *cx)
{
    return size_max(cx->options.heartbeat_ms / 20, 1) * MILLISECOND;
}

/*
 * Whether the program has been away for so long that its peers may have gone meanwhile. If so, the
 * host is asked before any more tasks run.
 */
static inline bool loop_was_away(ta_ctx *cx)
{
    if (loop_is_steady(cx) || cx->host->tick(cx->host) - cx->polled_at <= loop_tick_length(cx))
        return false;
    cx->quick_passes = MAX_QUICK_PASSES;
    return true;
}

static inline bool loop_has_metrics(const ta_ctx *cx)
{
    return atomic_load_explicit(&cx->runtime->has_metrics, memory_order_relaxed);
}

static inline uint64_t loop_now(const ta_ctx *cx)
{
    return cx->host->now(cx->host);
}

SHARED uint64_t tai_loop_later(const ta_ctx *cx, uint64_t milliseconds);

/* Does nothing to a task that is already queued or waiting. */
static inline void task_queue(struct list *queue, struct task *task)
{
    if (!list_is_linked(&task->link))
        list_append(queue, &task->link);
}

/* Queues a task to run, even if it was waiting for something. */
static inline void loop_schedule(ta_ctx *cx, struct task *task)
{
    list_remove(&task->link);
    list_append(&cx->tasks, &task->link);
}

/* For a task that has done a slice of a long job: it runs again after input and timers. */
static inline void loop_continue_later(ta_ctx *cx, struct task *task)
{
    task_queue(&cx->tasks, task);
    cx->stopwatch.is_late = true;
}

SHARED void tai_loop_wake_all(ta_ctx *cx, struct list *waiting);

/*
 * For tasks that compete for room, of which most would only wait again. This wakes the first few.
 * If it gives true, more are left: call it again from a task, as long as there is room.
 */
SHARED bool tai_loop_wake_some(ta_ctx *cx, struct list *waiting);

/* Logs how many lines have come too fast, if any have. */
void tai_log_report_withheld(ta_ctx *cx);

/* Lets go of the futures that the turn has left unused, and of its context. */
void tai_turn_tidy(ta_ctx *cx);

/* Reports the turns since the last reading if they took too long, and times those of this name. */
void tai_stopwatch_read(ta_ctx *cx, const char *owner, const char *name);

/* The same for a handler. Gives the weight of a call that is to be timed, and otherwise 0. */
uint32_t tai_stopwatch_read_call(ta_ctx *cx, const ta_behavior *behavior, const ta_method *method);

static ALWAYS_INLINE bool stopwatch_is_due(struct stopwatch *watch, const void *key)
{
    return unlikely(--watch->countdown == 0 || key != watch->key);
}

/* `owner` and `name` are static. */
static ALWAYS_INLINE void turn_begin(ta_ctx *cx, struct actor *actor, enum turn_kind kind,
                                     const char *owner, const char *name)
{
    if (stopwatch_is_due(&cx->stopwatch, name))
        tai_stopwatch_read(cx, owner, name);
    cx->turn.actor = actor;
    cx->turn.kind = (uint8_t)kind;
}

/* Leaves what is in the arena alive. */
static ALWAYS_INLINE void turn_leave(ta_ctx *cx)
{
    if (unlikely(!list_is_empty(&cx->turn.unused) || cx->turn.after_login))
        tai_turn_tidy(cx);

    /* Where gcc takes this for cold, a memset becomes a slow string instruction. */
    typedef uint64_t two_words __attribute__((vector_size(16), aligned(8), may_alias));
    _Static_assert(offsetof(struct turn, context.serial) == 32, "so much is zero between turns");
    two_words *zeroed = (two_words *)(void *)&cx->turn;
    zeroed[0] = zeroed[1] = (two_words){0};
}

static ALWAYS_INLINE void turn_end(ta_ctx *cx)
{
    turn_leave(cx);
    arena_sweep(&cx->arena);
}

/* For what is being sent within the runtime. */
static inline void loop_copy_init(ta_ctx *cx, struct copy *copy)
{
    copy_init(copy, &cx->copy_plans, cx->options.limits.max_decoded_bytes, cx->turn.expands);
}

/* Whether the turn has options, or is starved. */
static ALWAYS_INLINE bool turn_is_unusual(const struct turn *turn)
{
    _Static_assert(offsetof(struct turn, kind) == offsetof(struct turn, starved) + 4, "one load");
    return unlikely(load_le32(&turn->starved) != 0);
}

/* For a public function that takes options of these marks. Gives the loop. */
static ALWAYS_INLINE ta_ctx *take_options(ta_ctx *given, unsigned wanted)
{
    ta_ctx *cx = loop_of(given);
    if (turn_is_unusual(&cx->turn))
        tai_options_take(cx, option_slot_of(given), wanted);
    return cx;
}

/* Around the sending of a call or reply that may have been marked by ta_expanding. */
static inline void turn_begin_sending(struct turn *turn)
{
    turn->expands = turn->marks & MARK_EXPANDS;
    turn->marks = 0;
}

static inline int turn_end_sending(struct turn *turn, int status)
{
    turn->expands = false;
    return status;
}

/* Ends the turn of the code that drives the loop. Fails if `function` was called in another. */
int tai_loop_yield(ta_ctx *cx, const char *function);

/* Keeps what the driving code has been lent alive while other turns run, until it yields. */
bool tai_loop_keep_borrowed(ta_ctx *cx);

/* These set ta_last_error and return its code. */
#define loop_fail(cx, ...) tai_error_set(&(cx)->error, __VA_ARGS__)
SHARED int tai_loop_adopt_error(ta_ctx *cx, const ta_error *error);

static inline int loop_full(ta_ctx *cx, const char *message)
{
    cx->error.view = error_of(TA_EFULL, message);
    return TA_EFULL;
}

/* Counts a tell that did not reach its handler. */
SHARED COLD void tai_loop_undelivered(ta_ctx *cx, const char *method, const ta_error *why);

/* The same for one that had been accepted. If a peer sent it, that is told. */
COLD void tai_loop_lose_tell(ta_ctx *cx, struct call_context context, const char *method,
                             const ta_error *why);

/* Turns an option `loop` from TA_LOOP(n) into n + 1; 0 stays. A failure sets ta_last_error. */
int tai_options_choose_loop(ta_ctx *cx, uint32_t *loop);

/* Replaces the zeros in `options` with the defaults. */
void tai_options_complete(ta_options *options);

#endif
