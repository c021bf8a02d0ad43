#include "stored_sessions/restore.h"

#include "durable/changes.h"
#include "session/index.h"
#include "stored_sessions/record.h"
#include "stored_sessions/rows.h"
#include "stored_sessions/writer.h"

#include <stdlib.h>

enum {
    KEYS_PER_PAGE = 4096,
    CLOCK_SLACK_MS = 60 * 1000, /* if the clock was set back further, no age can be trusted */
};

struct restoring {
    ta_ctx *cx;
    struct stored_sessions *self;
    struct registry *registry;
    uint64_t now;
    int64_t date;
    size_t room; /* for sessions */
    size_t dropped;
    bool lacks_memory;

    struct buffer keys; /* of one page, each with its NUL */
    size_t key_count;
    struct secret digest;   /* of the row that is being read */
    struct buffer sessions; /* pointers to those that were restored */
};

/* One row. */

/* The result may wrap around, if the machine has started since. Adding a lifetime undoes that. */
static uint64_t loop_time_of(const struct restoring *restoring, int64_t date)
{
    return restoring->now -
           (date < restoring->date ? (uint64_t)(restoring->date - date) * MILLISECOND : 0);
}

static bool add_session(struct restoring *restoring, const session_record *record)
{
    ta_ctx *cx = restoring->cx;
    struct session_row *row = tai_row_add(cx, restoring->self, &restoring->digest,
                                          (struct span){record->kind.data, record->kind.size},
                                          (struct span){record->key.data, record->key.size});
    struct session *session =
        row ? tai_alloc_zeroed(sizeof *session + record->user.size + 1) : NULL;
    if (!session)
        return false;
    row->session = session;
    row->created_ms = record->created_ms;
    row->needs_actor = record->kind.size > 0;
    row->has_scope = record->scope.size > 0;
    if (row->has_scope)
        memcpy(&row->scope, record->scope.data, sizeof row->scope);

    list_init(&session->members);
    session->row = row;
    session->created_at = loop_time_of(restoring, record->created_ms);
    session->idle_at = loop_time_of(restoring, record->used_ms);
    session->peer_id = atomic_fetch_add(&core_runtime(cx)->next_peer, 1) + 1;
    session->ref_count = 1;
    session->has_name = session->is_stored = session->is_dormant = true;
    if (record->user.size > 0)
        memcpy(session->name, record->user.data, record->user.size);
    restoring->room--;
    return tai_buffer_append(&restoring->sessions, (const void *)&session, sizeof(void *));
}

static bool add_deletion(struct restoring *restoring, bool has_expired)
{
    struct session_row *row =
        tai_row_add(restoring->cx, restoring->self, &restoring->digest, span_of(""), span_of(""));
    if (!row)
        return false;
    row->cannot_return = has_expired;
    restoring->dropped += !has_expired;
    tai_row_note_change(restoring->self, row);
    return true;
}

/* The stored expiry keeps longer options from bringing back a session that has expired. */
static bool read_state(void *user, struct span state)
{
    struct restoring *restoring = user;
    session_record record;
    int status = tai_record_read(restoring->self, state, &record);
    bool has_expired =
        status == TA_OK && (restoring->date >= record.expires_ms ||
                            restoring->date >= tai_record_expiry(restoring->cx, &record));
    bool is_kept = status == TA_OK && !has_expired && restoring->room > 0 &&
                   record.used_ms <= restoring->date + CLOCK_SLACK_MS;
    restoring->lacks_memory =
        status == TA_ENOMEM ||
        !(is_kept ? add_session(restoring, &record) : add_deletion(restoring, has_expired));
    return false;
}

/* All rows. */

static bool read_key(void *user, struct actor_name name)
{
    struct restoring *restoring = user;
    restoring->lacks_memory = !tai_buffer_append(&restoring->keys, name.key, strlen(name.key) + 1);
    return !restoring->lacks_memory && ++restoring->key_count < KEYS_PER_PAGE;
}

