/*
 * The event loop: one thread's run queue, timers and arena. Users hold it as a ta_ctx.
 *
 * - A *pass* waits for the host, fires timers, runs tasks for a bounded number and time, and
 *   flushes output.
 * - Only the loop's own thread touches it, except for `inbox` and the atomics in `counters`.
 * - The loop knows nothing of actors. It calls upward only through hooks.h.
 */
#ifndef LOOP_LOOP_H
#define LOOP_LOOP_H

#include "base/slots.h"
#include "loop/hooks.h"
#include "loop/idle.h"
#include "loop/inbox.h"
#include "loop/log.h"
#include "loop/memory.h"
#include "loop/offload.h"
#include "loop/runtime.h"
#include "loop/stopwatch.h"
#include "loop/tasks.h"
#include "loop/timers.h"
#include "value/arena.h"
#include "value/copy.h"

#include <tellask/declare.h>

/* How the loop is driven, and when it last asked the host for events. */
struct polling {
    unsigned quick_passes; /* since the host was last asked */
    uint64_t polled_at;    /* when that was, by the host's coarse clock */
    bool is_running;       /* inside ta_run */
    bool is_embedded;      /* another event loop waits on ta_fd */
    bool is_resting;       /* the inbox shows LOOP_RESTING */
    bool expects_messages; /* it has just exchanged messages, so it spins before it sleeps */
    unsigned spins_to_skip;
};

struct draining {
    bool has_begun;
    bool has_stopped_actors; /* so no keyed actor may be loaded */
    struct list waiting;     /* tasks that are woken when it begins */
};

/* How values are copied within the runtime. */
struct copying {
    bool expands; /* while a call or reply with ta_expanding is being sent */
    struct plans plans;
};

struct ta_ctx {
    /* Any code on the loop's thread uses these, through their own functions. */
    struct arena arena;
    struct list tasks;
    struct list flushes;
    struct timers timers;
    size_t sources; /* listeners, channels and the like, from which work may still come */
    struct memory_use memory;
    struct error error; /* ta_last_error */

    /* These are set when the loop is opened. */
    unsigned number;
    struct runtime *runtime;
    struct host *host;
    struct runner runner;
    ta_options options;
    const struct loop_hooks *hooks;
    struct extension extensions[EXTENSION_SLOTS];

    /* Each of these belongs to the module that declares it. */
    struct stopwatch stopwatch;
    struct polling polling;
    struct draining draining;
    struct spare_segments spare_segments;
    struct offloads offloads;
    struct buffer bridges;
    struct log_limiter log;
    struct buffer error_text; /* a name and message that are too long for `error` */
    struct counters counters;
    struct inbox inbox;
    struct copying copying;
    struct idle idle;
};

/*
 * The ta_ctx pointer that a user passes may have a tag in its low bits, which names a set of call
 * options. So every public function begins with loop_of.
 */
enum { LOOP_TAGS = 8 };

static ALWAYS_INLINE unsigned loop_tag(const ta_ctx *given)
{
    return (uintptr_t)given % LOOP_TAGS;
}

/* `given` may be NULL, on which pointer arithmetic is undefined. */
static ALWAYS_INLINE ta_ctx *loop_of(const ta_ctx *given)
{
    return (ta_ctx *)((uintptr_t)given - loop_tag(given)); /* NOLINT(*no-int-to-ptr) */
}

/* Returns NULL if memory runs out. The caller still owns the host. */
ta_ctx *tai_loop_open(struct runtime *runtime, unsigned number, struct host *host,
                      const struct loop_hooks *hooks);

/* Runs the `close` hooks, and frees the loop. */
void tai_loop_close(ta_ctx *cx);

/* Fills an extension slot. `hooks` may be NULL. NULL for both empties the slot. */
static inline void loop_extend(ta_ctx *cx, enum extension_slot slot, void *state,
                               const struct extension_hooks *hooks)
{
    cx->extensions[slot] = (struct extension){state, hooks};
}

/* Runs the `drain` hooks, and wakes the tasks that wait for the drain. */
void tai_loop_begin_drain(ta_ctx *cx);

static inline void loop_end_drain(ta_ctx *cx)
{
    cx->draining.has_begun = cx->draining.has_stopped_actors = false;
}

/* Runs one pass, which waits at most until `deadline`. */
void tai_loop_pass(ta_ctx *cx, uint64_t deadline);

/* For a program that drives the loop. They work as ta_poll, ta_fd and ta_timeout do. */
void tai_loop_poll(ta_ctx *cx, int timeout_ms);
int tai_loop_embed(ta_ctx *cx, bool is_in_pass);
int tai_loop_timeout(ta_ctx *cx);

/* At most this many passes run on queued work alone before the host is polled. */
enum { MAX_QUICK_PASSES = 64 };

static inline bool loop_has_work(ta_ctx *cx)
{
    return !list_is_empty(&cx->tasks) || inbox_has_messages(&cx->inbox);
}

static inline bool loop_expects_work(ta_ctx *cx)
{
    return cx->sources > 0 || tai_timers_count(&cx->timers) > cx->timers.weak_count ||
           loop_has_work(cx);
}

/* Whether anything could still happen, here or on another loop. */
bool tai_loop_is_alive(ta_ctx *cx);

static inline bool loop_owns(const ta_ctx *cx, ta_handle handle)
{
    return handle_loop(handle) == cx->number;
}

/* Whether the loop runs continuously, and not only while the program happens to wait. */
static inline bool loop_is_steady(const ta_ctx *cx)
{
    return cx->polling.is_running || cx->polling.is_embedded ||
           (cx->number > 0 && cx->number < cx->options.threads);
}

/* The interval at which peers on NATS are checked. */
static inline uint64_t loop_tick_length(const ta_ctx *cx)
{
    return size_max(cx->options.heartbeat_ms / 20, 1) * MILLISECOND;
}

/*
 * Whether the loop has not polled for so long that its peers may have gone. If so, the host is
 * polled before any more tasks run.
 */
static inline bool loop_was_away(ta_ctx *cx)
{
    if (loop_is_steady(cx) ||
        cx->host->tick(cx->host) - cx->polling.polled_at <= loop_tick_length(cx))
        return false;
    cx->polling.quick_passes = MAX_QUICK_PASSES;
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

uint64_t tai_loop_later(const ta_ctx *cx, uint64_t milliseconds);

/* Queues a task to run, even if it was waiting for something. */
static inline void loop_schedule(ta_ctx *cx, struct task *task)
{
    list_remove(&task->link);
    list_append(&cx->tasks, &task->link);
}

/* For a task that has done one slice of a long job. It runs again after I/O and timers. */
static inline void loop_continue_later(ta_ctx *cx, struct task *task)
{
    task_queue(&cx->tasks, task);
    cx->stopwatch.is_late = true;
}

/* Prepares to copy a value that is sent within the runtime. */
static inline void loop_copy_init(ta_ctx *cx, struct copy *copy)
{
    copy_init(copy, &cx->copying.plans, cx->options.limits.max_decoded_bytes, cx->copying.expands);
}

/* These set ta_last_error and return its code. */
#define loop_fail(cx, ...) tai_error_set(&(cx)->error, __VA_ARGS__)
int tai_loop_adopt_error(ta_ctx *cx, const ta_error *error);

static inline int loop_full(ta_ctx *cx, const char *message)
{
    cx->error.view = error_of(TA_EFULL, message);
    return TA_EFULL;
}

#endif
