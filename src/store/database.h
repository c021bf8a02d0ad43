/*
 * One connection to a store's SQLite database: its statements, and its errors.
 *
 * - One thread at a time may use it.
 * - A function that returns an int gives TA_OK, or sets `error` and returns its code.
 */
#ifndef STORE_DATABASE_H
#define STORE_DATABASE_H

#include "base/error.h"
#include "base/span.h"
#include "store/schema.h"

#include <sqlite3.h>

struct store_database {
    sqlite3 *sqlite;
    sqlite3 *lock;     /* holds the lock file; NULL for a reader, and in memory */
    bool is_file;      /* false in memory */
    bool is_unsettled; /* the log may hold a commit that failed; see transaction.c */
    unsigned added_completions;
    int64_t fold_from; /* the id at which the next fold begins; see states.h */
    int bind_failure;  /* SQLite's code for a parameter that the next step lacks */
    char name[256];    /* escaped, for errors */
    sqlite3_stmt *statements[SQL_COUNT];
};

/* The value of a statement's parameter. The bytes must stay until the statement is reset. */
struct sql_value {
    int type; /* SQLITE_INTEGER, SQLITE_TEXT, SQLITE_BLOB, or 0 for NULL */
    int64_t number;
    struct span bytes;
};

static inline struct sql_value sql_number(int64_t number)
{
    return (struct sql_value){.type = SQLITE_INTEGER, .number = number};
}

static inline struct sql_value sql_text(const char *text)
{
    return (struct sql_value){.type = text ? SQLITE_TEXT : 0, .bytes = span_of(text)};
}

static inline struct sql_value sql_blob(struct span bytes)
{
    return (struct sql_value){.type = SQLITE_BLOB, .bytes = bytes};
}

/* Gives a statement its parameters, from the first, and returns it. */
#define sql_with(database, statement, ...)                                 \
    tai_store_bind(database, statement, (struct sql_value[]){__VA_ARGS__}, \
                   sizeof((struct sql_value[]){__VA_ARGS__}) / sizeof(struct sql_value))
sqlite3_stmt *tai_store_bind(struct store_database *database, enum store_statement statement,
                             const struct sql_value *values, size_t count);

int tai_store_prepare(struct store_database *database, struct error *error);

/* Returns TA_OK for a row, and then the caller must step or reset. After the last it gives TA_END.
 */
int tai_store_step(struct store_database *database, sqlite3_stmt *statement, struct error *error);

/* Runs a statement that gives no rows. */
int tai_store_run(struct store_database *database, sqlite3_stmt *statement, struct error *error);

/* Runs a statement that gives one number. */
int tai_store_number(struct store_database *database, sqlite3_stmt *statement, int64_t *number,
                     struct error *error);

/* Runs SQL that is not kept prepared. If `number` is not NULL, the SQL is one query for it. */
int tai_store_execute(struct store_database *database, const char *sql, int64_t *number,
                      struct error *error);

/* Both set `error` to a message that names the store. `result` is one of SQLite's codes. */
COLD int tai_store_fail(const struct store_database *database, int result, struct error *error);
COLD int tai_store_refuse(const struct store_database *database, struct error *error, int code,
                          const char *format, ...) PRINTF(4, 5);

/* Closes the connection, and then releases the lock. It accepts a database that failed to open. */
void tai_store_close(struct store_database *database);

#endif
