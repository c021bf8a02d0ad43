/*
 * Runs a store's statements, and turns SQLite's codes into errors that say what to do.
 *
 * - A statement that has ended or failed is reset, so it holds no snapshot.
 */
#include "store/database.h"

#include "base/text.h"

#include <errno.h>
#include <stdio.h>

int tai_store_refuse(const struct store_database *database, struct error *error, int code,
                     const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    tai_error_vset(error, code, format, arguments);
    va_end(arguments);
    return tai_error_prefix(error, "store %s", database->name);
}

static int fail_in_system(const struct store_database *database, int result, struct error *error)
{
    int number = database->sqlite ? sqlite3_system_errno(database->sqlite) : 0;
    if (number == ENOSPC || number == EDQUOT)
        return tai_store_refuse(database, error, TA_ESYSTEM, "the disk is full; free some space");
    const char *what = (result & 0xff) == SQLITE_CANTOPEN ? "cannot open one of its files"
                       : result == SQLITE_IOERR_FSYNC     ? "I/O error while syncing"
                       : result == SQLITE_IOERR_WRITE     ? "I/O error while writing"
                       : result == SQLITE_IOERR_READ      ? "I/O error while reading"
                                                          : "I/O error";
    return tai_store_refuse(database, error, TA_ESYSTEM, "%s: %s (SQLite code %d)", what,
                            strerror(number ? number : EIO), result);
}

int tai_store_fail(const struct store_database *database, int result, struct error *error)
{
    char detail[160];
    const char *message = sqlite3_errstr(result);
    switch (result == SQLITE_IOERR_NOMEM ? SQLITE_NOMEM : result & 0xff) {
    case SQLITE_NOMEM:
        return tai_store_refuse(database, error, TA_ENOMEM, "out of memory");
    case SQLITE_FULL:
        return tai_store_refuse(database, error, TA_ESYSTEM, "the disk is full; free some space");
    case SQLITE_IOERR:
    case SQLITE_CANTOPEN:
        return fail_in_system(database, result, error);
    case SQLITE_READONLY:
        return tai_store_refuse(database, error, TA_ESYSTEM, "the file or its folder is read-only");
    case SQLITE_BUSY:
        return tai_store_refuse(database, error, TA_ESYSTEM,
                                "another program has locked the file; close that program");
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
        return tai_store_refuse(database, error, TA_EFORMAT,
                                "the file is corrupt; restore it from a backup");
    case SQLITE_TOOBIG:
        return tai_store_refuse(database, error, TA_ELIMIT,
                                "a value is over SQLite's limit of %d bytes",
                                sqlite3_limit(database->sqlite, SQLITE_LIMIT_LENGTH, -1));
    default:
        if (database->sqlite && sqlite3_extended_errcode(database->sqlite) == result)
            message = sqlite3_errmsg(database->sqlite);
        tai_text_escape(detail, sizeof detail, message, strlen(message), false);
        return tai_store_refuse(database, error, TA_ESYSTEM, "SQLite failed: %s", detail);
    }
}

int tai_store_prepare(struct store_database *database, struct error *error)
{
    for (int i = 0; i < SQL_COUNT; i++) {
        int result =
            sqlite3_prepare_v3(database->sqlite, tai_store_sql((enum store_statement)i), -1,
                               SQLITE_PREPARE_PERSISTENT, &database->statements[i], NULL);
        /* SQLITE_ERROR means that a table or a column is missing. */
        if (result != SQLITE_OK)
            return tai_store_fail(database, result == SQLITE_ERROR ? SQLITE_CORRUPT : result,
                                  error);
    }
    return TA_OK;
}

static int bind_value(sqlite3_stmt *statement, int place, const struct sql_value *value)
{
    /* SQLite takes a null pointer for NULL, even with a size of 0. */
    const void *bytes = value->bytes.size > 0 ? value->bytes.bytes : "";
    switch (value->type) {
    case SQLITE_INTEGER:
        return sqlite3_bind_int64(statement, place, value->number);
    case SQLITE_TEXT:
        return sqlite3_bind_text64(statement, place, bytes, value->bytes.size, SQLITE_STATIC,
                                   SQLITE_UTF8);
    case SQLITE_BLOB:
        return sqlite3_bind_blob64(statement, place, bytes, value->bytes.size, SQLITE_STATIC);
    default:
        return sqlite3_bind_null(statement, place);
    }
}

sqlite3_stmt *tai_store_bind(struct store_database *database, enum store_statement statement,
                             const struct sql_value *values, size_t count)
{
    sqlite3_stmt *prepared = database->statements[statement];
    count = size_min(count, (size_t)sqlite3_bind_parameter_count(prepared));
    for (size_t i = 0; i < count && !database->bind_failure; i++)
        database->bind_failure = bind_value(prepared, (int)i + 1, &values[i]);
    return prepared;
}

int tai_store_step(struct store_database *database, sqlite3_stmt *statement, struct error *error)
{
    int result = database->bind_failure ? database->bind_failure : sqlite3_step(statement);
    database->bind_failure = SQLITE_OK;
    if (result == SQLITE_ROW)
        return TA_OK;
    int status = result == SQLITE_DONE ? TA_END : tai_store_fail(database, result, error);
    sqlite3_reset(statement);
    return status;
}

int tai_store_run(struct store_database *database, sqlite3_stmt *statement, struct error *error)
{
    int status = tai_store_step(database, statement, error);
    return status == TA_END ? TA_OK : status;
}

int tai_store_number(struct store_database *database, sqlite3_stmt *statement, int64_t *number,
                     struct error *error)
{
    int status = tai_store_step(database, statement, error);
    if (status != TA_OK)
        return status == TA_END ? tai_store_fail(database, SQLITE_CORRUPT, error) : status;
    *number = sqlite3_column_int64(statement, 0);
    sqlite3_reset(statement);
    return TA_OK;
}

int tai_store_execute(struct store_database *database, const char *sql, int64_t *number,
                      struct error *error)
{
    sqlite3_stmt *query = NULL;
    int result = number ? sqlite3_prepare_v2(database->sqlite, sql, -1, &query, NULL)
                        : sqlite3_exec(database->sqlite, sql, NULL, NULL, NULL);
    if (result != SQLITE_OK)
        return tai_store_fail(database, result, error);
    int status = number ? tai_store_number(database, query, number, error) : TA_OK;
    sqlite3_finalize(query);
    return status;
}

void tai_store_close(struct store_database *database)
{
    for (size_t i = 0; i < SQL_COUNT; i++)
        sqlite3_finalize(database->statements[i]);
    sqlite3_close(database->sqlite);
    sqlite3_close(database->lock);
    *database = (struct store_database){0};
}
