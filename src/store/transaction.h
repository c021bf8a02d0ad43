/*
 * Transactions on a store's database, and what a failed commit means.
 */
#ifndef STORE_TRANSACTION_H
#define STORE_TRANSACTION_H

#include "store/database.h"

/* Begins a snapshot, unless one is open. It lasts until tai_store_end or tai_store_write. */
int tai_store_begin_read(struct store_database *database, struct error *error);

/* Ends the open transaction, if there is one, and drops its changes. */
void tai_store_end(struct store_database *database);

typedef int store_writer(struct store_database *database, void *user, struct error *error);

/*
 * Calls `write` in a transaction, and commits if it returns TA_OK. TA_ELOST means that a crash
 * could still make the changes appear. After any other error they never will.
 */
int tai_store_write(struct store_database *database, store_writer *write, void *user,
                    struct error *error);

/* Makes the log on disk hold exactly the commits that this connection can see. */
int tai_store_settle(struct store_database *database, struct error *error);

#endif
