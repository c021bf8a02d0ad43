/*
 * Files that only their owner may read, and whose names survive a loss of power.
 *
 * - Nothing here opens a file that exists. Closing it would drop this process's POSIX locks on it.
 * - These functions block. Each returns 0 or an errno value.
 */
#ifndef IO_PRIVATE_FILES_H
#define IO_PRIVATE_FILES_H

#include "io/files.h"

/* Makes an empty file, or returns EEXIST. Root gives it to the owner of `like`, if that exists. */
int tai_private_create(const char *path, const char *like);

/* Lets the owner, and nobody else, read and write a file. A missing file is no error. */
int tai_private_restrict(const char *path);

/* Says whether this process may write to a file or a folder. */
int tai_private_check_writable(const char *path);

/* Syncs a folder, so that the names in it are on disk. */
int tai_private_sync_folder(const char *path);

/* Renames a file, or returns EEXIST if the new name is taken. */
int tai_private_rename(const char *path, const char *new_path);

#endif
