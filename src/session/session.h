/*
 * Sessions: identities, each with an id, an expiry and the actors that go with it.
 *
 * - A session belongs to the runtime, and is used from any loop under its lock. Its id and its name
 *   never change: a login makes a new one, so whoever knew the old id is left with nothing.
 * - One that has ended is in no table, and stays in memory until its last member has left.
 * - It holds no endpoint. The references that its POSTs were given are a list of numbers here.
 */
#ifndef SESSION_SESSION_H
#define SESSION_SESSION_H

#include "loop/bridge.h"
#include "session/registry.h"

#include <tellask/net.h>

/* A peer that can be in a session. Whoever stands for the peer sets all but the first two. */
struct session_member {
    struct session *session; /* NULL for none */
    struct list link;        /* until it has been told of the end */

    ta_peer *peer;      /* gets the session's name, under the runtime's lock */
    bool takes_peer_id; /* and the session's id for its peer */
    uint32_t quota;     /* in which its logins count */
    uint32_t guard;     /* of its listener */

    /*
     * Runs on the loop of `caller` when the session ends. The message's target is `caller`, its
     * table the reason, and its number the session's address.
     */
    ta_handle caller;
    void (*on_end)(ta_ctx *cx, const struct loop_message *message);
};

struct session_reference {
    ta_handle handle;
    const ta_interface *interface;
    uint32_t number;   /* 0 for a tie */
    uint32_t guard;    /* of the listener that handed it out */
    uint32_t channels; /* that share a tie, exchanges apart */
};

struct session {
    struct secret id;
    struct list members;
    struct list by_age;
    struct list by_idleness;
    struct list namesakes; /* a ring without a head */
    uint64_t born_at;
    uint64_t idle_at;
    uint64_t peer_id;
    ta_handle actor;
    const ta_interface *interface; /* as which the actor is given back */
    struct ticket *ticket;
    struct session_reference *holdings;
    uint32_t holding_count;
    uint32_t last_number;
    uint32_t guard; /* of the listener of the login */
    uint32_t users; /* its members, and itself until it has ended */
    bool has_ended;
    bool has_name;
    char name[];
};

/* What was got behind a token or an interceptor is of no use at a listener without them. */
static inline bool guard_admits(uint32_t given_behind, uint32_t guard)
{
    return given_behind == 0 || given_behind == guard;
}

struct login;
struct login_record;

/*
 * These put the member into a session, and note that in the record of its calls, which may be NULL.
 * A failure changes nothing.
 */
bool tai_session_join(ta_ctx *cx, struct session_member *member, struct login_record *record,
                      struct span id);
int tai_session_begin(ta_ctx *cx, struct session_member *member, struct login_record *record,
                      const struct login *login, struct error *error);

bool tai_session_exists(ta_ctx *cx, struct span id);
void tai_session_leave(ta_ctx *cx, struct session_member *member);

/* As a login record has it. */
const void *tai_session_key(const ta_ctx *cx, const struct session *session);

/*
 * For the call of this serial, on any loop: ends its connection's session, unless a later call has
 * logged in. That tells the members, and stops the actors. `why` is static.
 */
void tai_session_end_for(ta_ctx *cx, struct login_record *record, uint64_t serial, const char *why);
void tai_session_end_all(ta_ctx *cx);

/* The actor of the login; 0 if there is none, or no more. */
ta_handle tai_session_actor(ta_ctx *cx, const struct session *session);

/* A ticket is good once, for 30 s, and replaces the one before. */
bool tai_session_give_ticket(ta_ctx *cx, struct session *session, struct secret *ticket);
bool tai_session_redeem(ta_ctx *cx, struct span ticket, struct secret *id);

/* In holdings.c. A holding has a number if `is_lent`, and is otherwise a tie. */
int tai_session_keep(ta_ctx *cx, struct session *session, struct session_reference *holding,
                     bool is_lent, struct error *error);
bool tai_session_find(ta_ctx *cx, struct session *session, uint32_t number,
                      struct session_reference *found);

/* One more endpoint shares the tie of this actor, or one fewer. False if it is not tied. */
bool tai_session_share_tie(ta_ctx *cx, struct session *session, ta_handle handle, int change);

/*
 * For when all its endpoints but one have gone, and that has the ties in `kept`. It counts the
 * sharers anew, going down from `*index`, and stops at an actor that had some and has none; or
 * gives 0.
 */
ta_handle tai_session_next_orphan(ta_ctx *cx, struct session *session, const struct table *kept,
                                  size_t *index);

/*
 * Forgets a number, unless that is 0. True if the actor was tied, and now has neither a number nor
 * an endpoint; the tie is then forgotten too.
 */
bool tai_session_release(ta_ctx *cx, struct session *session, ta_handle handle, uint32_t number);

/* The runtime is not locked, and the session has ended. */
void tai_session_drop_references(ta_ctx *cx, struct session *session);

#endif
