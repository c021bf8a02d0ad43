/*
 * The asset cache is a sorted array, searched by bisection.
 */
#include "web/shelf.h"

/* Returns the index of the first asset whose path is not less than `path`. */
static size_t seek(const struct shelf *shelf, const char *path)
{
    size_t low = 0;
    for (size_t high = shelf_count(shelf); low < high;) {
        size_t middle = low + (high - low) / 2;
        if (strcmp(shelf_assets(shelf)[middle]->path, path) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const asset *tai_shelf_find(const struct shelf *shelf, const char *path)
{
    size_t index = seek(shelf, path);
    bool is_there =
        index < shelf_count(shelf) && strcmp(shelf_assets(shelf)[index]->path, path) == 0;
    return is_there ? shelf_assets(shelf)[index] : NULL;
}

bool tai_shelf_has_under(const struct shelf *shelf, const char *folder)
{
    size_t index = seek(shelf, folder);
    return index < shelf_count(shelf) &&
           strncmp(shelf_assets(shelf)[index]->path, folder, strlen(folder)) == 0;
}

static size_t weight_of(const asset *served)
{
    return KIB + served->plain.size + served->brotli.size + served->gzip.size;
}

bool tai_shelf_add(struct shelf *shelf, const asset *added)
{
    size_t index = seek(shelf, added->path);
    if (!buffer_extend(&shelf->assets, sizeof added))
        return false;
    const asset **assets = shelf_assets(shelf);
    memmove((void *)(assets + index + 1), (void *)(assets + index),
            (shelf_count(shelf) - 1 - index) * sizeof added);
    assets[index] = added;
    shelf->bytes += weight_of(added);
    return true;
}

const asset *tai_shelf_take(struct shelf *shelf, size_t index)
{
    const asset **assets = shelf_assets(shelf);
    const asset *taken = assets[index];
    shelf->assets.size -= sizeof taken;
    memmove((void *)(assets + index), (void *)(assets + index + 1),
            (shelf_count(shelf) - index) * sizeof taken);
    shelf->bytes -= weight_of(taken);
    return taken;
}
