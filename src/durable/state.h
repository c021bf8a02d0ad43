/*
 * What this folder keeps for the runtime, for each loop, and for each loaded actor.
 *
 * An actor's changes are *open* until its loop *seals* them into a commit. A loop has one commit
 * under way at a time, and seals only between turns. So a commit has whole turns, and the next one
 * has all that happened meanwhile.
 */
#ifndef DURABLE_STATE_H
#define DURABLE_STATE_H

#include "actor/core/durable.h"
#include "actor/keyed/state.h"
#include "durable/backend.h"
#include "heap/lock.h"

#include <tellask/codec.h>

/* It outlives its runtime if a worker thread still uses it. */
struct store {
    atomic_size_t users;
    struct backend *backend;
    void (*begin_exchange)(ta_ctx *cx, struct task *task); /* see exchange.h */
    atomic_bool has_suspect; /* some loop is running a message in isolation: see inbox.h */

    lock clients_lock;    /* the store may outlive the runtime, and so its lock */
    struct table clients; /* see clients.h */
};

/* A change for the backend, with the texts and bytes that it points to. */
struct pending_change {
    struct list link;
    size_t size;
    struct change change;
    char bytes[];
};

/* gate.c and release.c write this. */
struct gate {
    struct record_queue outputs;
    size_t count;
    size_t settled;      /* how many are from earlier turns than the running one */
    size_t sealed;       /* how many wait only for the commit that is under way */
    struct list waiting; /* tasks that wait for room */
};

/* inbox.c writes this. */
struct inbox_state {
    struct list messages;    /* fetched, and yet to run */
    struct list link;        /* in the loop's `to_fetch` or `suspects` */
    struct request *request; /* the fetch under way, or NULL */
    bool is_wanted;          /* the store may have more */
    bool is_marking;         /* the messages wait for the commit that counts their attempt */
    bool is_isolated;        /* it holds the store's `has_suspect` */
};

/* outbox.c writes this. */
struct outbox {
    size_t count;            /* at least as many as its tells that have not run */
    size_t open;             /* how many of those are not sealed */
    struct list link;        /* in the loop's `to_count` or `crowded` */
    struct request *request; /* the count under way, or NULL */
};

/* once.c writes this. */
struct once {
    struct request *lookup;  /* the last one, which is kept for the call that it has deferred */
    struct list link;        /* in the loop's `to_look_up` */
    struct request *request; /* `lookup`, while it is in an exchange */
};

/* tracking.c writes this, and gate.c sets `answer`. */
struct call_tracking {
    struct list calls; /* that are under way, oldest first */
    struct list ended; /* in the running turn */
    size_t count;      /* of both */
    size_t unchecked_turns;

    /* For a turn that is the first of a first attempt. */
    bool is_first_attempt;
    bool has_login;
    const struct held *answer; /* the output that ends the turn's call, or NULL */
    struct passive_owned mark;
};

struct durable {
    struct passive_owned passive;
    struct actor *actor;
    const struct kind *kind;

    struct list link;        /* in the loop's `to_load` or `dirty` */
    struct list in_commit;   /* in the commit that is under way */
    struct request *request; /* the load under way, or NULL */
    bool is_loaded;
    bool has_changed; /* the stored part differs from what was last sealed */
    bool was_edited;  /* the running turn has changed a container in it */
    bool has_sent;    /* it has had an effect in this turn, besides a change of the state */
    bool has_served;  /* it has begun a call other than its start */
    bool is_deleted;
    bool is_closing;   /* the actor is being torn down */
    bool has_diverged; /* a turn of that teardown has changed the stored part */

    const ta_method *method; /* if the running turn is the first of a call; and its promise */
    ta_handle reply;

    struct list changes;     /* open, besides that of the state */
    struct list completions; /* open too: see completions.h */
    size_t change_bytes;
    struct buffer with_unknown; /* the stored state, only if it has unknown fields */

    struct gate gate;
    struct inbox_state inbox;
    struct outbox outbox;
    struct once once;
    struct call_tracking tracking;
    char shadow[]; /* the stored part's bytes, as of the last turn */
};

