/*
 * The file of --session. Each line has a session's id, a space and the origin that issued it.
 *
 * - An id is given only for its own origin.
 * - A file that holds anything else is refused, and left alone.
 */
#ifndef CLI_SESSION_FILE_H
#define CLI_SESSION_FILE_H

#include "cli.h"

/* Returns the part of a URL that names a server, normalized and without a login. */
const char *origin_of(ta_ctx *cx, const char *url);

/* Sets `*id`, to NULL if there is none. Creates a missing file. A failure prints an error. */
bool session_file_read(ta_ctx *cx, const char *path, const char *origin, const char **id);

/* Replaces the origin's id, or removes it if `id` is NULL. A failure prints an error. */
bool session_file_write(ta_ctx *cx, const char *path, const char *origin, const char *id);

#endif
