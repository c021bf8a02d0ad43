#include "session/session.h"

#include "actor/login.h"
#include "actor/send.h"
#include "session/quota.h"
#include "session/state.h"

#include <tellask/heap.h>

enum { ENDS_A_PASS = 64, TICKET_SECONDS = 30 };

struct ticket {
    struct secret secret;
    struct session *session;
    uint64_t expires_at;
};

/* With the runtime locked. */

static const void *name_key(const ta_ctx *cx, const char *name)
{
    return tai_registry_key(cx, span_of(name));
}

static bool list_by_name(ta_ctx *cx, struct registry *registry, struct session *session)
{
    const void *key = name_key(cx, session->name);
    struct table *shard = secret_table_shard(&registry->names, key);
    struct session *namesake = table_get(shard, key);
    if (namesake)
        list_append(&namesake->namesakes, &session->namesakes);
    else
        list_init(&session->namesakes);
    return namesake || tai_table_set(shard, key, (uintptr_t)session);
}

static void unlist_by_name(ta_ctx *cx, struct registry *registry, struct session *session)
{
    const void *key = name_key(cx, session->name);
    struct table *shard = secret_table_shard(&registry->names, key);
    if (list_is_empty(&session->namesakes))
        tai_table_remove(shard, key);
    else
        *table_find(shard, key) =
            (uintptr_t)container_of(session->namesakes.next, struct session, namesakes);
    list_remove(&session->namesakes);
}

static void drop_ticket(ta_ctx *cx, struct session *session)
{
    if (session->ticket)
        tai_secret_table_remove(cx, &registry_of(cx->runtime)->tickets, &session->ticket->secret);
    ta_free(session->ticket);
    session->ticket = NULL;
}

/* Whoever calls this must then dissolve it. */
static void unlist(ta_ctx *cx, struct session *session)
{
    struct registry *registry = registry_of(cx->runtime);
    tai_secret_table_remove(cx, &registry->sessions, &session->id);
    if (session->has_name)
        unlist_by_name(cx, registry, session);
    drop_ticket(cx, session);
    list_remove(&session->by_age);
    list_remove(&session->by_idleness);
    registry->session_count--;
    session->has_ended = true;
}

static uint64_t expiry_of(const ta_ctx *cx, const struct session *session)
{
    uint64_t at_latest = session->born_at + cx->options.session_max_s * SECOND;
    return list_is_linked(&session->by_idleness)
               ? size_min(at_latest, session->idle_at + cx->options.session_idle_s * SECOND)
               : at_latest;
}

static struct session *first_to_expire(const ta_ctx *cx)
{
    struct registry *registry = registry_of(cx->runtime);
    if (!registry || list_is_empty(&registry->by_age))
        return NULL;
    struct session *oldest = container_of(registry->by_age.next, struct session, by_age);
    if (list_is_empty(&registry->by_idleness))
        return oldest;
    struct session *idlest = container_of(registry->by_idleness.next, struct session, by_idleness);
    return expiry_of(cx, idlest) < expiry_of(cx, oldest) ? idlest : oldest;
}

static void enter(ta_ctx *cx, struct session_member *member, struct login_record *record,
                  struct session *session)
{
    if (record)
        record->session = tai_session_key(cx, session);
    list_remove(&session->by_idleness);
    list_append(&session->members, &member->link);
    session->users++;
    member->session = session;
    member->peer->user = session->has_name ? session->name : NULL;
    if (member->takes_peer_id)
        member->peer->id = session->peer_id;
}

static void release(struct session *session)
{
    if (--session->users == 0)
        ta_free(session);
}

static void leave(ta_ctx *cx, struct session_member *member)
{
    struct session *session = member->session;
    if (!session)
        return;
    list_remove(&member->link);
    if (!session->has_ended && list_is_empty(&session->members)) {
        session->idle_at = loop_now(cx);
        list_append(&registry_of(cx->runtime)->by_idleness, &session->by_idleness);
    }
    member->session = NULL;
    member->peer->user = NULL;
    release(session);
}

/* Ending. */

static void dissolve(ta_ctx *cx, struct session *session, const char *why)
{
    for (;;) {
        tai_runtime_lock(cx, true);
        struct list *link = list_take(&session->members);
        const struct session_member *member =
            link ? container_of(link, struct session_member, link) : NULL;
        struct loop_message message = {.handle = member ? member->on_end : NULL,
                                       .target = member ? member->caller : 0,
                                       .pointer = why,
                                       .number = (uintptr_t)session};
        tai_runtime_lock(cx, false);
        if (!message.handle)
            break;
        if (loop_owns(cx, message.target))
            message.handle(cx, &message);
        else
            tai_bridge_send(cx, message);
    }
    tai_session_drop_references(cx, session);
    if (session->actor)
        tai_send_stop(cx, session->actor);
    tai_runtime_lock(cx, true);
    release(session);
    tai_runtime_lock(cx, false);
}

