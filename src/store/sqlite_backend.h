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
    int64_t has_tells; /* 0 or 1, in this transaction; -1 until that has been read */
};

/* Without a `file`, the store is in memory. Returns NULL, and sets `error`, on failure. */
struct backend *tai_store_open_sqlite(const char *file, struct error *error);

#endif
