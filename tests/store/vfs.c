/*
 * Wraps SQLite's own VFS, and records how to undo each write until its file is synced.
 *
 * - The record belongs to a path, so it outlasts the connection that wrote.
 * - One mutex covers each operation on the disk, so power is never lost in the middle of one.
 */
#include "vfs.h"

#include <fcntl.h>
#include <pthread.h>
#include <sqlite3.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A write, or a truncation to `offset`. `bytes` has what it replaced, and then what it wrote. */
struct unsynced {
    struct unsynced *earlier;
    char *path;
    sqlite3_int64 offset;
    sqlite3_int64 old_file_size;
    size_t old_size;
    size_t new_size; /* 0 for a truncation */
    char bytes[];
};

struct wrapped_file {
    sqlite3_file base;
    const char *path;
    sqlite3_file *real;
};

struct countdown {
    size_t after;
    size_t count;
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static sqlite3_vfs *real_vfs;
static sqlite3_vfs wrapper;

static struct {
    struct unsynced *latest;
    struct countdown faults[VFS_FAULT_COUNT];
    struct countdown outage;
    unsigned keep;
    bool is_off;
    struct vfs_counts counts;
} disk;

static void require(bool holds)
{
    if (!holds)
        abort();
}

static bool strikes(struct countdown *fault)
{
    if (fault->count == 0)
        return false;
    if (fault->after > 0) {
        fault->after--;
        return false;
    }
    fault->count -= fault->count != VFS_ALWAYS;
    return true;
}

/* Forgets the writes to one file, or to all if `path` is NULL. */
static void forget(const char *path)
{
    for (struct unsynced **link = &disk.latest; *link;) {
        struct unsynced *change = *link;
        if (path && strcmp(change->path, path) != 0) {
            link = &change->earlier;
            continue;
        }
        *link = change->earlier;
        free(change->path);
        free(change);
    }
}

static void remember(struct wrapped_file *file, sqlite3_int64 offset, const void *bytes,
                     size_t size)
{
    sqlite3_int64 file_size;
    require(file->real->pMethods->xFileSize(file->real, &file_size) == SQLITE_OK);
    size_t old_size = file_size > offset ? (size_t)(file_size - offset) : 0;
    if (bytes && old_size > size)
        old_size = size;
    struct unsynced *change = malloc(sizeof *change + old_size + size);
    require(change);
    *change = (struct unsynced){disk.latest, strdup(file->path), offset, file_size, old_size, size};
    if (old_size > 0)
        require(!file->real->pMethods->xRead(file->real, change->bytes, (int)old_size, offset));
    if (bytes)
        memcpy(change->bytes + old_size, bytes, size);
    disk.latest = change;
}

static void rewrite(const struct unsynced *change, bool is_undo)
{
    int fd = open(change->path, O_WRONLY | O_CLOEXEC);
    if (fd < 0)
        return;
    size_t size = is_undo ? change->old_size : change->new_size;
    const char *bytes = change->bytes + (is_undo ? 0 : change->old_size);
    require(pwrite(fd, bytes, size, change->offset) == (ssize_t)size);
    if (is_undo || size == 0)
        require(ftruncate(fd, is_undo ? change->old_file_size : change->offset) == 0);
    close(fd);
}

static void cut_power(unsigned keep)
{
    /* Undoing goes from the latest to the first, and reverses the list for the way back. */
    struct unsynced *first = NULL;
    while (disk.latest) {
        struct unsynced *change = disk.latest;
        rewrite(change, true);
        disk.latest = change->earlier;
        change->earlier = first;
        first = change;
    }
    unsigned seed = keep;
    for (struct unsynced *change = first; change; change = change->earlier)
        if (keep == VFS_KEEP_ALL || (keep != VFS_KEEP_NONE && rand_r(&seed) % 4 != 0))
            rewrite(change, false);
    disk.latest = first;
    forget(NULL);
    disk.is_off = true;
}

/* Takes the mutex for an operation that changes the disk. Returns whether there is power. */
static bool begin_change(void)
{
    pthread_mutex_lock(&mutex);
    if (!disk.is_off && strikes(&disk.outage))
        cut_power(disk.keep);
    return !disk.is_off;
}

static int unlocked(int result)
{
    pthread_mutex_unlock(&mutex);
    return result;
}

static sqlite3_file *real_of(sqlite3_file *file)
{
    return ((struct wrapped_file *)file)->real;
}

static int file_read(sqlite3_file *file, void *bytes, int size, sqlite3_int64 offset)
{
    pthread_mutex_lock(&mutex);
    disk.counts.reads++;
    if (disk.is_off || strikes(&disk.faults[VFS_READ_ERROR]))
        return unlocked(SQLITE_IOERR_READ);
    return unlocked(real_of(file)->pMethods->xRead(real_of(file), bytes, size, offset));
}

static int file_write(sqlite3_file *file, const void *bytes, int size, sqlite3_int64 offset)
{
    if (!begin_change() || strikes(&disk.faults[VFS_WRITE_ERROR]))
        return unlocked(SQLITE_IOERR_WRITE);
    if (strikes(&disk.faults[VFS_FULL]))
        return unlocked(SQLITE_FULL);
    disk.counts.writes++;
    remember((struct wrapped_file *)file, offset, bytes, (size_t)size);
    int result = real_of(file)->pMethods->xWrite(real_of(file), bytes, size, offset);
    return unlocked(strikes(&disk.faults[VFS_WRITE_LANDS]) ? SQLITE_IOERR_WRITE : result);
}

static int file_truncate(sqlite3_file *file, sqlite3_int64 size)
{
    if (!begin_change())
        return unlocked(SQLITE_IOERR_TRUNCATE);
    remember((struct wrapped_file *)file, size, NULL, 0);
    return unlocked(real_of(file)->pMethods->xTruncate(real_of(file), size));
}

/* The real disk need not be synced, because it keeps its power. */
static int file_sync(sqlite3_file *file, int flags)
{
    (void)flags;
    if (!begin_change() || strikes(&disk.faults[VFS_SYNC_ERROR]))
        return unlocked(SQLITE_IOERR_FSYNC);
    disk.counts.syncs++;
    forget(((struct wrapped_file *)file)->path);
    return unlocked(SQLITE_OK);
}

static int file_lock_memory(sqlite3_file *file, int offset, int count, int flags)
{
    pthread_mutex_lock(&mutex);
    disk.counts.shared_memory_locks++;
    pthread_mutex_unlock(&mutex);
    return real_of(file)->pMethods->xShmLock(real_of(file), offset, count, flags);
}

static void file_barrier(sqlite3_file *file)
{
    real_of(file)->pMethods->xShmBarrier(real_of(file));
}

#define FORWARD(name, method, parameters, arguments) \
    static int name parameters                       \
    {                                                \
        file = real_of(file);                        \
        return file->pMethods->method arguments;     \
    }

/* clang-format off */
FORWARD(file_close, xClose, (sqlite3_file *file), (file))
FORWARD(file_size, xFileSize, (sqlite3_file *file, sqlite3_int64 *size), (file, size))
FORWARD(file_lock, xLock, (sqlite3_file *file, int level), (file, level))
FORWARD(file_unlock, xUnlock, (sqlite3_file *file, int level), (file, level))
FORWARD(file_is_reserved, xCheckReservedLock, (sqlite3_file *file, int *is), (file, is))
FORWARD(file_control, xFileControl, (sqlite3_file *file, int what, void *data), (file, what, data))
FORWARD(file_sector_size, xSectorSize, (sqlite3_file *file), (file))
FORWARD(file_traits, xDeviceCharacteristics, (sqlite3_file *file), (file))
FORWARD(file_unmap, xShmUnmap, (sqlite3_file *file, int removes), (file, removes))
FORWARD(file_map, xShmMap, (sqlite3_file *file, int region, int size, int grows, volatile void **at),
        (file, region, size, grows, at))

static const sqlite3_io_methods methods = {
    2, file_close, file_read, file_write, file_truncate, file_sync, file_size, file_lock,
    file_unlock, file_is_reserved, file_control, file_sector_size, file_traits, file_map,
    file_lock_memory, file_barrier, file_unmap, NULL, NULL,
};
/* clang-format on */

static int open_file(sqlite3_vfs *vfs, const char *path, sqlite3_file *base, int flags, int *got)
{
    (void)vfs;
    struct wrapped_file *file = (struct wrapped_file *)base;
    *file = (struct wrapped_file){.path = path ? path : "", .real = (sqlite3_file *)(file + 1)};
    int result = real_vfs->xOpen(real_vfs, path, file->real, flags, got);
    base->pMethods = file->real->pMethods ? &methods : NULL;
    return result;
}

static int delete_file(sqlite3_vfs *vfs, const char *path, int syncs_folder)
{
    (void)vfs;
    (void)syncs_folder;
    pthread_mutex_lock(&mutex);
    if (disk.is_off)
        return unlocked(SQLITE_IOERR_DELETE);
    forget(path);
    return unlocked(real_vfs->xDelete(real_vfs, path, 0));
}

void vfs_install(void)
{
    vfs_remove();
    real_vfs = sqlite3_vfs_find(NULL);
    wrapper = *real_vfs;
    wrapper.zName = "faulty";
    wrapper.szOsFile += (int)sizeof(struct wrapped_file);
    wrapper.xOpen = open_file;
    wrapper.xDelete = delete_file;
    require(sqlite3_vfs_register(&wrapper, true) == SQLITE_OK);
}

void vfs_remove(void)
{
    if (real_vfs) {
        sqlite3_vfs_unregister(&wrapper);
        sqlite3_vfs_register(real_vfs, true);
    }
    real_vfs = NULL;
    pthread_mutex_lock(&mutex);
    forget(NULL);
    memset(&disk, 0, sizeof disk);
    pthread_mutex_unlock(&mutex);
}

void vfs_fail(enum vfs_fault fault, size_t after, size_t count)
{
    pthread_mutex_lock(&mutex);
    disk.faults[fault] = (struct countdown){after, count};
    pthread_mutex_unlock(&mutex);
}

void vfs_heal(void)
{
    pthread_mutex_lock(&mutex);
    memset(disk.faults, 0, sizeof disk.faults);
    disk.outage = (struct countdown){0};
    disk.is_off = false;
    pthread_mutex_unlock(&mutex);
}

void vfs_lose_power(unsigned keep)
{
    pthread_mutex_lock(&mutex);
    cut_power(keep);
    pthread_mutex_unlock(&mutex);
}

void vfs_lose_power_after(size_t after, unsigned keep)
{
    pthread_mutex_lock(&mutex);
    disk.outage = (struct countdown){after, 1};
    disk.keep = keep;
    pthread_mutex_unlock(&mutex);
}

bool vfs_has_power(void)
{
    pthread_mutex_lock(&mutex);
    return unlocked(!disk.is_off);
}

struct vfs_counts vfs_counts(void)
{
    pthread_mutex_lock(&mutex);
    struct vfs_counts counts = disk.counts;
    pthread_mutex_unlock(&mutex);
    return counts;
}
