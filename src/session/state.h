/*
 * The types that this folder shares: a session, its members, and the state of each loop.
 */
#ifndef SESSION_STATE_H
#define SESSION_STATE_H

#include "base/secret.h"
#include "loop/bridge.h"
#include "loop/loop.h"

#include <tellask/heap.h>
#include <tellask/net.h>

struct login;
struct login_record;
struct session_row;
struct session_store;

/* What guards a listener. A stored session finds its `access_hash` again by comparing these. */
struct session_scope {
    struct list link; /* in the runtime's scopes, if the listener has a token or an interceptor */
    uint32_t access_hash;
    const char *token;
    ta_intercept_fn *intercept;
    const char *url; /* of the listener; NULL unless the interceptor has a `user` */
    char intercept_name[65];

    bool has_digest; /* src/stored_sessions writes these two, under the runtime's lock */
    struct secret digest;
};

/* A peer that can be in a session. Its endpoint sets all but the first two fields. */
struct session_member {
    struct session *session; /* NULL for none */
    struct list link;        /* in the session's members, until it is told of the end */

    ta_peer *peer;               /* gets the session's name, under the runtime's lock */
    bool takes_peer_id;          /* `peer` also gets the session's peer id */
    uint32_t quota;              /* in which its logins count */
    uint32_t access_hash;        /* of its listener */
    struct session_scope *scope; /* likewise */

    /*
     * Runs on the loop of `caller` when the session ends. The message's target is `caller`, its
     * pointer the reason, and its number the session's address.
     */
    ta_handle caller;
    void (*on_end)(ta_ctx *cx, const struct loop_message *message);
};

struct session_reference {
    ta_handle handle;
    const ta_interface *interface;
    uint32_t number;      /* 0 for a tie */
    uint32_t access_hash; /* of the listener that handed it out */
    uint32_t sharers;     /* the connections that share a tie; HTTP requests don't count */
};

struct session {
    struct secret id; /* all zeros while it is dormant */
    struct list members;

    struct list by_age;
    struct list by_idle_time;
    struct list same_name; /* a ring of sessions, without a head */
    uint64_t created_at;
    uint64_t idle_at;

    uint64_t peer_id;
    ta_handle actor;
    const ta_interface *interface; /* the interface with which rpc.session returns it */
    struct ticket *ticket;
    struct session_row *row; /* while it is live and stored; otherwise NULL */

    struct session_reference *references;
    uint32_t reference_count;
    uint32_t last_number;
    uint32_t access_hash; /* of the listener of the login */
    uint32_t ref_count;   /* its members, and itself until it has ended */
    bool has_ended;
    bool is_stored;  /* it has had a row; this is set before any member enters */
    bool is_dormant; /* it was restored, and no peer has shown its id since */
    bool has_name;
    char name[];
};

/* The runtime must be locked. */
static inline void session_unref(struct session *session)
{
    if (--session->ref_count == 0)
        ta_free(session);
}

/* See stored_sessions/barrier.h. */
struct commit_barrier {
    uint64_t needed_change;  /* by the loop's next commit of durable actors */
    uint64_t awaited_change; /* by the commit that waits */
    uint64_t failed_commits; /* when that began to wait */
};

struct session_loop {
    uint64_t salt;      /* the registry uses the first loop's */
    struct timer sweep; /* ends the sessions that have expired */
    uint64_t sweep_due;
    struct list held; /* the endpoints whose output waits for the store */
    struct commit_barrier barrier;

    /* Only the first loop's are used. The runtime's lock guards the last two. */
    _Atomic(struct session_store *) store;
    struct list scopes;
    bool has_missed_end; /* a logout or a revoke came while there was no store */
};

static inline struct session_loop *session_loop(const ta_ctx *cx)
{
    return cx->extensions[EXTENSION_SESSION].state;
}

#endif
