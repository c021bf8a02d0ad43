/*
 * The resource path: folders, of which the first that has a file gives it.
 *
 * A *path* names a file in it, as in "lib/a b.js": decoded, without a first slash. No part of one
 * is empty or begins with a dot, and neither does any part of where its symbolic links lead.
 */
#ifndef WEB_RESOURCES_H
#define WEB_RESOURCES_H

#include "io/files.h"

#include <tellask/declare.h>

/* Real paths. */
typedef ta_list(ta_str) folder_list;

struct resource {
    struct file_facts facts;
    bool is_refused; /* there is one, but it may not be used */
    char real[PATH_BYTES];
};

/* A last slash is allowed, and "" is the top. */
bool tai_path_is_sound(const char *path);

/* Decodes the part of a URL that follows the prefix and its slash. False unless that is sound. */
bool tai_path_of_url(char path[PATH_BYTES], struct span url);

bool tai_path_has_ending(const char *path, const char *ending);

/* These block. The second looks in one folder alone. */
void tai_resource_find(struct resource *found, folder_list folders, const char *path);
void tai_resource_find_in(struct resource *found, folder_list folders, size_t index,
                          const char *path);

#endif
