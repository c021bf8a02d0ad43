/*
 * Applies the changes of one commit to the tables.
 */
#ifndef STORE_CHANGES_H
#define STORE_CHANGES_H

#include "durable/backend.h"
#include "store/database.h"

struct change_batch {
    const struct change *changes;
    size_t count;
};

/* A store_writer, whose `user` is a change_batch. */
int tai_store_apply(struct store_database *database, void *user, struct error *error);

#endif
