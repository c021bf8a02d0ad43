/*
 * The system calls behind private_files.h.
 */
#include "io/private_files.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { OWNER_ONLY = S_IRUSR | S_IWUSR };

static int create_empty(const char *path)
{
    /* mknod needs no descriptor, whose closing could drop a lock that another thread just took. */
    if (mknod(path, S_IFREG | OWNER_ONLY, 0) == 0)
        return 0;
    if (errno == EEXIST)
        return EEXIST;
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, OWNER_ONLY);
    if (fd < 0)
        return errno;
    close(fd);
    return 0;
}

int tai_private_create(const char *path, const char *like)
{
    struct stat model;
    int failure = create_empty(path);
    if (failure || !like || geteuid() != 0 || stat(like, &model) != 0 || model.st_uid == 0)
        return failure;
    return lchown(path, model.st_uid, model.st_gid) == 0 ? 0 : errno;
}

int tai_private_restrict(const char *path)
{
    struct stat status;
    if (lstat(path, &status) != 0)
        return errno == ENOENT ? 0 : errno;
    if (!S_ISREG(status.st_mode))
        return EINVAL;
    return (status.st_mode & 0777) == OWNER_ONLY || chmod(path, OWNER_ONLY) == 0 ? 0 : errno;
}

int tai_private_check_writable(const char *path)
{
    return faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) == 0 ? 0 : errno;
}

int tai_private_sync_folder(const char *path)
{
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return errno;
    /* EINVAL is from a file system that has no way to sync a folder. */
    int failure = fsync(fd) == 0 || errno == EINVAL ? 0 : errno;
    close(fd);
    return failure;
}

int tai_private_rename(const char *path, const char *new_path)
{
    enum { NO_REPLACE = 1 }; /* RENAME_NOREPLACE, which musl lacks */
    if (syscall(SYS_renameat2, AT_FDCWD, path, AT_FDCWD, new_path, NO_REPLACE) == 0)
        return 0;
    if (errno != EINVAL && errno != ENOSYS)
        return errno;
    return link(path, new_path) == 0 && unlink(path) == 0 ? 0 : errno;
}
