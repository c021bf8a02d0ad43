/*
 * Files and child processes, for tellask-web and tellask-store.
 *
 * - These functions block, so call them on the thread pool.
 * - Each returns 0 or an errno value.
 */
#ifndef IO_FILES_H
#define IO_FILES_H

#include "base/buffer.h"
#include "base/host.h"

enum { PATH_BYTES = 4096 };

enum file_kind { FILE_NONE, FILE_REGULAR, FILE_FOLDER };

struct file_info {
    enum file_kind kind;
    uint64_t size;
    int64_t modified;
    uint64_t stamp; /* changes when the file does; 0 only for FILE_NONE */
};

/* Resolves a path to an absolute one without symbolic links. */
int tai_file_real_path(const char *path, char real[PATH_BYTES]);

/* A device or a pipe is reported as FILE_NONE. */
struct file_info tai_file_info(const char *path);

/*
 * Appends up to `size` bytes from `offset`. If `stamp` is not 0 and the opened file has another, it
 * returns ESTALE. So a file cannot be swapped between its check and its use.
 */
int tai_file_read(const char *path, uint64_t stamp, uint64_t offset, size_t size,
                  struct buffer *out);

/* tai_file_create makes a new file. tai_file_replace overwrites one atomically. */
int tai_file_create(const char *path, struct span bytes);
int tai_file_replace(const char *path, const struct span *spans, size_t count);

int tai_file_link(const char *path, const char *target);

/* Appends each name that does not begin with a dot, followed by a NUL. */
int tai_folder_list(const char *path, struct buffer *names);
int tai_folder_make(const char *path);

/* A temporary folder is private to this user. Removal does not follow symbolic links. */
int tai_folder_make_temporary(char path[PATH_BYTES]);
void tai_folder_remove(const char *path);

/*
 * Runs a program in a folder, without a shell. It appends the start of the program's standard
 * error. It returns ETIMEDOUT if the program had to be killed.
 */
int tai_child_run(const char *const *words, const char *folder, const char *variable,
                  unsigned seconds, struct buffer *errors);

#endif
