/*
 * Opens the file of a store.
 */
#ifndef STORE_FILE_H
#define STORE_FILE_H

#include "io/files.h"
#include "store/database.h"

enum store_access {
    STORE_READ,   /* takes no lock, and changes nothing */
    STORE_WRITE,  /* takes the lock */
    STORE_CREATE, /* takes the lock, and makes the store if it is missing */
};

struct store_path {
    char file[PATH_BYTES]; /* absolute, so SQLite never takes it for a URI */
    char folder[PATH_BYTES];
    /* Not 0 if the file is read without locks. What was read is valid if it keeps this stamp. */
    uint64_t frozen_stamp;
};

/* The path of a file beside the store's, such as FILE-wal. */
struct side_path {
    char text[PATH_BYTES + 32];
};

struct side_path tai_store_side_path(const struct store_path *path, const char *suffix);

/* Clears `database`, gives it its name, and resolves `file`. Only the folder has to exist. */
int tai_store_locate(struct store_database *database, const char *file, struct store_path *path,
                     struct error *error);

/* Opens a bare connection, which has read nothing yet. The file must exist. */
int tai_store_connect(struct store_database *database, const char *file, int flags,
                      struct error *error);

/* After these, the caller closes the database even if they failed. */
int tai_store_open_file(struct store_database *database, struct store_path *path,
                        enum store_access access, struct error *error);
int tai_store_open_memory(struct store_database *database, struct error *error);

#endif
