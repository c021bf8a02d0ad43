#include "stored_sessions/life.h"

#include "actor/keyed/binding.h"
#include "session/index.h"
#include "stored_sessions/rows.h"
#include "stored_sessions/scope.h"
#include "stored_sessions/writer.h"

/* A restored session numbers its references from a random place in the range that begins here. */
enum { RESTORED_NUMBERS = 1 << 30 };

int tai_stored_session_begin(ta_ctx *cx, struct session *session, struct session_scope *scope,
                             struct error *error)
{
    struct stored_sessions *self = stored_sessions(cx);
    struct secret sealed = {0};
    if (scope && !tai_scope_seal(scope, &session->id, &sealed))
        return tai_error_set(error, TA_EINVAL,
                             "a login cannot be stored, because the listener's interceptor was "
                             "made at run time; set the option intercept_name");
    if (self->row_count / 2 >= cx->options.limits.max_sessions)
        return tai_error_set(error, TA_ELIMIT,
                             "too many ended sessions wait for the store (limit max_sessions)");
    struct span key = {0};
    const struct kind *kind = tai_binding_read(cx, session->actor, &key);
    struct secret digest = tai_row_digest(&session->id);
    struct session_row *row = tai_row_add(cx, self, &digest, span_of(kind ? kind->name : ""), key);
    if (!row)
        return tai_error_no_memory(error);
    row->session = session;
    row->scope = sealed;
    row->has_scope = scope != NULL;
    row->created_ms = cx->host->date(cx->host);
    session->row = row;
    session->is_stored = true;
    list_append(&self->new_rows, &row->in_new);
    tai_row_note_change(self, row);
    return TA_OK;
}

void tai_stored_session_note_use(ta_ctx *cx, struct session *session)
{
    tai_row_note_use(stored_sessions(cx), session->row);
}

void tai_stored_session_end(ta_ctx *cx, struct session *session)
{
    struct stored_sessions *self = stored_sessions(cx);
    struct session_row *row = session->row;
    row->cannot_return |= loop_now(cx) >= tai_session_expiry(cx, session);
    row->session = NULL;
    session->row = NULL;
    list_remove(&row->in_new);
    list_remove(&row->in_use);
    if (!self->is_closed)
        tai_row_note_change(self, row);
}

static struct session_row *find_row(ta_ctx *cx, struct span text, struct secret *id)
{
    if (!secret_read(id, text))
        return NULL;
    struct secret digest = tai_row_digest(id);
    return tai_row_find(cx, stored_sessions(cx), &digest);
}

/*
 * A session whose scope has gone is ended, and not just refused. Its client is a guest from now on,
 * and so could not log it out.
 */
struct session *tai_stored_session_wake(ta_ctx *cx, struct span text)
{
    struct secret id;
    struct session_row *row = find_row(cx, text, &id);
    struct session *session = row ? row->session : NULL;
    if (!session || !session->is_dormant)
        return NULL;
    session->id = id;
    session->access_hash = row->has_scope ? tai_scope_find(cx, &id, &row->scope) : 0;
    uint64_t key = tai_session_key(cx, session);
    struct table *shard = secret_table_shard(&registry_of(cx->runtime)->sessions, key);
    bool has_lost_scope = row->has_scope && !session->access_hash;
    if (has_lost_scope || table_find(shard, key) ||
        !tai_table_set(shard, key, (uintptr_t)&session->id)) {
        row->cannot_return = has_lost_scope;
        tai_session_unregister(cx, session);
        session_unref(session);
        return NULL;
    }
    session->is_dormant = false;

    /* The client may still have numbers from an earlier process. The key is salted for this one. */
    session->last_number = RESTORED_NUMBERS + (uint32_t)(key >> 32) % RESTORED_NUMBERS / 2 * 2;
    return session;
}

/* The search that has failed before this call may have ended the session. */
bool tai_stored_session_is_ending(ta_ctx *cx, struct span text)
{
    struct secret id;
    tai_runtime_lock(cx, true);
    const struct session_row *row = find_row(cx, text, &id);
    bool has_ended = row && !row->session;
    bool could_return = has_ended && !row->cannot_return;
    tai_runtime_lock(cx, false);
    if (has_ended)
        tai_session_writer_call(cx);
    return could_return;
}

/* The program may make the kind later, so a session without it tries again each time. */
void tai_stored_session_restore_actor(ta_ctx *cx, struct session *session)
{
    tai_runtime_lock(cx, true);
    const struct session_row *row = session->row;
    const struct kind *kind =
        row && row->needs_actor ? tai_kind_named(core_runtime(cx)->keyed, row->texts) : NULL;
    char *key = kind ? tai_text_copy(row_actor_key(row), strlen(row_actor_key(row))) : NULL;
    tai_runtime_lock(cx, false);
    ta_handle actor = key ? ta_raw_bind_key(cx, keyed_kind(kind->number), key) : 0;
    ta_free(key);
    if (!actor)
        return;
    tai_reference_retain(cx, actor);
    tai_runtime_lock(cx, true);
    bool is_needed = session->row && session->row->needs_actor;
    if (is_needed) {
        session->row->needs_actor = false;
        session->actor = actor;
        session->interface = kind->behavior->interface;
    }
    tai_runtime_lock(cx, false);
    if (!is_needed)
        tai_reference_release(cx, actor);
}
