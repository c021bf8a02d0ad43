/*
 * The asset cache: assets in memory, indexed by path. A zeroed struct is an empty cache.
 */
#ifndef WEB_ASSET_CACHE_H
#define WEB_ASSET_CACHE_H

#include "web/file_response.h"

/* `assets` holds pointers to assets, sorted by path. */
struct asset_cache {
    struct buffer assets;
    size_t bytes;
};

#define asset_cache_items(cache) buffer_items(&(cache)->assets, const asset *)
#define asset_cache_count(cache) buffer_count(&(cache)->assets, const asset *)

const asset *tai_asset_cache_find(const struct asset_cache *cache, const char *path);

/* Whether any asset's path begins with `folder`. */
bool tai_asset_cache_has_under(const struct asset_cache *cache, const char *folder);

/* The asset is not copied. False if memory runs out. */
bool tai_asset_cache_add(struct asset_cache *cache, const asset *served);
const asset *tai_asset_cache_take(struct asset_cache *cache, size_t index);

#endif
