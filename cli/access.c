/*
 * Connects with the command's token, certificates and session.
 *
 * - $TELLASK_TOKEN and a session id are sent only to the origins that they are meant for.
 */
#include "access.h"

#include "file.h"
#include "session_file.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <stdlib.h>

/* Returns the file's first line, trimmed. On failure it prints an error and returns NULL. */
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

/* As in ta_connect, a comma ends a URL only if a scheme follows that is not another NATS server. */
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

/* Every server in a NATS list that has options must have the same ones. */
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

static const char *origins_on_nats(ta_ctx *cx, const char *servers)
{
    const char *origins = "";
    for (const char *rest = servers;; rest++) {
        rest += strspn(rest, " ");
        size_t size = strcspn(rest, ",");
        const char *url = ta_fmt(cx, "%s%.*s", is_nats(rest) ? "" : "nats://", (int)size, rest);
        origins = ta_fmt(cx, "%s%s%s", origins, *origins ? "," : "", origin_of(cx, url));
        if (!*(rest += size))
            return origins;
    }
}

/* Removes the first URL from a list, and returns its origin. The list is NULL after the last. */
static const char *take_origin(ta_ctx *cx, const char **urls)
{
    const char *start = *urls + strspn(*urls, " ");
    size_t size = size_of_first(start);
    const char *url = ta_fmt(cx, "%.*s", (int)size, start);
    *urls = start[size] ? start + size + 1 : NULL;
    return is_nats(url) ? origins_on_nats(cx, url) : origin_of(cx, url);
}

/* A connection may resume at any URL of its list, so a session belongs to the whole list. */
static const char *origins_of(ta_ctx *cx, const char *urls)
{
    const char *origins = take_origin(cx, &urls);
    while (urls)
        origins = ta_fmt(cx, "%s,%s", origins, take_origin(cx, &urls));
    return origins;
}

/* `host` may be followed by a port or a path. */
static bool is_loopback(ta_ctx *cx, const char *host)
{
    struct in_addr address;
    const char *name = ta_fmt(cx, "%.*s", (int)strcspn(host, ":/"), host);
    return strncmp(host, "[::1]", strlen("[::1]")) == 0 || strcmp(name, "localhost") == 0 ||
           (inet_pton(AF_INET, name, &address) == 1 && ntohl(address.s_addr) >> 24 == 127);
}

/* An origin on NATS has a host for each of its servers. */
static bool is_local(ta_ctx *cx, const char *origin)
{
    if (strncmp(origin, "unix:", strlen("unix:")) == 0 || strcmp(origin, "stdio:") == 0)
        return true;
    const char *slashes = strstr(origin, "://");
    bool has_host = slashes;
    while (slashes && is_loopback(cx, slashes + strlen("://")))
        slashes = strstr(slashes + 1, "://");
    return has_host && !slashes;
}

static bool is_among(ta_ctx *cx, const char *origin, const char *urls)
{
    while (urls)
        if (strcmp(take_origin(cx, &urls), origin) == 0)
            return true;
    return false;
}

/* Returns the first origin in the list that $TELLASK_TOKEN is not meant for, or NULL. */
static const char *origin_without_token(ta_ctx *cx, const char *urls)
{
    const char *meant = getenv("TELLASK_TOKEN_ORIGINS");
    while (urls) {
        const char *origin = take_origin(cx, &urls);
        if (meant && *meant ? !is_among(cx, origin, meant) : !is_local(cx, origin))
            return origin;
    }
    return NULL;
}

void access_explain_refusal(const struct access *access, ta_ctx *cx)
{
    if (access->withholds_token)
        print_error(EXIT_DONE,
                    "$TELLASK_TOKEN was not sent; if it is for this server, add %s to "
                    "$TELLASK_TOKEN_ORIGINS",
                    origin_without_token(cx, access->urls));
}

static void on_event(void *user, ta_ctx *cx, const ta_event *event)
{
    struct access *access = user;
    if (event->kind != TA_EVENT_SESSION || !access->session_file)
        return;
    access->has_session = event->session != NULL;
    access->has_failed |=
        !session_file_write(cx, access->session_file, origins_of(cx, access->urls), event->session);
}

int access_connect(struct access *access, ta_ctx *cx, const struct invocation *invocation,
                   uint32_t timeout_ms, ta_ref(void) *actor)
{
    const char *token = option_value(invocation, "token");
    const char *usual = getenv("TELLASK_TOKEN");
    ta_connect_options options = {.on_event = on_event, .user = access, .timeout_ms = timeout_ms};
    const char *urls = invocation->operands[0];
    *access = (struct access){.urls = urls, .session_file = option_value(invocation, "session")};
    if (token) {
        options.token = access_token(cx, token);
    } else if (usual && *usual) {
        access->withholds_token = origin_without_token(cx, urls);
        options.token = access->withholds_token ? NULL : usual;
    }
    if (access->session_file && strstr(urls, "dialect=plain") && !strstr(urls, "transport=post"))
        return print_error(EXIT_USAGE, "--session needs the native dialect, or ?transport=post");
    if (token && !options.token)
        return EXIT_FAILED;
    if (access->session_file &&
        !session_file_read(cx, access->session_file, origins_of(cx, urls), &options.session))
        return EXIT_FAILED;
    access->has_session = options.session != NULL;
    *actor = ta_connect_with(cx, void, access_urls(cx, invocation), &options);
    return EXIT_DONE;
}
