/*
 * The runtime: what its loops share, and how they find out that the others have nothing to do.
 *
 * - A loop lasts as long as its runtime. A loop whose thread has left is *parked* until another
 *   thread attaches. Meanwhile, whoever sends it a message also runs it, under LOCK_PARKED.
 * - Loop 0 leads a shutdown through its stages. The runtime's other threads follow.
 */
#ifndef LOOP_RUNTIME_H
#define LOOP_RUNTIME_H

#include "base/host.h"
#include "base/list.h"
#include "base/slots.h"
#include "loop/hooks.h"

#include <stdatomic.h>
#include <tellask/runtime.h>

enum { MAX_THREADS = 256 };

/* One stage of a shutdown. Each of the runtime's own loops enters it on its own thread. */
struct shutdown_stage {
    void (*enter)(ta_ctx *cx);
    bool (*is_done)(ta_ctx *cx);
};

/* The state of quitting and of shutting down. Loop 0 leads both. */
struct shutdown {
    atomic_bool is_quitting;
    atomic_int exit_status;
    _Atomic(const struct shutdown_stage *) stage;
    atomic_uint stage_serial;
    atomic_bool runs_queued_calls; /* calls in mailboxes may still run or be dropped */
    atomic_size_t dropped_calls;
    atomic_bool ends_threads;
};

struct runtime {
    ta_options options;
    atomic_bool has_metrics; /* set once, so it shares cache lines with what is only read */
    bool has_logged_fork;    /* that this forked child cannot use the runtime */
    ta_ctx *loops[MAX_LOOPS];
    atomic_uint loop_count;
    atomic_uint attached;      /* threads that have called ta_attach, and not yet ta_close */
    atomic_bool first_watches; /* loop 0 wants to be woken when another loop begins to rest */
    struct shutdown shutdown;

    struct list overdue_offloads; /* guarded by LOCK_TABLES */

    /* Whoever fills a slot frees its state. Once threads run, filling one needs LOCK_TABLES. */
    void *extensions[EXTENSION_SLOTS];
};

/* For a zeroed runtime that has no loops yet. */
void tai_runtime_init(struct runtime *runtime, const ta_options *options);

/* Returns NULL if there is no such loop. */
static inline ta_ctx *runtime_loop(struct runtime *runtime, unsigned number)
{
    bool exists = number < atomic_load_explicit(&runtime->loop_count, memory_order_acquire);
    return exists ? runtime->loops[number] : NULL;
}

void tai_runtime_lock(ta_ctx *cx, bool is_locked);

/* Call this before a loop blocks. Returns the time of its next pass, which is 0 if it has work. */
uint64_t tai_runtime_rest(ta_ctx *cx);

/* Spins briefly if a message is likely to come soon. Returns true if one has come. */
bool tai_runtime_spin(ta_ctx *cx, uint64_t until);

/* Wakes another loop after sending to it, or runs it if it is parked. */
void tai_runtime_notify(ta_ctx *cx, ta_ctx *other);

/* Runs the parked loops until they have no work. The caller holds LOCK_PARKED. */
void tai_runtime_run_parked(struct runtime *runtime);

/* These are for loop 0. Setting a stage, which may be NULL, wakes every loop to enter it. */
void tai_runtime_set_stage(ta_ctx *cx, const struct shutdown_stage *stage);
bool tai_runtime_others_entered(ta_ctx *cx);
bool tai_runtime_others_are_done(ta_ctx *cx);
bool tai_runtime_others_are_idle(ta_ctx *cx);

/* For the runtime's other threads. Enters any new stage. Returns false if the thread must end. */
bool tai_runtime_follow_stage(ta_ctx *cx);

#endif
