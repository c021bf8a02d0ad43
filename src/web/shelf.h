/*
 * The asset cache: assets in memory, indexed by path. A zeroed struct is an empty cache.
 */
#ifndef WEB_SHELF_H
#define WEB_SHELF_H

#include "web/answer.h"

/* `assets` holds pointers to assets, sorted by path. */
struct shelf {
    struct buffer assets;
    size_t bytes;
};

#define shelf_assets(shelf) buffer_items(&(shelf)->assets, const asset *)
#define shelf_count(shelf) buffer_count(&(shelf)->assets, const asset *)

const asset *tai_shelf_find(const struct shelf *shelf, const char *path);

/* Whether any asset's path begins with `folder`. */
bool tai_shelf_has_under(const struct shelf *shelf, const char *folder);

/* The asset is not copied. False if memory runs out. */
bool tai_shelf_add(struct shelf *shelf, const asset *served);
const asset *tai_shelf_take(struct shelf *shelf, size_t index);

#endif