const void *tai_session_key(const ta_ctx *cx, const struct session *session)
{
    return tai_registry_key(cx, (struct span){&session->id, sizeof session->id});
}

void tai_session_end_for(ta_ctx *cx, struct login_record *record, uint64_t serial, const char *why)
{
    tai_runtime_lock(cx, true);
    const void *key = serial >= record->since ? record->session : NULL;
    struct secret *id =
        key ? table_get(secret_table_shard(&registry_of(cx->runtime)->sessions, key), key) : NULL;
    struct session *session = id ? container_of(id, struct session, id) : NULL;
    record->since = size_max(record->since, serial);
    if (session)
        unlist(cx, session);
    tai_runtime_lock(cx, false);
    if (session)
        dissolve(cx, session, why);
}

/* Ends the first to expire, if that is due by `now`. Gives when it is due. */
static uint64_t end_first(ta_ctx *cx, uint64_t now, const char *why)
{
    tai_runtime_lock(cx, true);
    struct session *session = first_to_expire(cx);
    uint64_t due = session ? expiry_of(cx, session) : UINT64_MAX;
    if (session && due <= now)
        unlist(cx, session);
    tai_runtime_lock(cx, false);
    if (session && due <= now)
        dissolve(cx, session, why);
    return due;
}

void tai_session_end_all(ta_ctx *cx)
{
    while (end_first(cx, UINT64_MAX, "the server is closing") != UINT64_MAX)
        continue;
}

size_t ta_revoke(ta_ctx *cx, const char *name)
{
    cx = loop_of(cx);
    const void *key = name_key(cx, name);
    if (name)
        tai_login_revoke_in_transit(cx, name);
    for (size_t count = 0;; count++) {
        tai_runtime_lock(cx, true);
        struct registry *registry = registry_of(cx->runtime);
        struct session *first =
            registry && name ? table_get(secret_table_shard(&registry->names, key), key) : NULL;
        struct session *session = first;
        while (session && strcmp(session->name, name) != 0) {
            session = container_of(session->namesakes.next, struct session, namesakes);
            session = session == first ? NULL : session;
        }
        if (session)
            unlist(cx, session);
        tai_runtime_lock(cx, false);
        if (!session)
            return count;
        dissolve(cx, session, "it was revoked");
    }
}

/* Expiry. Each loop that has touched a session watches for the first of all. */

static void sweep(ta_ctx *cx, struct timer *timer);

static void plan_sweep(ta_ctx *cx, uint64_t due)
{
    struct session_loop *loop = session_loop(cx);
    if (due == UINT64_MAX || (timer_is_set(&loop->sweep) && loop->sweep_due <= due))
        return;
    loop->sweep.is_weak = true;
    loop->sweep_due = due;
    tai_timers_set(&cx->timers, &loop->sweep, due, sweep);
}

static void sweep(ta_ctx *cx, struct timer *timer)
{
    (void)timer;
    uint64_t now = loop_now(cx);
    uint64_t due = 0;
    for (int i = 0; i < ENDS_A_PASS && due <= now && loop_now(cx) - now < MILLISECOND; i++)
        due = end_first(cx, now, "it has expired");
    plan_sweep(cx, due);
}

/* Members. */

static struct session *find(ta_ctx *cx, struct span id)
{
    struct registry *registry = registry_of(cx->runtime);
    struct secret *found = registry ? tai_secret_table_find(cx, &registry->sessions, id) : NULL;
    struct session *session = found ? container_of(found, struct session, id) : NULL;
    return session && loop_now(cx) < expiry_of(cx, session) ? session : NULL;
}

bool tai_session_exists(ta_ctx *cx, struct span id)
{
    tai_runtime_lock(cx, true);
    bool exists = find(cx, id);
    tai_runtime_lock(cx, false);
    return exists;
}

bool tai_session_join(ta_ctx *cx, struct session_member *member, struct login_record *record,
                      struct span id)
{
    if (id.size == 0)
        return false;
    tai_runtime_lock(cx, true);
    struct session *session = find(cx, id);
    if (session)
        enter(cx, member, record, session);
    tai_runtime_lock(cx, false);
    return session;
}

void tai_session_leave(ta_ctx *cx, struct session_member *member)
{
    struct session *session = member->session;
    if (!session)
        return;
    tai_runtime_lock(cx, true);
    bool is_live = !session->has_ended;
    leave(cx, member);
    uint64_t due = is_live ? expiry_of(cx, session) : UINT64_MAX;
    tai_runtime_lock(cx, false);
    plan_sweep(cx, due);
}

