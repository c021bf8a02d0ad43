#include "session/session.h"

#include "actor/login.h"
#include "session/ending.h"
#include "session/index.h"
#include "session/store.h"

#include <tellask/heap.h>

static void enter(ta_ctx *cx, struct session_member *member, struct login_record *record,
                  struct session *session)
{
    if (record)
        record->session = tai_session_key(cx, session);
    if (session->row)
        session_store(cx)->hooks->note_use(cx, session);
    list_remove(&session->by_idle_time);
    list_append(&session->members, &member->link);
    session->ref_count++;
    member->session = session;
    member->peer->user = session->has_name ? session->name : NULL;
    if (member->takes_peer_id)
        member->peer->id = session->peer_id;
}

static void leave(ta_ctx *cx, struct session_member *member)
{
    struct session *session = member->session;
    if (!session)
        return;
    list_remove(&member->link);
    if (!session->has_ended && list_is_empty(&session->members)) {
        session->idle_at = loop_now(cx);
        list_append(&registry_of(cx->runtime)->by_idle_time, &session->by_idle_time);
    }
    member->session = NULL;
    member->peer->user = NULL;
    session_unref(session);
}

bool tai_session_exists(ta_ctx *cx, struct span id)
{
    tai_runtime_lock(cx, true);
    bool exists = tai_session_find(cx, id);
    tai_runtime_lock(cx, false);
    return exists;
}

bool tai_session_is_ending(ta_ctx *cx, struct span id)
{
    return id.size > 0 && session_store(cx) && session_store(cx)->hooks->is_ending(cx, id);
}

bool tai_session_join(ta_ctx *cx, struct session_member *member, struct login_record *record,
                      struct span id)
{
    if (id.size == 0)
        return false;
    tai_runtime_lock(cx, true);
    struct session *session = tai_session_find(cx, id);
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
    uint64_t due = is_live ? tai_session_expiry(cx, session) : UINT64_MAX;
    tai_runtime_lock(cx, false);
    tai_session_plan_sweep(cx, due);
}

/* Numbering always continues, so that an old number never comes to mean another reference. */
static void inherit(struct session *successor, struct session *old)
{
    successor->last_number = old->last_number;

    /* An actor is stopped once, but each login has retained a counted reference. */
    if (old->actor == successor->actor && !handle_is_counted(old->actor))
        old->actor = 0;
    if (old->has_name && strcmp(old->name, successor->name) != 0)
        return;
    successor->peer_id = old->peer_id;
    successor->references = old->references;
    successor->reference_count = old->reference_count;
    old->references = NULL;
    old->reference_count = 0;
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
    session->access_hash = member->access_hash;
    session->ref_count = 1;
    session->has_name = name != NULL;
    memcpy(session->name, name ? name : "", size);

    tai_runtime_lock(cx, true);
    struct session *old = member->session;
    old = old && !old->has_ended ? old : NULL;

    int status = check_login(login, record, error);
    if (status == TA_OK)
        status = tai_session_register(cx, member->quota, session, old != NULL, error);
    if (status == TA_OK && name && session_store(cx)) {
        status = session_store(cx)->hooks->begin(cx, session, member->scope, error);
        if (status != TA_OK)
            tai_session_unregister(cx, session);
    }
    if (status == TA_OK && old) {
        tai_session_unregister(cx, old);
        inherit(session, old);
    }
    if (status == TA_OK) {
        leave(cx, member);
        enter(cx, member, record, session);
    }
    if (status == TA_OK && record)
        record->since = u64_max(record->since, login->serial);
    tai_runtime_lock(cx, false);
    if (status != TA_OK) {
        ta_free(session);
        return status;
    }
    if (old)
        tai_session_finish(cx, old, "a new login has replaced it");
    tai_session_plan_sweep(cx, session->created_at + cx->options.session_max_s * SECOND);
    return TA_OK;
}

ta_handle tai_session_actor(ta_ctx *cx, struct session *session)
{
    if (session && session->is_stored)
        session_store(cx)->hooks->restore_actor(cx, session);
    tai_runtime_lock(cx, true);
    ta_handle actor = session && !session->has_ended ? session->actor : 0;
    tai_runtime_lock(cx, false);
    return actor;
}
