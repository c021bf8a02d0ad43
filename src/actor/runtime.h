/*
 * The runtime: what its loops share, and how they tell that the others have nothing to do.
 *
 * - A loop lasts as long as its runtime. One whose thread has left is parked until another
 * attaches; meanwhile whoever posts to it also runs it, under LOCK_PARKED.
 * - Only a loop's door and the atomics here are touched from other threads.
 */
#ifndef ACTOR_RUNTIME_H
#define ACTOR_RUNTIME_H

#include "actor/mailbox.h"
#include "actor/pending.h"
#include "base/host.h"
#include "base/slots.h"
#include "base/table.h"

#include <stdatomic.h>
#include <tellask/runtime.h>

enum { MAX_THREADS = 256, CACHE_LINE = 64 };

/* A step of closing, which each of the runtime's own loops takes on its own thread. */
struct stage {
    void (*enter)(ta_ctx *cx);
    bool (*is_done)(ta_ctx *cx);
};

struct runtime {
    ta_options options;
    atomic_bool has_metrics; /* set once; it lies among what is only read */
    ta_ctx *loops[MAX_LOOPS];
    atomic_uint loop_count;
    atomic_uint attached;

    atomic_uint unreachable; /* instances and gateways without a NATS server */
    atomic_bool quitting;
    atomic_int exit_status;
    atomic_bool runs_mail; /* it is closing, and what is in mailboxes may yet run or be dropped */
    atomic_size_t dropped_mail; /* by this closing */
    struct list overdue_tasks;  /* of the pool, for which closing waits no more; under the lock */
    atomic_bool is_closing;
    atomic_bool first_watches; /* loop 0 wants to be woken when another comes to rest */
    _Atomic(const struct stage *) stage;
    atomic_uint order; /* counts the stages */

    /* Under LOCK_TABLES. */
    struct table names;        /* a counted name's holds; a placed actor's behavior */
    struct table peers;        /* of callers whose calls have gone to other loops */
    struct list petitions;     /* logins on their way to their callers' loops */
    struct list inprocs;       /* listeners */
    struct registry *registry; /* of the rooms above; NULL until it is needed */

    _Atomic uint64_t next_name;
    _Atomic uint64_t next_group;
    _Atomic uint64_t next_peer;
    _Atomic uint64_t undelivered;
};

/* The part of a loop that other threads use. The padding keeps it off the lines of the rest. */
struct door {
    char before[CACHE_LINE];
    _Atomic(struct segment *) inbox; /* the newest first */
    atomic_bool is_asleep;
    atomic_bool is_parked;
    atomic_bool lost_mail; /* something for it could not be posted, for want of memory */
    char between[CACHE_LINE];
    atomic_uint state;
    atomic_uint obeyed; /* the last order */
    char after[CACHE_LINE];
};

/* A loop's own side of the traffic between loops. */
struct post {
    struct buffer bridges;          /* by the other loop's number; some are NULL */
    struct pending_replies pending; /* to the futures of other loops */
    unsigned from;                  /* the loop whose parcel is being opened */
    bool is_resting;
    bool is_embedded; /* something other than tai_loop_pass waits for it */
    bool expects_mail;
    unsigned spins_to_skip;
};

static inline bool door_has_mail(struct door *door)
{
    return atomic_load_explicit(&door->inbox, memory_order_relaxed) != NULL;
}

/* NULL if there is no such loop. */
static inline ta_ctx *runtime_loop(struct runtime *runtime, unsigned number)
{
    bool exists = number < atomic_load_explicit(&runtime->loop_count, memory_order_acquire);
    return exists ? runtime->loops[number] : NULL;
}

void tai_runtime_lock(ta_ctx *cx, bool is_locked);

/* Before a loop blocks. Gives the time at which it needs a pass, which is 0 if it has work. */
uint64_t tai_runtime_rest(ta_ctx *cx);
void tai_runtime_rouse(ta_ctx *cx);

/* Waits a moment for mail, where that is likely to be quicker than sleeping. */
bool tai_runtime_spin(ta_ctx *cx, uint64_t until);

/* After posting to a loop. */
void tai_runtime_notify(ta_ctx *cx, ta_ctx *other);

/* Runs the parked loops until they have no mail. LOCK_PARKED is held. */
void tai_runtime_tend_parked(struct runtime *runtime);

/* These are for loop 0. Each loop is woken to enter the stage, which may be NULL. */
void tai_runtime_order(ta_ctx *cx, const struct stage *stage);
bool tai_runtime_others_obeyed(ta_ctx *cx);
bool tai_runtime_others_are_done(ta_ctx *cx);
bool tai_runtime_others_are_idle(ta_ctx *cx);

/* A pass of one of the runtime's own threads. */
bool tai_runtime_pass(struct runner *runner, bool may_wait);

#endif