/* Returns false if the store cannot be written now. The writer then makes the deletions later. */
static bool delete_now(struct restoring *restoring)
{
    struct stored_sessions *self = restoring->self;
    struct list changes;
    list_init(&changes);
    bool is_whole = true;
    list_each (link, &self->changed) {
        struct pending_change *change = tai_record_change(
            restoring->cx, self, container_of(link, struct session_row, in_changed));
        is_whole &= change != NULL;
        if (change)
            list_append(&changes, &change->link);
    }
    struct error error;
    bool is_stored =
        is_whole && (list_is_empty(&changes) ||
                     tai_session_writer_commit(self->store->backend, &changes, &error) == TA_OK);
    tai_changes_free(&changes);
    for (struct list *link; is_stored && (link = list_take(&self->changed));)
        tai_row_free(restoring->cx, self, container_of(link, struct session_row, in_changed));
    return is_stored;
}

/* Reads the page after a key, and replaces that key by the page's last. It skips foreign keys. */
static int read_page(struct restoring *restoring, char **after)
{
    struct backend *backend = restoring->self->store->backend;
    struct error *error = &restoring->cx->error;
    restoring->keys.size = restoring->key_count = 0;
    int status = backend->ops->list(backend, SESSIONS_KIND, "", *after ? *after : "", read_key,
                                    restoring, error);
    const char *key = "";
    for (size_t at = 0; status == TA_OK && !restoring->lacks_memory && at < restoring->keys.size;
         at += strlen(key) + 1) {
        key = (const char *)restoring->keys.bytes + at;
        if (secret_read(&restoring->digest, span_of(key)))
            status = backend->ops->load(backend, (struct actor_name){SESSIONS_KIND, key},
                                        read_state, restoring, error);
    }
    ta_free(*after);
    *after = tai_text_copy(key, strlen(key));
    return status == TA_OK && (restoring->lacks_memory || !*after) ? tai_error_no_memory(error)
                                                                   : status;
}

static int read_all(struct restoring *restoring)
{
    struct backend *backend = restoring->self->store->backend;
    char *after = NULL;
    bool can_write = true;
    int status;
    backend->ops->enter(backend);
    do {
        status = read_page(restoring, &after);
        can_write = can_write && status == TA_OK && delete_now(restoring);
    } while (status == TA_OK && restoring->key_count == KEYS_PER_PAGE);
    backend->ops->leave(backend);
    ta_free(after);
    return status;
}

/* The registry's lists, which are in the order of time. */

static int later_first(uint64_t one, uint64_t other)
{
    int64_t difference = (int64_t)(other - one);
    return (difference > 0) - (difference < 0);
}

static int by_age(const void *one, const void *other)
{
    const struct session *sessions[] = {load_pointer(one), load_pointer(other)};
    return later_first(sessions[0]->created_at, sessions[1]->created_at);
}

static int by_idle_time(const void *one, const void *other)
{
    const struct session *sessions[] = {load_pointer(one), load_pointer(other)};
    return later_first(sessions[0]->idle_at, sessions[1]->idle_at);
}

static int register_all(struct restoring *restoring)
{
    struct session **sessions = buffer_items(&restoring->sessions, struct session *);
    size_t count = buffer_count(&restoring->sessions, void *);
    if (count == 0)
        return TA_OK;
    qsort((void *)sessions, count, sizeof(void *), by_age);
    for (size_t i = 0; i < count; i++)
        if (!tai_session_register_dormant(restoring->cx, restoring->registry, sessions[i]))
            return tai_error_no_memory(&restoring->cx->error);
    qsort((void *)sessions, count, sizeof(void *), by_idle_time);
    for (size_t i = 0; i < count; i++)
        list_append(restoring->registry->by_idle_time.next, &sessions[i]->by_idle_time);
    return TA_OK;
}

/* Any of the sessions could be the one that an earlier logout or revoke was meant for. */
int tai_sessions_restore(ta_ctx *cx, struct stored_sessions *self, size_t *dropped)
{
    struct restoring restoring = {.cx = cx,
                                  .self = self,
                                  .registry = tai_registry(cx),
                                  .now = loop_now(cx),
                                  .date = cx->host->date(cx->host)};
    if (!restoring.registry)
        return tai_error_no_memory(&cx->error);
    if (!session_loop(cx->runtime->loops[0])->has_missed_end)
        restoring.room = cx->options.limits.max_sessions - restoring.registry->session_count;
    int status = read_all(&restoring);
    if (status == TA_OK)
        status = register_all(&restoring);
    tai_buffer_free(&restoring.keys);
    tai_buffer_free(&restoring.sessions);
    *dropped = restoring.dropped;
    return status;
}
