/*
 * The backend on SQLite.
 */
#ifndef STORE_SQLITE_BACKEND_H
#define STORE_SQLITE_BACKEND_H

#include "durable/backend.h"
#include "store/database.h"

struct sqlite_backend {
    struct backend backend;
    sqlite3_mutex *mutex;
    struct store_database database;
};

/* Without a `file`, the store is in memory. Returns NULL, and sets `error`, on failure. */
struct backend *tai_store_open_sqlite(const char *file, struct error *error);

#endif
