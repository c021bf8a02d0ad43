/*
 * The operations of durable/backend.h, on one SQLite connection.
 *
 * - The reads between `enter` and `leave` share one transaction, which a commit ends.
 * - No transaction outlasts `leave`, so none keeps the log from being reused.
 */
#include "store/sqlite_backend.h"

#include "base/buffer.h"
#include "base/secret.h"
#include "store/changes.h"
#include "store/file.h"
#include "store/rows.h"
#include "store/transaction.h"

#include <stdio.h>
#include <tellask/heap.h>

static struct sqlite_backend *self_of(struct backend *backend)
{
    return container_of(backend, struct sqlite_backend, backend);
}

static void enter(struct backend *backend)
{
    sqlite3_mutex_enter(self_of(backend)->mutex);
    self_of(backend)->has_tells = -1;
}

static void leave(struct backend *backend)
{
    tai_store_end(&self_of(backend)->database);
    sqlite3_mutex_leave(self_of(backend)->mutex);
}

static int commit(struct backend *backend, const struct change *changes, size_t count,
                  struct error *error)
{
    struct change_batch batch = {changes, count};
    self_of(backend)->has_tells = -1;
    int status = tai_store_write(&self_of(backend)->database, tai_store_apply, &batch, error);
    if (status == TA_OK || status == TA_ELOST)
        return status;
    error->view = error_of(TA_ENOTSENT, error->view.message);
    return TA_ENOTSENT;
}

static int load(struct backend *backend, struct actor_name actor, state_reader *read, void *user,
                struct error *error)
{
    struct store_database *database = &self_of(backend)->database;
    int status = tai_store_begin_read(database, error);
    return status == TA_OK ? tai_store_load(database, actor, read, user, error) : status;
}

static int find_answer(struct backend *backend, struct actor_name actor, const char *name,
                       int64_t now_ms, state_reader *read, void *user, struct error *error)
{
    struct store_database *database = &self_of(backend)->database;
    if (tai_store_begin_read(database, error) != TA_OK)
        return error->view.code;
    int status = TA_END;
    for (enum store_statement which = SQL_OWN_ANSWER; which <= SQL_ANY_ANSWER && status == TA_END;
         which++) {
        sqlite3_stmt *row = sql_with(database, which, sql_text(actor.kind), sql_text(actor.key),
                                     sql_text(name), sql_number(now_ms));
        status = tai_store_read_first(database, row, read, user, error);
    }
    return status == TA_END ? TA_OK : status;
}

static int find_completions(struct backend *backend, const char *client, int64_t sequence,
                            state_reader *read, void *user, struct error *error)
{
    struct store_database *database = &self_of(backend)->database;
    if (tai_store_begin_read(database, error) != TA_OK)
        return error->view.code;
    sqlite3_stmt *rows =
        sql_with(database, SQL_FIND_COMPLETIONS, sql_text(client), sql_number(sequence));
    struct span outcomes;
    int status;
    while ((status = tai_store_step(database, rows, error)) == TA_OK &&
           (status = tai_store_column_bytes(database, rows, 0, &outcomes, error)) == TA_OK &&
           read(user, outcomes))
        continue;
    sqlite3_reset(rows);
    return status == TA_END ? TA_OK : status;
}

static int count_outbox(struct backend *backend, struct actor_name actor, size_t *count,
                        struct error *error)
{
    struct store_database *database = &self_of(backend)->database;
    int64_t *has_tells = &self_of(backend)->has_tells;
    int64_t number = 0;
    int status = tai_store_begin_read(database, error);
    if (status == TA_OK && *has_tells < 0)
        status = tai_store_number(database, database->statements[SQL_HAS_TELLS], has_tells, error);
    if (status == TA_OK && *has_tells)
        status = tai_store_number(
            database,
            sql_with(database, SQL_COUNT_OUTBOX, sql_text(actor.kind), sql_text(actor.key)),
            &number, error);
    *count = size_up_to((uint64_t)number, SIZE_MAX);
    return status;
}

static int fetch(struct backend *backend, struct actor_name actor, int64_t now_ms,
                 message_reader *read, void *user, struct error *error)
{
    struct store_database *database = &self_of(backend)->database;
    if (tai_store_begin_read(database, error) != TA_OK)
        return error->view.code;
    for (enum store_statement which = SQL_FETCH_TIMERS; which <= SQL_FETCH_TELLS; which++) {
        sqlite3_stmt *rows = sql_with(database, which, sql_text(actor.kind), sql_text(actor.key),
                                      sql_number(now_ms));
        struct stored_message message;
        int status;
        do
            status = tai_store_next_message(database, rows, &message, error);
        while (status == TA_OK && read(user, &message));
        sqlite3_reset(rows);
        if (status != TA_END)
            return status;
    }
    return TA_OK;
}

struct sqlite_sweep {
    struct sweep_cursor *cursor;
    int64_t now_ms;
    size_t room;
    name_reader *read;
    void *user;
    int64_t next_ms;
};