/* sweep.c writes this. */
struct sweep {
    struct sweep_cursor cursor;
    bool is_wanted;
    bool must_rewind; /* to the beginning */
    struct timer next;
    struct timer rescan;
    struct buffer receivers; /* kinds and keys that are yet to be woken, each with its NUL */
    size_t woken;            /* how many of those bytes have been done */
    struct task wake;
};

struct durable_loop {
    struct store *store;
    ta_codec *codec;

    /* The work for the next exchange. */
    struct list dirty;
    struct list to_load;
    struct list to_fetch;
    struct list to_count;
    struct list to_look_up;
    struct list listings;
    struct list attempts; /* changes that belong to no actor */
    size_t drops;         /* how many of those drop completions */
    struct task begin;
    struct exchange *exchange; /* the one under way, or NULL */

    /* If set, it runs before a commit is submitted, which then waits for tai_exchange_proceed. */
    void (*before_commit)(ta_ctx *cx);
    bool is_exchange_waiting;

    size_t held_bytes;        /* of all gates and open changes */
    struct table send_queues; /* by destination: see send_queue.h */

    struct table tracked; /* calls, by their promise: see tracking.h */
    struct list runs;     /* the completions of the commit that is being sealed */
    struct table runs_by_client;

    struct list suspects; /* actors that wait to run a message in isolation */
    struct timer suspects_turn;
    struct list crowded; /* actors whose outbox is over half full */
    struct timer recount;
    struct sweep sweep;

    uint32_t timer_serial; /* of the last ta_durable_timer */
    struct list timers;    /* those of the running turn */
};

static inline struct durable_loop *durable_loop(const ta_ctx *cx)
{
    return cx->extensions[EXTENSION_DURABLE].state;
}

/* For a runtime that has a store. Returns NULL, with ta_last_error set, if memory runs out. */
struct durable_loop *tai_durable_loop_open(ta_ctx *cx);

/* Call this after adding work to the loop's lists: see exchange.h. */
static inline void exchange_plan(ta_ctx *cx)
{
    struct durable_loop *state = durable_loop(cx);
    if (!state->exchange)
        task_queue(&cx->tasks, &state->begin);
}

/* Call this once the actor has an open change. */
static inline void durable_plan_commit(ta_ctx *cx, struct durable *self)
{
    if (!list_is_linked(&self->link))
        list_append(&durable_loop(cx)->dirty, &self->link);
    cx->memory.has_unstored = true;
    exchange_plan(cx);
}

/* For a gated turn. */
static inline struct durable *durable_running(const ta_ctx *cx)
{
    return turn_of(cx)->actor->extras->keyed->durable;
}

/* Returns NULL, with ta_last_error set, unless a durable actor is running. */
static inline struct durable *durable_need_running(ta_ctx *cx, const char *function)
{
    if (turn_is_gated(cx))
        return durable_running(cx);
    loop_fail(cx, TA_EINVAL, "%s is for a durable actor", function);
    return NULL;
}

static inline const ta_type *stored_type(const struct durable *self)
{
    return self->actor->behavior->durable->type;
}

static inline char *stored_part(const struct durable *self)
{
    return self->actor->state + self->actor->behavior->durable->offset;
}

static inline struct actor_name name_of(const struct durable *self)
{
    return (struct actor_name){self->kind->name, self->actor->extras->keyed->key};
}

static inline bool durable_is_dirty(const struct durable *self)
{
    return self->has_changed || !list_is_empty(&self->changes) ||
           !list_is_empty(&self->completions);
}

static inline bool durable_is_committing(const struct durable *self)
{
    return list_is_linked(&self->in_commit);
}

static inline bool durable_has_crashed(const struct durable *self)
{
    return self->actor->extras->crash != NULL;
}

/* Held output and open changes count against max_loaded_bytes. `more` wraps around for less. */
static inline void count_held_bytes(ta_ctx *cx, size_t more)
{
    durable_loop(cx)->held_bytes += more;
    cx->memory.loaded_bytes += more;
}

#endif
