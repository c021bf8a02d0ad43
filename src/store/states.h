/*
 * Writing actors' states.
 *
 * A commit of many small states would change a page of `actors` for almost each of them, and so
 * write and sync a hundred times their size. Such a commit puts them in the small table `recent`.
 * When that is full, the commit *folds* a run of neighboring rows back, so that they share pages.
 */
#ifndef STORE_STATES_H
#define STORE_STATES_H

#include "durable/backend.h"
#include "store/database.h"

enum {
    LARGE_COMMIT = 256, /* changes */
    SMALL_STATE_BYTES = 512,
    MOST_RECENT_ROWS = 50000,
};

/* These are for a transaction that writes. `is_large` says whether its commit is. */
int tai_store_put_state(struct store_database *database, struct actor_name actor, struct span state,
                        bool is_large, struct error *error);
int tai_store_fold(struct store_database *database, struct error *error);

#endif
