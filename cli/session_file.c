/*
 * Reads and rewrites the session file.
 */
#include "session_file.h"

#include "file.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { ID_SIZE = 64, MAX_FILE_BYTES = 1 << 20 };

static const char *lowered(ta_ctx *cx, const char *text, size_t size)
{
    char *copy = (char *)ta_fmt(cx, "%.*s", (int)size, text);
    for (char *c = copy; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    return copy;
}

static const char *web_origin(ta_ctx *cx, bool is_secure, const char *host)
{
    const char *port = strrchr(host, ':');
    bool is_usual = port && strcmp(port, is_secure ? ":443" : ":80") == 0;
    return ta_fmt(cx, "http%s://%.*s", is_secure ? "s" : "",
                  (int)(is_usual ? (size_t)(port - host) : strlen(host)), host);
}

/* Each service on a NATS server is a separate origin, so there the path is included. */
const char *origin_of(ta_ctx *cx, const char *url)
{
    url = ta_fmt(cx, "%.*s", (int)strcspn(url, "?\r\n"), url);
    const char *slashes = strstr(url, "://");
    if (!slashes)
        return url;
    const char *scheme = lowered(cx, url, (size_t)(slashes - url));
    const char *host = slashes + strlen("://");
    char real[PATH_MAX];
    if (strcmp(scheme, "unix") == 0)
        return ta_fmt(cx, "unix://%s", realpath(host, real) ? real : host);

    const char *path = host + strcspn(host, "/");
    const char *login_end = memrchr(host, '@', (size_t)(path - host));
    host = login_end ? login_end + 1 : host;
    host = ta_fmt(cx, "%s%s", host == path || *host == ':' ? "localhost" : "",
                  lowered(cx, host, (size_t)(path - host)));
    if (strcmp(scheme, "http") == 0 || strcmp(scheme, "ws") == 0)
        return web_origin(cx, false, host);
    if (strcmp(scheme, "https") == 0 || strcmp(scheme, "wss") == 0)
        return web_origin(cx, true, host);
    return ta_fmt(cx, "%s://%s%s", scheme, host, strcmp(scheme, "nats") == 0 ? path : "");
}

/* Returns the next line that is not blank, trimmed, or NULL at the end. */
static const char *next_line(ta_ctx *cx, const char **rest)
{
    const char *line = *rest + strspn(*rest, " \t\r\n");
    size_t size = strcspn(line, "\r\n");
    *rest = line + size;
    while (size > 0 && isspace((unsigned char)line[size - 1]))
        size--;
    return size > 0 ? ta_fmt(cx, "%.*s", (int)size, line) : NULL;
}

/* Returns the line's origin, "" if it has only an id, or NULL if it is malformed. */
static const char *origin_in(const char *line)
{
    if (strspn(line, "0123456789abcdef") != ID_SIZE || !strchr(" \t", line[ID_SIZE]))
        return NULL;
    const char *origin = line + ID_SIZE + strspn(line + ID_SIZE, " \t");
    return !*origin || strchr(origin, ':') ? origin : NULL;
}

/* Returns the file's validated text, "" if there is no file, or NULL on failure. */
static const char *load(ta_ctx *cx, const char *path)
{
    struct stat file;
    ta_bytes contents = {0};
    if (stat(path, &file) != 0)
        return "";
    bool is_valid = S_ISREG(file.st_mode) && file.st_size < MAX_FILE_BYTES;
    if (is_valid && !read_file(cx, path, true, &contents))
        return NULL;
    const char *text =
        ta_fmt(cx, "%.*s", (int)contents.size, contents.size ? (const char *)contents.data : "");
    is_valid &= strlen(text) == contents.size;
    for (const char *rest = text, *line; is_valid && (line = next_line(cx, &rest));)
        is_valid = origin_in(line);
    if (!is_valid)
        print_error(EXIT_FAILED, "%s is not a session's file; name a new one", path);
    return is_valid ? text : NULL;
}

bool session_file_read(ta_ctx *cx, const char *path, const char *origin, const char **id)
{
    *id = NULL;
    if (access(path, F_OK) != 0)
        return session_file_write(cx, path, origin, NULL);
    const char *rest = load(cx, path);
    bool has_unbound = false;
    for (const char *line; rest && (line = next_line(cx, &rest));) {
        has_unbound |= !*origin_in(line);
        if (strcmp(origin_in(line), origin) == 0)
            *id = ta_fmt(cx, "%.*s", ID_SIZE, line);
    }
    if (has_unbound && !*id)
        print_error(
            EXIT_DONE,
            "the id in %s names no server, so it is not sent; log in again, or write \" %s\" "
            "after it",
            path, origin);
    return rest;
}

/* The file is replaced whole, and only its owner can read it. */
static bool replace(ta_ctx *cx, const char *path, const char *old, const char *origin,
                    const char *id)
{
    char draft[PATH_MAX];
    errno = ENAMETOOLONG;
    int file = snprintf(draft, sizeof draft, "%s.XXXXXX", path) < PATH_MAX ? mkstemp(draft) : -1;
    if (file < 0)
        return false;
    bool is_written = !id || dprintf(file, "%s %s\n", id, origin) > 0;
    for (const char *line; is_written && (line = next_line(cx, &old));)
        if (*origin_in(line) && strcmp(origin_in(line), origin) != 0)
            is_written = dprintf(file, "%s\n", line) > 0;
    if (close(file) == 0 && is_written && rename(draft, path) == 0)
        return true;
    int failure = errno;
    unlink(draft);
    errno = failure;
    return false;
}

bool session_file_write(ta_ctx *cx, const char *path, const char *origin, const char *id)
{
    const char *old = load(cx, path);
    return old &&
           (replace(cx, path, old, origin, id) ||
            !print_error(EXIT_FAILED, "cannot keep a session in %s: %s", path, strerror(errno)));
}
