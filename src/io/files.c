/*
 * Blocking file and folder operations.
 */
#include "io/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

int tai_file_real_path(const char *path, char real[PATH_BYTES])
{
    return realpath(path, real) ? 0 : errno;
}

static struct file_info info_of(const struct stat *status)
{
    if (!S_ISREG(status->st_mode) && !S_ISDIR(status->st_mode))
        return (struct file_info){0};
    const uint64_t parts[] = {status->st_ino, (uint64_t)status->st_size,
                              (uint64_t)status->st_mtim.tv_sec, (uint64_t)status->st_mtim.tv_nsec};
    uint64_t stamp = 0;
    for (size_t i = 0; i < count_of(parts); i++)
        stamp = (stamp ^ stamp >> 29 ^ parts[i]) * 0xbf58476d1ce4e5b9U;
    if (S_ISDIR(status->st_mode))
        return (struct file_info){FILE_FOLDER, 0, 0, 1};
    return (struct file_info){FILE_REGULAR, (uint64_t)status->st_size, status->st_mtim.tv_sec,
                              stamp | 1};
}

struct file_info tai_file_info(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? info_of(&status) : (struct file_info){0};
}

static int read_open(int descriptor, uint64_t stamp, uint64_t offset, size_t size,
                     struct buffer *out)
{
    struct stat status;
    if (fstat(descriptor, &status) != 0)
        return errno;
    struct file_info info = info_of(&status);
    if (stamp && info.stamp != stamp)
        return ESTALE;
    if (info.kind != FILE_REGULAR)
        return info.kind == FILE_FOLDER ? EISDIR : EINVAL;
    size = offset < info.size ? size_up_to(info.size - offset, size) : 0;
    if (!tai_buffer_reserve(out, size + 1))
        return ENOMEM;
    while (size > 0) {
        ssize_t got = pread(descriptor, out->bytes + out->size, size, (off_t)offset);
        if (got < 0 && errno == EINTR)
            continue;
        if (got <= 0)
            return got < 0 ? errno : ESTALE;
        out->size += (size_t)got;
        offset += (size_t)got;
        size -= (size_t)got;
    }
    return 0;
}

int tai_file_read(const char *path, uint64_t stamp, uint64_t offset, size_t size,
                  struct buffer *out)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (descriptor < 0)
        return errno;
    int problem = read_open(descriptor, stamp, offset, size, out);
    close(descriptor);
    return problem;
}

static int write_new(const char *path, const struct span *spans, size_t count, bool is_lasting)
{
    FILE *file = fopen(path, "wbxe");
    if (!file)
        return errno;
    bool is_whole = true;
    for (size_t i = 0; i < count && is_whole; i++)
        is_whole = spans[i].size == 0 || fwrite(spans[i].bytes, spans[i].size, 1, file) == 1;
    int problem =
        is_whole && fflush(file) == 0 && (!is_lasting || fsync(fileno(file)) == 0) ? 0 : errno;
    if (fclose(file) != 0 && !problem)
        problem = errno;
    if (problem)
        unlink(path);
    return problem;
}

int tai_file_create(const char *path, struct span bytes)
{
    return write_new(path, &bytes, 1, false);
}

int tai_file_replace(const char *path, const struct span *spans, size_t count)
{
    char draft[PATH_BYTES];
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return S_ISDIR(status.st_mode) ? EISDIR : EEXIST;
    if (snprintf(draft, sizeof draft, "%s.%d.new", path, (int)gettid()) >= (int)sizeof draft)
        return ENAMETOOLONG;
    int problem = write_new(draft, spans, count, true);
    if (!problem && rename(draft, path) != 0) {
        problem = errno;
        unlink(draft);
    }
    return problem;
}

int tai_file_link(const char *path, const char *target)
{
    return symlink(target, path) == 0 ? 0 : errno;
}

int tai_folder_list(const char *path, struct buffer *names)
{
    DIR *folder = opendir(path);
    if (!folder)
        return errno;
    bool has_room = true;
    for (const struct dirent *entry; has_room && (entry = readdir(folder));)
        has_room = entry->d_name[0] == '.' ||
                   tai_buffer_append(names, entry->d_name, strlen(entry->d_name) + 1);
    closedir(folder);
    return has_room ? 0 : ENOMEM;
}

int tai_folder_make(const char *path)
{
    return mkdir(path, 0700) == 0 ? 0 : errno;
}

int tai_folder_make_temporary(char path[PATH_BYTES])
{
    const char *parent = secure_getenv("TMPDIR");
    snprintf(path, PATH_BYTES, "%s/tellask-XXXXXX", parent && *parent == '/' ? parent : "/tmp");
    return mkdtemp(path) ? 0 : errno;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status;
    (void)kind;
    (void)place;
    remove(path);
    return 0;
}

void tai_folder_remove(const char *path)
{
    nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}