/* Returns TA_END if the rows ran out, and TA_OK if it stopped at one that is left for later. */
static int sweep_rows(struct store_database *database, sqlite3_stmt *rows, bool are_timers,
                      struct sqlite_sweep *sweep, struct error *error)
{
    int status;
    while ((status = tai_store_step(database, rows, error)) == TA_OK) {
        int64_t id = sqlite3_column_int64(rows, 0);
        int64_t due_ms = are_timers ? sqlite3_column_int64(rows, 3) : 0;
        if (sweep->room == 0 || (are_timers && due_ms > sweep->now_ms)) {
            sweep->next_ms = due_ms;
            break;
        }
        struct actor_name receiver;
        status = tai_store_column_name(database, rows, 1, &receiver, error);
        if (status != TA_OK)
            break;
        sweep->read(sweep->user, receiver);
        sweep->room--;
        if (are_timers) {
            sweep->cursor->timer_ms = due_ms;
            sweep->cursor->timer_id = id;
        } else {
            sweep->cursor->tell_id = id;
        }
    }
    sqlite3_reset(rows);
    return status;
}

static int sweep(struct backend *backend, struct sweep_cursor *cursor, int64_t now_ms, size_t most,
                 name_reader *read, void *user, int64_t *next_ms, struct error *error)
{
    struct store_database *database = &self_of(backend)->database;
    struct sqlite_sweep state = {cursor, now_ms, most, read, user, INT64_MAX};
    if (tai_store_begin_read(database, error) != TA_OK)
        return error->view.code;
    int status = TA_END;
    for (enum store_statement which = SQL_SWEEP_TIED_TIMERS;
         which <= SQL_SWEEP_LATER_TIMERS && status == TA_END; which++) {
        sqlite3_stmt *timers =
            sql_with(database, which, sql_number(cursor->timer_ms), sql_number(cursor->timer_id));
        status = sweep_rows(database, timers, true, &state, error);
    }
    if (status < 0)
        return status;
    state.room = most;
    sqlite3_stmt *tells = sql_with(database, SQL_SWEEP_TELLS, sql_number(cursor->tell_id));
    status = sweep_rows(database, tells, false, &state, error);
    *next_ms = state.next_ms;
    return status < 0 ? status : TA_OK;
}

static int list(struct backend *backend, const char *kind, const char *prefix, const char *after,
                name_reader *read, void *user, struct error *error)
{
    struct store_database *database = &self_of(backend)->database;
    int status = tai_store_begin_read(database, error);
    return status == TA_OK ? tai_store_list(database, kind, prefix, after, read, user, error)
                           : status;
}

static void close_backend(struct backend *backend)
{
    struct sqlite_backend *self = self_of(backend);
    tai_store_close(&self->database);
    sqlite3_mutex_free(self->mutex);
    ta_free(self);
}

static int reopen(struct backend *backend, struct error *error)
{
    struct store_database *database = &self_of(backend)->database;
    return tai_store_number(database, database->statements[SQL_LAST_ID], &backend->last_old_id,
                            error);
}

static int limit_cache(struct backend *backend, size_t bytes, struct error *error)
{
    char pragma[64];
    snprintf(pragma, sizeof pragma, "PRAGMA cache_size = -%zu", size_min(bytes / 1024, INT32_MAX));
    return tai_store_execute(&self_of(backend)->database, pragma, NULL, error);
}

static const struct backend_ops operations = {
    .enter = enter,
    .leave = leave,
    .commit = commit,
    .load = load,
    .count_outbox = count_outbox,
    .fetch = fetch,
    .sweep = sweep,
    .list = list,
    .close = close_backend,
    .find_answer = find_answer,
    .find_completions = find_completions,
    .reopen = reopen,
    .limit_cache = limit_cache,
};

static int open_database(struct store_database *database, const char *file, struct error *error)
{
    if (!file)
        return tai_store_open_memory(database, error);
    struct store_path path;
    int status = tai_store_locate(database, file, &path, error);
    return status == TA_OK ? tai_store_open_file(database, &path, STORE_CREATE, error) : status;
}

static int read_id(struct sqlite_backend *self, struct error *error)
{
    struct store_database *database = &self->database;
    sqlite3_stmt *row = database->statements[SQL_STORE_ID];
    const char *id = "";
    uint8_t bytes[STORE_ID_DIGITS / 2];
    int status = tai_store_step(database, row, error);
    if (status == TA_OK)
        status = tai_store_column_text(database, row, 0, &id, error);
    if (status >= 0 && !tai_hex_read(span_of(id), bytes, sizeof bytes))
        status = tai_store_fail(database, SQLITE_CORRUPT, error);
    if (status == TA_OK)
        memcpy(self->backend.id, id, STORE_ID_DIGITS);
    sqlite3_reset(row);
    return status;
}

struct backend *tai_store_open_sqlite(const char *file, struct error *error)
{
    struct sqlite_backend *self = tai_alloc_zeroed(sizeof *self);
    if (!self) {
        tai_error_no_memory(error);
        return NULL;
    }
    struct store_database *database = &self->database;
    self->backend.ops = &operations;
    self->mutex = sqlite3_mutex_alloc(SQLITE_MUTEX_FAST);
    int status = self->mutex ? open_database(database, file, error) : tai_error_no_memory(error);
    if (status == TA_OK)
        status = reopen(&self->backend, error);
    if (status == TA_OK)
        status = read_id(self, error);
    if (status == TA_OK)
        return &self->backend;
    close_backend(&self->backend);
    return NULL;
}
