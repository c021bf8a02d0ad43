/*
 * Converts between rows and the backend's structs. The caller has begun a transaction.
 */
#ifndef STORE_ROWS_H
#define STORE_ROWS_H

#include "durable/backend.h"
#include "store/database.h"

/* These read the current row, and what they give lasts as long. A failure resets the statement. */
int tai_store_column_text(struct store_database *database, sqlite3_stmt *row, int column,
                          const char **text, struct error *error);
int tai_store_column_bytes(struct store_database *database, sqlite3_stmt *row, int column,
                           struct span *bytes, struct error *error);

/* Reads the kind in `column`, and the key after it. */
int tai_store_column_name(struct store_database *database, sqlite3_stmt *row, int column,
                          struct actor_name *name, struct error *error);

/* Steps to the next row of a statement that gives whole messages. It returns TA_END after the last.
 */
int tai_store_next_message(struct store_database *database, sqlite3_stmt *rows,
                           struct stored_message *message, struct error *error);

/* Adds a message, with its id and its attempts. With a `reason`, it is one that was set aside. */
int tai_store_add_message(struct store_database *database, const struct stored_message *message,
                          const char *reason, struct error *error);

/* Adds or replaces an answer. */
int tai_store_put_answer(struct store_database *database, struct actor_name actor,
                         const struct stored_answer *answer, struct span bytes,
                         struct error *error);

/* Calls `read` with the first column of the statement's first row. Returns TA_END if it has none.
 */
int tai_store_read_first(struct store_database *database, sqlite3_stmt *row, state_reader *read,
                         void *user, struct error *error);

/* These two are the backend's `load` and `list`. `prefix` and `after` may be NULL. */
int tai_store_load(struct store_database *database, struct actor_name actor, state_reader *read,
                   void *user, struct error *error);
int tai_store_list(struct store_database *database, const char *kind, const char *prefix,
                   const char *after, name_reader *read, void *user, struct error *error);

#endif
