/*
 * The paths in JSON references, as fastjson writes them:
 *
 *     "@"    the container that holds the reference
 *     ".."   the one that holds that
 *     "$", then any number of  .name  [7]  ['name']  ["name"]
 *
 * In a name, a backslash makes the next character an ordinary one.
 */
#ifndef CODEC_COMMON_PATH_H
#define CODEC_COMMON_PATH_H

#include "base/compiler.h"

struct path_step {
    const char *text; /* with its backslashes; for an index, the digits */
    size_t size;
    bool is_index;
};

/* Reads the step at `in`, and returns its end; NULL if there is none. */
const char *tai_path_step(const char *in, const char *end, struct path_step *step);

bool tai_path_is_valid(const char *path, size_t size);

/* How many dollars stand before "ref" in this key; 0 if it is anything else. */
size_t tai_path_key_dollars(const char *key, size_t size);

#endif
