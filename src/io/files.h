/*
 * Files and child processes, for tellask-web. These block, so they belong on the pool. Each gives 0
 * or an errno.
 */
#ifndef IO_FILES_H
#define IO_FILES_H

#include "base/buffer.h"
#include "base/host.h"

enum { PATH_BYTES = 4096 };

enum file_kind { FILE_NONE, FILE_REGULAR, FILE_FOLDER };

struct file_facts {
    enum file_kind kind;
    uint64_t size;
    int64_t modified;
    uint64_t stamp; /* changes when the file does; 0 only for none */
};

/* The absolute path, without symbolic links. */
int tai_file_real_path(const char *path, char real[PATH_BYTES]);

/* A device or a pipe is FILE_NONE. */
struct file_facts tai_file_facts(const char *path);

/*
 * Appends up to `size` bytes from `offset`. Unless `stamp` is 0, it gives ESTALE if the file that
 * it opened is not that one; so a path that has been checked cannot be swapped for another.
 */
int tai_file_read(const char *path, uint64_t stamp, uint64_t offset, size_t size,
                  struct buffer *out);

/* The first makes a new file. The second takes the place of any other, whole or not at all. */
int tai_file_create(const char *path, struct span bytes);
int tai_file_replace(const char *path, const struct span *spans, size_t count);

int tai_file_link(const char *path, const char *target);

/* Appends each name that does not begin with a dot, and its NUL. */
int tai_folder_list(const char *path, struct buffer *names);
int tai_folder_make(const char *path);

/* A new one that only this user can enter; and removing it, without following links. */
int tai_folder_make_temporary(char path[PATH_BYTES]);
void tai_folder_remove(const char *path);

/*
 * Runs a program in a folder, without a shell, and appends the first of what it writes to standard
 * error. ETIMEDOUT if it had to be killed.
 */
int tai_child_run(const char *const *words, const char *folder, const char *variable,
                  unsigned seconds, struct buffer *errors);

#endif
