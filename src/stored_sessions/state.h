/*
 * What this folder keeps for the runtime, and for each stored session.
 *
 * - Every row of the store has a session_row here, from the opening of the store until its deletion
 *   is committed. So the limits, the expiry and ta_revoke see all sessions without a read.
 * - A login and the end of a session are *changes*. They are numbered, and stored in that order.
 * - The runtime's lock guards all that can change, unless a comment says otherwise.
 */
#ifndef STORED_SESSIONS_STATE_H
#define STORED_SESSIONS_STATE_H

#include "durable/state.h"
#include "session/registry.h"
#include "session/store.h"

#define SESSIONS_KIND "tellask.sessions"

struct session_row {
    struct secret digest;    /* of the session's id */
    struct secret scope;     /* see scope.h */
    struct session *session; /* NULL once it has ended */
    int64_t created_ms;

    uint64_t change;        /* the number of its latest change */
    struct list in_changed; /* until that change is stored */
    struct list in_new;     /* until its login is stored */
    struct list in_use;     /* in `used`, `stale` or `refreshing` */

    bool is_refresh_due; /* it is in `used` or `stale` */
    bool has_scope;
    bool needs_actor;   /* it was restored, and its bound reference has not been made yet */
    bool cannot_return; /* it has ended, and a restart would end it again */
    char texts[];       /* the kind and the key of its actor, each with its NUL; empty for none */
};

struct stored_sessions {
    struct session_store base;
    struct store *store;
    ta_codec *codec;
    struct task start;
    size_t dropped; /* see tai_sessions_restore */

    struct secret_table rows; /* by digest */
    size_t row_count;
    bool is_closed; /* the runtime is being freed */

    struct list changed; /* by the number of the change */
    struct list new_rows;
    uint64_t last_change;
    uint64_t failed_commits;

    /* A row's time of use is stored some time after that use, when it has become stale. */
    struct list used;
    struct list stale;
    struct list refreshing; /* in the commit that is under way */

    bool is_writer_called; /* a message to the writer's loop is on its way */
    bool has_held[MAX_LOOPS];

    /* Runs after each commit, on the loops that have held output or a held commit. */
    void (*on_commit)(ta_ctx *cx, const struct loop_message *message);

    /* Only the writer's loop uses these. */
    struct timer timer;
    uint64_t refresh_at;
    bool is_writing;
    bool is_failing; /* the last commit has failed */
};

static inline struct stored_sessions *stored_sessions(const ta_ctx *cx)
{
    return container_of(session_store(cx), struct stored_sessions, base);
}

/* Returns the number of the last change up to which all are stored. */
static inline uint64_t last_stored_change(const struct stored_sessions *self)
{
    return list_is_empty(&self->changed)
               ? self->last_change
               : container_of(self->changed.next, struct session_row, in_changed)->change - 1;
}

static inline const char *row_actor_key(const struct session_row *row)
{
    return row->texts + strlen(row->texts) + 1;
}

#endif
