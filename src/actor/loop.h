/*
 * The loop: one thread's run queue, timers and handles. It is what users hold as a ta_ctx.
 *
 * - Users' code runs only in a turn, and turns never nest.
 * - Whatever may run users' code or free a channel is a task, so that no send does either.
 * - A pass runs a bounded number of tasks, flushes output, and then waits for the host.
 */
#ifndef ACTOR_LOOP_H
#define ACTOR_LOOP_H

#include "actor/timers.h"
#include "base/host.h"
#include "base/slots.h"
#include "value/arena.h"
#include "value/copy.h"

#include <tellask/runtime.h>

struct task {
    struct list link;
    void (*run)(ta_ctx *cx, struct task *task);
};

/* Who made a call, and how to answer it. */
struct origin {
    ta_handle caller; /* 0 for this loop */
    uint64_t token;   /* 0 if no answer is wanted; for this loop, the future */
};

enum turn_kind { TURN_OUTSIDE, TURN_HANDLER, TURN_OTHER };

struct turn {
    /* These are zero between turns. */
    struct actor *actor; /* NULL outside an actor */
    uint8_t kind;        /* a turn_kind */
    bool starved;        /* ta_fmt ran out of memory */
    bool expands_next;   /* from ta_expanding */
    bool expands;        /* while that call or reply is being sent */
    uint32_t timeout_ms; /* from ta_within */

    struct origin origin;  /* in a handler */
    ta_handle deferred_on; /* the future that ta_defer was given */
    struct list unused;    /* futures that the actor has made and not consumed */
};

/* A method of one copy of an interface, and the same method in another copy. */
struct match {
    const ta_method *method;
    const ta_method *own;
};

struct log {
    uint64_t second;
    unsigned lines;
    size_t withheld;
};

struct ta_ctx {
    struct turn turn;
    struct arena arena;
    struct hold waited;     /* what the last ta_wait returned */
    struct buffer borrowed; /* holds on what else the driving code's turn was lent */

    struct slots references;
    struct slots futures;
    struct slots promises;
    struct slots callers;

    struct list tasks;
    struct list flushes; /* tasks that only write, and so may run at any time */
    struct timers timers;
    size_t sources;        /* listeners, channels and the like, from which work may yet come */
    unsigned quick_passes; /* since the host was last asked */
    bool quitting;
    bool stopping_all;
    int exit_status;

    size_t mail; /* calls in all mailboxes */
    struct match matches[32];
    struct segment *spare_segments;
    size_t spare_segment_count;

    struct host *host;
    struct hub *hub; /* the rooms above keep their state here */
    struct net *net;
    ta_options options;
    struct log log;
    struct error error;       /* ta_last_error */
    struct buffer error_text; /* its name and message, when they came from elsewhere */
};

/* NULL if memory runs out. The host stays the caller's. */
ta_ctx *tai_loop_open(struct host *host, const ta_options *options);
void tai_loop_close(ta_ctx *cx);

/* Runs one pass, which waits at most until `deadline`. */
void tai_loop_pass(ta_ctx *cx, uint64_t deadline);
void tai_loop_run_tasks(ta_ctx *cx);
void tai_loop_flush(ta_ctx *cx);

/* Whether anything could still happen. */
static inline bool loop_is_alive(const ta_ctx *cx)
{
    return cx->sources > 0 || cx->timers.heap.size > 0 || !list_is_empty(&cx->tasks);
}

static inline uint64_t loop_now(const ta_ctx *cx)
{
    return cx->host->now(cx->host);
}

uint64_t tai_loop_later(const ta_ctx *cx, uint64_t milliseconds);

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

void tai_loop_wake_all(ta_ctx *cx, struct list *waiting);

void tai_future_discard_unused(ta_ctx *cx);

static inline void turn_begin(ta_ctx *cx, struct actor *actor, enum turn_kind kind)
{
    cx->turn.actor = actor;
    cx->turn.kind = (uint8_t)kind;
}

static inline void turn_end(ta_ctx *cx)
{
    if (unlikely(!list_is_empty(&cx->turn.unused)))
        tai_future_discard_unused(cx);
    memset(&cx->turn, 0, offsetof(struct turn, origin));
    arena_sweep(&cx->arena);
}

/* For what is being sent to this loop. */
static inline struct copy_plan loop_copy_plan(const ta_ctx *cx)
{
    return (struct copy_plan){.limit = cx->options.limits.max_decoded_bytes,
                              .expands = cx->turn.expands};
}

/* Whether the next call or reply has to take the long way. */
static inline bool turn_is_unusual(const struct turn *turn)
{
    return turn->starved | turn->expands_next;
}

/* Around the sending of a call or reply that may have been marked by ta_expanding. */
static inline void turn_begin_sending(struct turn *turn)
{
    turn->expands = turn->expands_next;
    turn->expands_next = false;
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
int tai_loop_adopt_error(ta_ctx *cx, const ta_error *error);

/* Escapes what it logs, and withholds lines that come too fast. */
COLD void tai_loop_log(ta_ctx *cx, const char *format, ...) PRINTF(2, 3);

/* Replaces the zeros in `options` with the defaults. */
void tai_options_complete(ta_options *options);

#endif
