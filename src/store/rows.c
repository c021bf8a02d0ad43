/*
 * Reads and adds rows, for the backend and for administration.
 *
 * - A row that breaks the format is reported as corruption. No reader gets a null name.
 */
#include "store/rows.h"

#include <limits.h>

static int fail_row(struct store_database *database, sqlite3_stmt *row, struct error *error)
{
    bool lacks_memory = sqlite3_errcode(database->sqlite) == SQLITE_NOMEM;
    sqlite3_reset(row);
    return tai_store_fail(database, lacks_memory ? SQLITE_NOMEM : SQLITE_CORRUPT, error);
}

int tai_store_column_text(struct store_database *database, sqlite3_stmt *row, int column,
                          const char **text, struct error *error)
{
    bool is_text = sqlite3_column_type(row, column) == SQLITE_TEXT;
    *text = (const char *)sqlite3_column_text(row, column);
    if (is_text && *text && strlen(*text) == (size_t)sqlite3_column_bytes(row, column))
        return TA_OK;
    *text = "";
    return fail_row(database, row, error);
}

int tai_store_column_bytes(struct store_database *database, sqlite3_stmt *row, int column,
                           struct span *bytes, struct error *error)
{
    bool is_blob = sqlite3_column_type(row, column) == SQLITE_BLOB;
    const void *start = sqlite3_column_blob(row, column);
    *bytes = (struct span){start ? start : "", (size_t)sqlite3_column_bytes(row, column)};
    return is_blob && (start || bytes->size == 0) ? TA_OK : fail_row(database, row, error);
}

int tai_store_column_name(struct store_database *database, sqlite3_stmt *row, int column,
                          struct actor_name *name, struct error *error)
{
    int status = tai_store_column_text(database, row, column, &name->kind, error);
    return status == TA_OK ? tai_store_column_text(database, row, column + 1, &name->key, error)
                           : status;
}

int tai_store_next_message(struct store_database *database, sqlite3_stmt *rows,
                           struct stored_message *message, struct error *error)
{
    int status = tai_store_step(database, rows, error);
    if (status != TA_OK)
        return status;
    int64_t attempts = sqlite3_column_int64(rows, COLUMN_ATTEMPTS);
    *message = (struct stored_message){
        .id = sqlite3_column_int64(rows, COLUMN_ID),
        .due_ms = sqlite3_column_int64(rows, COLUMN_DUE_MS),
        .attempts = (int)u64_min((uint64_t)attempts, INT_MAX),
    };
    status = sqlite3_column_type(rows, COLUMN_TIMER) == SQLITE_NULL
                 ? tai_store_column_name(database, rows, COLUMN_FROM_KIND, &message->from, error)
                 : tai_store_column_text(database, rows, COLUMN_TIMER, &message->timer, error);
    if (status == TA_OK)
        status = tai_store_column_name(database, rows, COLUMN_KIND, &message->to, error);
    if (status == TA_OK)
        status = tai_store_column_text(database, rows, COLUMN_METHOD, &message->method, error);
    if (status == TA_OK)
        status =
            tai_store_column_bytes(database, rows, COLUMN_ARGUMENTS, &message->arguments, error);
    return status;
}

int tai_store_add_message(struct store_database *database, const struct stored_message *message,
                          const char *reason, struct error *error)
{
    enum store_statement which = reason           ? SQL_ADD_ASIDE
                                 : message->timer ? SQL_ADD_TIMER
                                                  : SQL_ADD_TELL;
    sqlite3_stmt *insert = sql_with(
        database, which, sql_number(message->id), sql_text(message->to.kind),
        sql_text(message->to.key), sql_text(message->from.kind), sql_text(message->from.key),
        sql_text(message->timer), sql_number(message->due_ms), sql_text(message->method),
        sql_blob(message->arguments), sql_number(message->attempts), sql_text(reason));
    return tai_store_run(database, insert, error);
}

int tai_store_put_answer(struct store_database *database, struct actor_name actor,
                         const struct stored_answer *answer, struct span bytes, struct error *error)
{
    sqlite3_stmt *put =
        sql_with(database, SQL_PUT_ANSWER, sql_text(actor.kind), sql_text(actor.key),
                 sql_text(answer->name), sql_number(answer->expires_ms), sql_blob(bytes));
    return tai_store_run(database, put, error);
}

int tai_store_read_first(struct store_database *database, sqlite3_stmt *row, state_reader *read,
                         void *user, struct error *error)
{
    struct span bytes;
    int status = tai_store_step(database, row, error);
    if (status == TA_OK)
        status = tai_store_column_bytes(database, row, 0, &bytes, error);
    if (status == TA_OK)
        read(user, bytes);
    sqlite3_reset(row);
    return status;
}

int tai_store_load(struct store_database *database, struct actor_name actor, state_reader *read,
                   void *user, struct error *error)
{
    sqlite3_stmt *row = sql_with(database, SQL_LOAD, sql_text(actor.kind), sql_text(actor.key));
    int status = tai_store_read_first(database, row, read, user, error);
    return status == TA_END ? TA_OK : status;
}

int tai_store_list(struct store_database *database, const char *kind, const char *prefix,
                   const char *after, name_reader *read, void *user, struct error *error)
{
    prefix = prefix ? prefix : "";
    size_t prefix_size = strlen(prefix);
    const char *start = after && strcmp(after, prefix) > 0 ? after : prefix;
    sqlite3_stmt *rows = sql_with(database, SQL_LIST, sql_text(kind), sql_text(start));
    int status;
    while ((status = tai_store_step(database, rows, error)) == TA_OK) {
        struct actor_name name = {.kind = kind};
        status = tai_store_column_text(database, rows, 0, &name.key, error);
        if (status != TA_OK || strncmp(name.key, prefix, prefix_size) != 0)
            break;
        if (!(after && strcmp(name.key, after) == 0) && !read(user, name))
            break;
    }
    sqlite3_reset(rows);
    return status == TA_END ? TA_OK : status;
}
