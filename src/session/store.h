/*
 * Stored sessions, as far as the folders below src/stored_sessions know them.
 *
 * They reach that folder only through these hooks, so a program without a store does not link it.
 */
#ifndef SESSION_STORE_H
#define SESSION_STORE_H

#include "session/state.h"

#define SESSION_NOT_STORED "a login or the end of a session could not be stored; try again"

struct session_hooks {
    /* The runtime must be locked for these four. */

    /* Gives a row to a session that has just been registered. `scope` may be NULL. */
    int (*begin)(ta_ctx *cx, struct session *session, struct session_scope *scope,
                 struct error *error);

    /* A member is about to enter a session with a row; and such a session is about to end. */
    void (*note_use)(ta_ctx *cx, struct session *session);
    void (*end)(ta_ctx *cx, struct session *session);

    /* Gives a dormant session its id back, and returns it. Returns NULL if there is none. */
    struct session *(*wake)(ta_ctx *cx, struct span id);

    /* The rest take the lock themselves. */

    /* As tai_session_is_ending. */
    bool (*is_ending)(ta_ctx *cx, struct span id);

    /* Gives a restored session its bound reference, unless it has that already. */
    void (*restore_actor)(ta_ctx *cx, struct session *session);

    /* Has the changes so far stored. */
    void (*write_soon)(ta_ctx *cx);

    /* Does that too, and holds the output of a caller of this loop until they are stored. */
    void (*hold)(ta_ctx *cx, ta_handle caller);

    /* The same for each caller, on any loop, that may be waiting for the running code. */
    void (*hold_answer)(ta_ctx *cx);

    /* If a durable actor is running, its changes are stored only after the changes so far. */
    void (*precede_commit)(ta_ctx *cx);

    /* A shutdown has begun on this loop; and whether the loop has more to store for it. */
    void (*drain)(ta_ctx *cx);
    bool (*is_busy)(ta_ctx *cx);

    /*
     * Ends only the sessions that have no row. If the runtime is being freed, it returns false
     * instead, and ending a session no longer changes the store.
     */
    bool (*outlast_shutdown)(ta_ctx *cx);

    /* After a shutdown: reports a loss, and returns true, if some change is not stored. */
    bool (*report_unstored)(ta_ctx *cx);

    /* Loop 0 is being freed, as the last. */
    void (*close)(ta_ctx *cx);
};

/* The state of src/stored_sessions begins with this. */
struct session_store {
    const struct session_hooks *hooks;
};

/* Returns NULL until the runtime has a store. */
static inline struct session_store *session_store(const ta_ctx *cx)
{
    return atomic_load_explicit(&session_loop(cx->runtime->loops[0])->store, memory_order_acquire);
}

/* For a logout or a revoke, which cannot reach a store that is opened later. It needs the lock. */
static inline void session_note_end(const ta_ctx *cx)
{
    session_loop(cx->runtime->loops[0])->has_missed_end |= !session_store(cx);
}

#endif
