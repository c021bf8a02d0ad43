#include "session/index.h"

#include "session/quota.h"
#include "session/registry.h"
#include "session/store.h"
#include "session/ticket.h"

static uint64_t name_key(const ta_ctx *cx, const char *name)
{
    return tai_registry_key(cx, span_of(name));
}

static bool add_by_name(ta_ctx *cx, struct registry *registry, struct session *session)
{
    uint64_t key = name_key(cx, session->name);
    struct table *shard = secret_table_shard(&registry->names, key);
    struct session *other = table_get(shard, key);
    if (other)
        list_append(&other->same_name, &session->same_name);
    else
        list_init(&session->same_name);
    return other || tai_table_set(shard, key, (uintptr_t)session);
}

static void remove_by_name(ta_ctx *cx, struct registry *registry, struct session *session)
{
    uint64_t key = name_key(cx, session->name);
    struct table *shard = secret_table_shard(&registry->names, key);
    if (list_is_empty(&session->same_name))
        tai_table_remove(shard, key);
    else
        *table_find(shard, key) =
            (uintptr_t)container_of(session->same_name.next, struct session, same_name);
    list_remove(&session->same_name);
}

int tai_session_register(ta_ctx *cx, uint32_t quota, struct session *session, bool replaces,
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
    if (session->has_name && !add_by_name(cx, registry, session)) {
        tai_secret_table_remove(cx, &registry->sessions, &session->id);
        return tai_error_no_memory(error);
    }
    session->created_at = loop_now(cx);
    list_append(&registry->by_age, &session->by_age);
    registry->session_count++;
    return TA_OK;
}

bool tai_session_register_dormant(ta_ctx *cx, struct registry *registry, struct session *session)
{
    if (!add_by_name(cx, registry, session))
        return false;
    list_append(registry->by_age.next, &session->by_age);
    registry->session_count++;
    return true;
}

void tai_session_unregister(ta_ctx *cx, struct session *session)
{
    struct registry *registry = registry_of(cx->runtime);
    if (session->row)
        session_store(cx)->hooks->end(cx, session);
    if (!session->is_dormant)
        tai_secret_table_remove(cx, &registry->sessions, &session->id);
    if (session->has_name)
        remove_by_name(cx, registry, session);
    tai_session_drop_ticket(cx, session);
    list_remove(&session->by_age);
    list_remove(&session->by_idle_time);
    registry->session_count--;
    session->has_ended = true;
}

uint64_t tai_session_key(const ta_ctx *cx, const struct session *session)
{
    return tai_registry_key(cx, (struct span){&session->id, sizeof session->id});
}

uint64_t tai_session_expiry(const ta_ctx *cx, const struct session *session)
{
    uint64_t at_latest = session->created_at + cx->options.session_max_s * SECOND;
    return list_is_linked(&session->by_idle_time)
               ? u64_min(at_latest, session->idle_at + cx->options.session_idle_s * SECOND)
               : at_latest;
}

struct session *tai_session_first_to_expire(const ta_ctx *cx)
{
    struct registry *registry = registry_of(cx->runtime);
    if (!registry || list_is_empty(&registry->by_age))
        return NULL;
    struct session *oldest = container_of(registry->by_age.next, struct session, by_age);
    if (list_is_empty(&registry->by_idle_time))
        return oldest;
    struct session *idlest =
        container_of(registry->by_idle_time.next, struct session, by_idle_time);
    return tai_session_expiry(cx, idlest) < tai_session_expiry(cx, oldest) ? idlest : oldest;
}

struct session *tai_session_find(ta_ctx *cx, struct span id)
{
    struct registry *registry = registry_of(cx->runtime);
    struct secret *found = registry ? tai_secret_table_find(cx, &registry->sessions, id) : NULL;
    struct session *session = found ? container_of(found, struct session, id) : NULL;
    if (!session && session_store(cx))
        session = session_store(cx)->hooks->wake(cx, id);
    return session && loop_now(cx) < tai_session_expiry(cx, session) ? session : NULL;
}

/* Different names may have the same key, and then share a ring. */
struct session *tai_session_find_by_name(ta_ctx *cx, const char *name)
{
    uint64_t key = name_key(cx, name);
    struct registry *registry = registry_of(cx->runtime);
    struct session *first =
        registry ? table_get(secret_table_shard(&registry->names, key), key) : NULL;
    struct session *session = first;
    while (session && strcmp(session->name, name) != 0) {
        session = container_of(session->same_name.next, struct session, same_name);
        session = session == first ? NULL : session;
    }
    return session;
}
