#include "session/ending.h"

#include "actor/login.h"
#include "actor/send.h"
#include "session/index.h"
#include "session/references.h"
#include "session/registry.h"
#include "session/store.h"

enum { EXPIRIES_PER_SWEEP = 64 };

void tai_session_finish(ta_ctx *cx, struct session *session, const char *why)
{
    if (session->is_stored)
        session_store(cx)->hooks->write_soon(cx);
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
    session_unref(session);
    tai_runtime_lock(cx, false);
}

void tai_session_end_for(ta_ctx *cx, struct login_record *record, uint64_t serial, const char *why)
{
    tai_runtime_lock(cx, true);
    session_note_end(cx);
    uint64_t key = serial >= record->since ? record->session : 0;
    struct secret *id =
        key ? table_get(secret_table_shard(&registry_of(cx->runtime)->sessions, key), key) : NULL;
    struct session *session = id ? container_of(id, struct session, id) : NULL;
    record->since = u64_max(record->since, serial);
    if (session)
        tai_session_unregister(cx, session);
    tai_runtime_lock(cx, false);
    if (session)
        tai_session_finish(cx, session, why);
    if (session_store(cx))
        session_store(cx)->hooks->precede_commit(cx);
}

/* Ends the first session to expire, if it is due by `now`. Returns when it is, or was, due. */
static uint64_t end_first(ta_ctx *cx, uint64_t now, const char *why)
{
    tai_runtime_lock(cx, true);
    struct session *session = tai_session_first_to_expire(cx);
    uint64_t due = session ? tai_session_expiry(cx, session) : UINT64_MAX;
    if (session && due <= now)
        tai_session_unregister(cx, session);
    tai_runtime_lock(cx, false);
    if (session && due <= now)
        tai_session_finish(cx, session, why);
    return due;
}

void tai_session_end_all(ta_ctx *cx)
{
    if (session_store(cx) && session_store(cx)->hooks->outlast_shutdown(cx))
        return;
    while (end_first(cx, UINT64_MAX, "the server is closing") != UINT64_MAX)
        continue;
}

size_t ta_revoke(ta_ctx *cx, const char *name)
{
    cx = loop_of(cx);
    if (name)
        tai_login_revoke_in_transit(cx, name);
    for (size_t count = 0;; count++) {
        tai_runtime_lock(cx, true);
        session_note_end(cx);
        struct session *session = name ? tai_session_find_by_name(cx, name) : NULL;
        if (session)
            tai_session_unregister(cx, session);
        tai_runtime_lock(cx, false);
        if (!session && session_store(cx)) {
            session_store(cx)->hooks->precede_commit(cx);
            session_store(cx)->hooks->hold_answer(cx);
        }
        if (!session)
            return count;
        tai_session_finish(cx, session, "it was revoked");
    }
}

static void sweep(ta_ctx *cx, struct timer *timer)
{
    (void)timer;
    uint64_t now = loop_now(cx);
    uint64_t due = 0;
    for (int i = 0; i < EXPIRIES_PER_SWEEP && due <= now && loop_now(cx) - now < MILLISECOND; i++)
        due = end_first(cx, now, "it has expired");
    tai_session_plan_sweep(cx, due);
}

void tai_session_plan_sweep(ta_ctx *cx, uint64_t due)
{
    struct session_loop *loop = session_loop(cx);
    if (due == UINT64_MAX || (timer_is_set(&loop->sweep) && loop->sweep_due <= due))
        return;
    loop->sweep.is_weak = true;
    loop->sweep_due = due;
    tai_timers_set(&cx->timers, &loop->sweep, due, sweep);
}
