#include "net/url.h"

#include "base/text.h"

#include <stdlib.h>
#include <strings.h>
#include <tellask/heap.h>

static const char *const prefixes[] = {
    [SCHEME_TCP] = "tcp://",
    [SCHEME_UNIX] = "unix:",
    [SCHEME_STDIO] = "stdio:",
    [SCHEME_INPROC] = "inproc://",
};

/* These return what is wrong, or NULL. */

static const char *unescape(char *text)
{
    char *out = text;
    for (const char *in = text; *in; in++) {
        if (*in != '%') {
            *out++ = *in;
            continue;
        }
        int high = text_hex_digit(in[1]);
        int low = high < 0 ? -1 : text_hex_digit(in[2]);
        if (low < 0 || high + low == 0)
            return "a % must be followed by two hexadecimal digits, and not by 00";
        *out++ = (char)(high * 16 + low);
        in += 2;
    }
    *out = '\0';
    return NULL;
}

static bool read_number(const char *text, int base, unsigned long most, unsigned long *number)
{
    char *end;
    *number = strtoul(text, &end, base);
    return *text >= '0' && *text <= '9' && !*end && *number <= most;
}

static const char *parse_option(struct url *url, const char *option)
{
    unsigned long mode;
    if (strcmp(option, "dialect=plain") == 0)
        url->dialect = DIALECT_PLAIN;
    else if (strcmp(option, "dialect=native") == 0)
        url->dialect = DIALECT_NATIVE;
    else if (strcmp(option, "encoding=msgpack") == 0 || strcmp(option, "encoding=json") == 0)
        url->format = strcmp(option, "encoding=json") == 0 ? TA_JSON : TA_MSGPACK;
    else if (strcmp(option, "refs=keep") == 0 || strcmp(option, "refs=expand") == 0)
        url->expands = strcmp(option, "refs=expand") == 0;
    else if (url->scheme == SCHEME_UNIX && strncmp(option, "mode=", 5) == 0 &&
             read_number(option + 5, 8, 0777, &mode))
        url->mode = (unsigned)mode;
    else
        return "the options are dialect=plain|native, encoding=msgpack|json, refs=keep|expand "
               "and, for unix, mode=0600";
    url->has_format |= strncmp(option, "encoding=", 9) == 0;
    return NULL;
}

static const char *parse_query(struct url *url, char *query)
{
    const char *problem = NULL;
    char *rest;
    for (char *option = strtok_r(query, "&", &rest); option && !problem;
         option = strtok_r(NULL, "&", &rest))
        problem = parse_option(url, option);
    return problem;
}

static const char *parse_host(struct url *url, char **host, const char *start)
{
    char *place = *host;
    char *slash = strchr(place, '/');
    if (slash && slash[1])
        return "a tcp URL has no path";
    if (slash)
        *slash = '\0';

    char *colon = strrchr(place, ':');
    unsigned long port;
    if (!colon || !read_number(colon + 1, 10, UINT16_MAX, &port))
        return "it needs a port from 0 to 65535, as in tcp://localhost:7000";
    url->port = (uint16_t)port;
    url->port_at = (size_t)(colon + 1 - start);
    *colon = '\0';

    if (*place == '[' && colon - place > 2 && colon[-1] == ']') {
        colon[-1] = '\0';
        *host = place + 1;
        return NULL;
    }
    return strpbrk(place, ":[]") ? "an IPv6 address goes in brackets, as in tcp://[::1]:7000"
                                 : NULL;
}

static const char *parse(struct url *url, char *start)
{
    size_t scheme = 0;
    while (strncasecmp(start, prefixes[scheme], strlen(prefixes[scheme])) != 0)
        if (++scheme == count_of(prefixes))
            return "it must begin with tcp://, unix://, stdio: or inproc://";
    url->scheme = (enum scheme)scheme;

    char *place = start + strlen(prefixes[scheme]);
    char *query = strchr(place, '?');
    if (query)
        *query = '\0';
    const char *problem = query ? parse_query(url, query + 1) : NULL;
    if (problem)
        return problem;

    if (scheme == SCHEME_TCP)
        problem = parse_host(url, &place, start);
    else if (scheme != SCHEME_INPROC && strncmp(place, "//", 2) == 0)
        place += 2;
    url->place = place;
    if (scheme == SCHEME_STDIO && *place)
        return "nothing but options may follow stdio:";
    if ((scheme == SCHEME_UNIX || scheme == SCHEME_INPROC) && !*place)
        return "it needs a path or a name, as in unix:///run/app.sock or inproc://app";
    return problem ? problem : unescape(place);
}

int tai_url_parse(struct url *url, const char *text, size_t size, struct error *error)
{
    *url = (struct url){.mode = 0600, .text = ta_alloc(size_multiply(size_add(size, 1), 2))};
    if (!url->text)
        return tai_error_no_memory(error);
    memcpy(url->text, text, size);
    url->text[size] = '\0';
    const char *problem = parse(url, memcpy(url->text + size + 1, url->text, size + 1));
    if (!problem)
        return TA_OK;
    tai_url_free(url);
    return tai_error_set(error, TA_EINVAL, "bad URL %s: %s", tai_quote(text, size).text, problem);
}

void tai_url_free(struct url *url)
{
    ta_free(url->text);
    url->text = NULL;
}

size_t tai_url_first(const char *list)
{
    for (const char *comma = list; (comma = strchr(comma, ',')); comma++) {
        const char *next = comma + 1 + strspn(comma + 1, " ");
        size_t letters = strspn(next, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ");
        if (letters > 0 && next[letters] == ':')
            return (size_t)(comma - list);
    }
    return strlen(list);
}