static int enlist(ta_ctx *cx, uint32_t quota, struct session *session, bool replaces,
                  struct error *error)
{
    struct registry *registry = tai_registry(cx);
    if (!registry)
        return tai_error_no_memory(error);
    if (registry->session_count - replaces >= cx->options.limits.max_sessions)
        return tai_error_set(error, TA_ELIMIT, "there are %zu sessions (limit max_sessions)",
                             registry->session_count);
    int status = tai_quota_spend(cx, quota, error);
    if (status != TA_OK)
        return status;
    if (!tai_secret_table_issue(cx, &registry->sessions, &session->id))
        return tai_error_no_memory(error);
    if (session->has_name && !list_by_name(cx, registry, session)) {
        tai_secret_table_remove(cx, &registry->sessions, &session->id);
        return tai_error_no_memory(error);
    }
    session->born_at = loop_now(cx);
    list_append(&registry->by_age, &session->by_age);
    registry->session_count++;
    return TA_OK;
}

/* Numbers go on in any case, so that an old one never comes to mean something else. */
static void inherit(struct session *heir, struct session *old)
{
    heir->last_number = old->last_number;
    if (old->actor == heir->actor)
        old->actor = 0;
    if (old->has_name && strcmp(old->name, heir->name) != 0)
        return;
    heir->peer_id = old->peer_id;
    heir->holdings = old->holdings;
    heir->holding_count = old->holding_count;
    old->holdings = NULL;
    old->holding_count = 0;
}

static int check_login(const struct login *login, const struct login_record *record,
                       struct error *error)
{
    if (login->is_revoked)
        return tai_error_set(error, TA_EDENIED, "the login was revoked");
    if (login->name && record && login->serial < record->since)
        return tai_error_set(error, TA_EDENIED,
                             "the caller has logged in or out since it sent this call");
    return TA_OK;
}

int tai_session_begin(ta_ctx *cx, struct session_member *member, struct login_record *record,
                      const struct login *login, struct error *error)
{
    const char *name = login->name;
    size_t size = span_of(name).size;
    struct session *session = tai_alloc_zeroed(offsetof(struct session, name) + size + 1);
    if (!session)
        return tai_error_no_memory(error);
    list_init(&session->members);
    session->peer_id = atomic_fetch_add(&core_runtime(cx)->next_peer, 1) + 1;
    session->actor = login->actor;
    session->interface = login->interface;
    session->guard = member->guard;
    session->users = 1;
    session->has_name = name != NULL;
    memcpy(session->name, name ? name : "", size);

    tai_runtime_lock(cx, true);
    struct session *old = member->session;
    old = old && !old->has_ended ? old : NULL;

    int status = check_login(login, record, error);
    if (status == TA_OK)
        status = enlist(cx, member->quota, session, old != NULL, error);
    if (status == TA_OK && old) {
        unlist(cx, old);
        inherit(session, old);
    }
    if (status == TA_OK) {
        leave(cx, member);
        enter(cx, member, record, session);
    }
    if (status == TA_OK && record)
        record->since = size_max(record->since, login->serial);
    tai_runtime_lock(cx, false);
    if (status != TA_OK) {
        ta_free(session);
        return status;
    }
    if (old)
        dissolve(cx, old, "a new login has replaced it");
    plan_sweep(cx, session->born_at + cx->options.session_max_s * SECOND);
    return TA_OK;
}

ta_handle tai_session_actor(ta_ctx *cx, const struct session *session)
{
    tai_runtime_lock(cx, true);
    ta_handle actor = session && !session->has_ended ? session->actor : 0;
    tai_runtime_lock(cx, false);
    return actor;
}

/* Tickets. */

bool tai_session_give_ticket(ta_ctx *cx, struct session *session, struct secret *given)
{
    struct ticket *ticket = ta_alloc(sizeof *ticket);
    tai_runtime_lock(cx, true);
    bool is_issued =
        ticket && !session->has_ended &&
        tai_secret_table_issue(cx, &registry_of(cx->runtime)->tickets, &ticket->secret);
    if (is_issued) {
        drop_ticket(cx, session);
        ticket->session = session;
        ticket->expires_at = loop_now(cx) + TICKET_SECONDS * SECOND;
        session->ticket = ticket;
        *given = ticket->secret;
    }
    tai_runtime_lock(cx, false);
    if (!is_issued)
        ta_free(ticket);
    return is_issued;
}

bool tai_session_redeem(ta_ctx *cx, struct span text, struct secret *id)
{
    tai_runtime_lock(cx, true);
    struct registry *registry = registry_of(cx->runtime);
    struct secret *found = registry ? tai_secret_table_find(cx, &registry->tickets, text) : NULL;
    const struct ticket *ticket = found ? container_of(found, struct ticket, secret) : NULL;
    bool is_good = ticket && loop_now(cx) < ticket->expires_at;
    if (ticket) {
        *id = ticket->session->id;
        drop_ticket(cx, ticket->session);
    }
    tai_runtime_lock(cx, false);
    return is_good;
}
