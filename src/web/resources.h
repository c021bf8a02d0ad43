/*
 * The resource path is a list of folders. A file comes from the first folder that has it.
 *
 * A *path* names a file on it, as in "lib/a b.js". It is decoded, and has no leading slash. No
 * segment of a path may be empty or begin with a dot. The same holds for the targets of its
 * symbolic links.
 */
#ifndef WEB_RESOURCES_H
#define WEB_RESOURCES_H

#include "io/files.h"

#include <tellask/declare.h>

/* Real paths. */
typedef ta_list(ta_str) folder_list;

struct resource {
    struct file_info info;
    bool is_refused; /* the file exists, but may not be served */
    char real[PATH_BYTES];
};

/* A trailing slash is allowed, and "" is the root. */
bool tai_path_is_servable(const char *path);

/* Decodes the part of a URL after the prefix and its slash. Returns false for an invalid path. */
bool tai_path_of_url(char path[PATH_BYTES], struct span url);

bool tai_path_has_ending(const char *path, const char *ending);

/* These block. The second searches only one folder. */
void tai_resource_find(struct resource *found, folder_list folders, const char *path);
void tai_resource_find_in(struct resource *found, folder_list folders, size_t index,
                          const char *path);

#endif
