/*
 * The asset cache is a sorted array, searched by bisection.
 */
#include "web/asset_cache.h"

/* Returns the index of the first asset whose path is not less than `path`. */
static size_t seek(const struct asset_cache *cache, const char *path)
{
    size_t low = 0;
    for (size_t high = asset_cache_count(cache); low < high;) {
        size_t middle = low + (high - low) / 2;
        if (strcmp(asset_cache_items(cache)[middle]->path, path) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const asset *tai_asset_cache_find(const struct asset_cache *cache, const char *path)
{
    size_t index = seek(cache, path);
    bool is_there = index < asset_cache_count(cache) &&
                    strcmp(asset_cache_items(cache)[index]->path, path) == 0;
    return is_there ? asset_cache_items(cache)[index] : NULL;
}

bool tai_asset_cache_has_under(const struct asset_cache *cache, const char *folder)
{
    size_t index = seek(cache, folder);
    return index < asset_cache_count(cache) &&
           strncmp(asset_cache_items(cache)[index]->path, folder, strlen(folder)) == 0;
}

static size_t weight_of(const asset *served)
{
    return KIB + served->plain.size + served->brotli.size + served->gzip.size;
}

bool tai_asset_cache_add(struct asset_cache *cache, const asset *added)
{
    size_t index = seek(cache, added->path);
    if (!buffer_extend(&cache->assets, sizeof added))
        return false;
    const asset **assets = asset_cache_items(cache);
    memmove((void *)(assets + index + 1), (void *)(assets + index),
            (asset_cache_count(cache) - 1 - index) * sizeof added);
    assets[index] = added;
    cache->bytes += weight_of(added);
    return true;
}

const asset *tai_asset_cache_take(struct asset_cache *cache, size_t index)
{
    const asset **assets = asset_cache_items(cache);
    const asset *taken = assets[index];
    cache->assets.size -= sizeof taken;
    memmove((void *)(assets + index), (void *)(assets + index + 1),
            (asset_cache_count(cache) - index) * sizeof taken);
    cache->bytes -= weight_of(taken);
    return taken;
}
