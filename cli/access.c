#include "access.h"

#include "file.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* Its first line, without the spaces around it. NULL, after saying why, on failure. */
static const char *read_line(ta_ctx *cx, const char *path)
{
    ta_bytes contents;
    if (!read_file(cx, path, true, &contents))
        return NULL;
    const char *text = ta_fmt(cx, "%.*s", contents.size < 4096 ? (int)contents.size : 4096,
                              contents.size > 0 ? (const char *)contents.data : "");
    text += strspn(text, " \t\r\n");
    size_t size = strcspn(text, "\r\n");
    while (size > 0 && isspace((unsigned char)text[size - 1]))
        size--;
    return ta_fmt(cx, "%.*s", (int)size, text);
}

/* The file is replaced whole, and only its owner can read it. */
static bool write_session(const char *path, const char *id)
{
    char draft[PATH_MAX];
    errno = ENAMETOOLONG;
    int file = snprintf(draft, sizeof draft, "%s.XXXXXX", path) < PATH_MAX ? mkstemp(draft) : -1;
    if (file < 0)
        return false;
    bool is_written = !id || dprintf(file, "%s\n", id) > 0;
    if (close(file) == 0 && is_written && rename(draft, path) == 0)
        return true;
    int failure = errno;
    unlink(draft);
    errno = failure;
    return false;
}

static void on_event(void *user, ta_ctx *cx, const ta_event *event)
{
    (void)cx;
    struct access *access = user;
    if (event->kind != TA_EVENT_SESSION || !access->session_file)
        return;
    access->has_session = event->session != NULL;
    if (!write_session(access->session_file, event->session))
        access->has_failed = complain(EXIT_FAILED, "cannot keep the session in %s: %s",
                                      access->session_file, strerror(errno));
}

/* A file that is not one of these is left alone. */
static int read_session(struct access *access, ta_ctx *cx, const char **id)
{
    const char *path = access->session_file;
    struct stat file;
    if (stat(path, &file) != 0)
        return write_session(path, NULL) ? EXIT_DONE
                                         : complain(EXIT_FAILED, "cannot keep a session in %s: %s",
                                                    path, strerror(errno));
    const char *line = S_ISREG(file.st_mode) && file.st_size < 160 ? read_line(cx, path) : "?";
    if (!line)
        return EXIT_FAILED;
    if (*line && (strlen(line) != 64 || line[strspn(line, "0123456789abcdef")]))
        return complain(EXIT_FAILED, "%s is not a session's file; name a new one", path);
    access->has_session = *line;
    *id = *line ? line : NULL;
    return EXIT_DONE;
}

static const char *escaped(ta_ctx *cx, const char *text)
{
    const char *result = "";
    for (; *text; text++)
        result = strchr("%&,?", *text) ? ta_fmt(cx, "%s%%%02x", result, (unsigned char)*text)
                                       : ta_fmt(cx, "%s%c", result, *text);
    return result;
}

static const char *with_certificates(ta_ctx *cx, const struct invocation *invocation,
                                     const char *url)
{
    static const char *const names[] = {"ca", "pin", "cert", "key"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        const char *value = option_value(invocation, names[i]);
        if (value)
            url = ta_fmt(cx, "%s%c%s=%s", url, strchr(url, '?') ? '&' : '?', names[i],
                         escaped(cx, value));
    }
    return url;
}

static bool is_nats(const char *url)
{
    return strncasecmp(url, "nats://", 7) == 0;
}

/* As in ta_connect, a comma ends a URL only if a scheme follows it, and no further NATS server. */
static size_t size_of_first(const char *list)
{
    for (const char *comma = list; (comma = strchr(comma, ',')); comma++) {
        const char *word = comma + 1 + strspn(comma + 1, " ");
        const char *end = word;
        while (isalpha((unsigned char)*end))
            end++;
        if (end == word || *end != ':')
            continue;
        if (!is_nats(list) || !(is_nats(word) || (end[1] && end[1] != '/')))
            return (size_t)(comma - list);
    }
    return strlen(list);
}

/* Those of a list's servers that have options must all have the same. */
static const char *with_certificates_on_nats(ta_ctx *cx, const struct invocation *invocation,
                                             const char *servers)
{
    if (!strchr(servers, '?'))
        return with_certificates(cx, invocation, servers);
    const char *result = "";
    for (const char *rest = servers;; rest++) {
        size_t size = strcspn(rest, ",");
        const char *server = ta_fmt(cx, "%.*s", (int)size, rest);
        result = ta_fmt(cx, "%s%s%s", result, rest == servers ? "" : ",",
                        strchr(server, '?') ? with_certificates(cx, invocation, server) : server);
        if (!*(rest += size))
            return result;
    }
}

const char *access_urls(ta_ctx *cx, const struct invocation *invocation)
{
    const char *urls = "";
    for (const char *rest = invocation->operands[0];; rest++) {
        rest += *urls ? strspn(rest, " ") : 0;
        size_t size = size_of_first(rest);
        const char *url = ta_fmt(cx, "%.*s", (int)size, rest);
        url = (is_nats(url) ? with_certificates_on_nats : with_certificates)(cx, invocation, url);
        urls = ta_fmt(cx, "%s%s%s", urls, *urls ? "," : "", url);
        if (!*(rest += size))
            return urls;
    }
}

const char *access_token(ta_ctx *cx, const char *given)
{
    return *given == '@' ? read_line(cx, given + 1) : given;
}

int access_connect(struct access *access, ta_ctx *cx, const struct invocation *invocation,
                   uint32_t timeout_ms, ta_ref(void) *actor)
{
    const char *token = option_value(invocation, "token");
    const char *usual = getenv("TELLASK_TOKEN");
    ta_connect_options options = {.on_event = on_event, .user = access, .timeout_ms = timeout_ms};
    if (token)
        options.token = access_token(cx, token);
    else if (usual && *usual)
        options.token = usual;
    *access = (struct access){.session_file = option_value(invocation, "session")};
    const char *urls = invocation->operands[0];
    if (access->session_file && strstr(urls, "dialect=plain") && !strstr(urls, "transport=post"))
        return complain(EXIT_USAGE, "--session needs the native dialect, or ?transport=post");
    int status = token && !options.token ? EXIT_FAILED
                 : access->session_file  ? read_session(access, cx, &options.session)
                                         : EXIT_DONE;
    if (status == EXIT_DONE)
        *actor = ta_connect_with(cx, void, access_urls(cx, invocation), &options);
    return status;
}
