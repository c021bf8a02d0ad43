/*
 * Resolves and rebases URLs.
 */
#include "web/urls.h"

#include <ctype.h>
#include <stdio.h>

const char *tai_address_of_path(struct build *build, const char *path)
{
    struct buffer address = {0};
    build_add(build, &address, build->config->prefix);
    build_add(build, &address, "/");
    for (const char *c = path; *c; c++) {
        char escape[4];
        bool is_plain = (uint8_t)*c < 0x80 && (isalnum((uint8_t)*c) || strchr("/-._~@+", *c));
        snprintf(escape, sizeof escape, is_plain ? "%c" : "%%%02X", (uint8_t)*c);
        build_add(build, &address, escape);
    }
    return tai_build_keep(build, &address);
}

/* Trims the URL, removes its line breaks, and turns backslashes in its path into slashes. */
static const char *clean(struct build *build, const char *url)
{
    struct buffer text = {0};
    bool is_path = true;
    for (const char *c = url; *c; c++) {
        is_path &= *c != '?' && *c != '#';
        if (!strchr("\t\n\r", *c) && (text.size > 0 || (uint8_t)*c > ' '))
            tai_build_put(build, &text, is_path && *c == '\\' ? "/" : c, 1);
    }
    while (text.size > 0 && text.bytes[text.size - 1] <= ' ')
        text.size--;
    return tai_build_keep(build, &text);
}

static bool is_elsewhere(const char *url)
{
    size_t scheme =
        strspn(url, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+-.");
    return (isalpha((uint8_t)*url) && url[scheme] == ':') || strncmp(url, "//", 2) == 0;
}

/* 1 for ".", 2 for "..", and 0 for any other. */
static unsigned dots_of(struct span part)
{
    unsigned dots = 0;
    for (; part.size > 0; dots++) {
        bool is_escaped = tai_span_begins(part, "%2e");
        if (!is_escaped && *span_text(part) != '.')
            return 0;
        part = span_from(part, is_escaped ? 3 : 1);
    }
    return dots <= 2 ? dots : 0;
}

/* Returns the length of the address up to and including its last slash. */
static size_t folder_size(const char *address)
{
    size_t size = strcspn(address, "?#");
    while (size > 0 && address[size - 1] != '/')
        size--;
    return size;
}

const char *tai_url_resolve(struct build *build, const char *base, const char *url)
{
    url = clean(build, url);
    if (!base || is_elsewhere(url))
        return NULL;
    if (strcspn(url, "?#") == 0)
        return tai_build_format(build, "%.*s%s", (int)strcspn(base, "?#"), base, url);
    struct buffer address = {0};
    tai_build_put(build, &address, base,
                  *url == '/' ? size_min(1, strlen(base)) : folder_size(base));
    for (url += *url == '/'; !build->has_failed; url++) {
        size_t size = strcspn(url, "/?#");
        unsigned dots = dots_of((struct span){url, size});
        if (dots == 0)
            tai_build_put(build, &address, url, size + (url[size] == '/'));
        if (dots == 2 && address.size > 1)
            for (address.size--; address.size > 1 && address.bytes[address.size - 1] != '/';)
                address.size--;
        url += size;
        if (*url != '/')
            break;
    }
    build_add(build, &address, url);
    return tai_build_keep(build, &address);
}

static const char *under_prefix(const struct build *build, const char *address)
{
    size_t size = strlen(build->config->prefix);
    bool is_ours =
        address && strncmp(address, build->config->prefix, size) == 0 && address[size] == '/';
    return is_ours ? address + size + 1 : NULL;
}

const char *tai_address_path(struct build *build, const char *address, struct source_location from)
{
    char path[PATH_BYTES];
    const char *rest = under_prefix(build, address);
    if (!rest)
        return NULL;
    if (tai_path_of_url(path, (struct span){rest, strcspn(rest, "?#")}))
        return tai_build_copy(build, span_of(path));
    tai_build_fail(build, from, "%s is a dotfile, or no name of a file; such are never served",
                   tai_quote(address, strlen(address)).text);
    return NULL;
}

/* Records the address, so that a pack includes its file. */
static void note(struct build *build, const char *address)
{
    char path[PATH_BYTES];
    const char *rest = under_prefix(build, address);
    if (!rest || !tai_path_of_url(path, (struct span){rest, strcspn(rest, "?#")}))
        return;
    const char *copy = tai_build_copy(build, span_of(path));
    tai_build_put(build, &build->named, (const void *)&copy, sizeof copy);
}

static const char *relative(struct build *build, const char *address, const char *to)
{
    size_t common = 0;
    size_t size = folder_size(to);
    for (size_t i = 0; i < size && to[i] == address[i]; i++)
        common = to[i] == '/' ? i + 1 : common;
    struct buffer url = {0};
    for (size_t i = common; i < size; i++)
        build_add(build, &url, to[i] == '/' ? "../" : "");
    address += common;
    if (url.size == 0 && (strcspn(address, "/?#") == 0 || is_elsewhere(address)))
        build_add(build, &url, "./");
    build_add(build, &url, address);
    return tai_build_keep(build, &url);
}

/* A fallback page is served at any address, so it cannot use relative URLs. */
const char *tai_url_rebase(struct build *build, const char *url, const char *from, const char *to)
{
    const char *cleaned = clean(build, url);
    const char *address = strcspn(cleaned, "?#") > 0 ? tai_url_resolve(build, from, url) : NULL;
    note(build, address);
    if (!address || *cleaned == '/' || from == to || build->has_failed)
        return url;
    if (*build->config->fallback || !to)
        return address;
    bool is_alike = folder_size(from) == folder_size(to) && strncmp(from, to, folder_size(to)) == 0;
    return is_alike ? url : relative(build, address, to);
}
