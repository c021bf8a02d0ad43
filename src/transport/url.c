#include "transport/url.h"

#include "base/features.h"
#include "base/secret.h"
#include "base/text.h"
#include "transport/tls.h"

#include <stdlib.h>
#include <strings.h>
#include <tellask/heap.h>

static const struct {
    const char *prefix;
    enum scheme scheme;
    bool is_secure;
} prefixes[] = {
    {"tcp://", SCHEME_TCP, false},       {"tls://", SCHEME_TCP, true},
    {"http://", SCHEME_HTTP, false},     {"https://", SCHEME_HTTP, true},
    {"ws://", SCHEME_HTTP, false},       {"wss://", SCHEME_HTTP, true},
    {"unix:", SCHEME_UNIX, false},       {"stdio:", SCHEME_STDIO, false},
    {"inproc://", SCHEME_INPROC, false}, {"nats://", SCHEME_NATS, false},
    {"fd:", SCHEME_FD, false},
};

enum {
    FOR_BOTH = URL_TO_LISTEN | URL_TO_DIAL,
    NEEDS_HTTP = 4,
    NEEDS_TLS = 8,
    NEEDS_UNIX = 16,
    IS_PRIVATE = 32, /* left out of the URL that a listener shows */
    REPEATS = 64,
    NEEDS_NATS = 128,
    NEEDS_PORT = 256,
};

static const struct option_rule {
    const char *name;
    const char *choices; /* NULL for any text */
    unsigned flags;
} rules[] = {
    {"dialect", "plain|native", FOR_BOTH},
    {"encoding", "msgpack|json", FOR_BOTH},
    {"refs", "keep|expand", FOR_BOTH},
    {"resume", "on|off", FOR_BOTH},
    {"mode", NULL, FOR_BOTH | NEEDS_UNIX},
    {"group", NULL, FOR_BOTH | NEEDS_UNIX | IS_PRIVATE},
    {"owner", NULL, URL_TO_DIAL | NEEDS_UNIX},
    {"fd", NULL, URL_TO_LISTEN | NEEDS_PORT},
    {"compress", "on|off", FOR_BOTH | NEEDS_HTTP},
    {"transport", "websocket|poll|post", URL_TO_DIAL | NEEDS_HTTP},
    {"token_file", NULL, URL_TO_LISTEN | IS_PRIVATE},
    {"cert", NULL, FOR_BOTH | NEEDS_TLS | IS_PRIVATE},
    {"key", NULL, FOR_BOTH | NEEDS_TLS | IS_PRIVATE},
    {"ca", NULL, FOR_BOTH | NEEDS_TLS | IS_PRIVATE},
    {"pin", NULL, URL_TO_DIAL | NEEDS_TLS},
    {"client_cert", "required|optional", URL_TO_LISTEN | NEEDS_TLS | IS_PRIVATE},
    {"host", NULL, URL_TO_LISTEN | NEEDS_HTTP | IS_PRIVATE | REPEATS},
    {"origin", NULL, URL_TO_LISTEN | NEEDS_HTTP | IS_PRIVATE | REPEATS},
    {"proxy", NULL, URL_TO_LISTEN | NEEDS_HTTP | IS_PRIVATE | REPEATS},
    {"cookie", NULL, URL_TO_LISTEN | NEEDS_HTTP | IS_PRIVATE},
    {"creds", NULL, FOR_BOTH | NEEDS_NATS | IS_PRIVATE},
    {"tls", "on", FOR_BOTH | NEEDS_NATS},
    {"inbox", NULL, FOR_BOTH | NEEDS_NATS | IS_PRIVATE},
    {"route", "spread|key|standby|first|all", URL_TO_DIAL | NEEDS_NATS},
    {"by", NULL, URL_TO_DIAL | NEEDS_NATS},
    {"instance", NULL, URL_TO_DIAL | NEEDS_NATS},
};

struct setting {
    const struct option_rule *rule;
    const char *value;
};

static const struct option_rule *rule_of(struct span name)
{
    for (size_t i = 0; i < count_of(rules); i++)
        if (text_is(name.bytes, name.size, rules[i].name))
            return &rules[i];
    return NULL;
}

bool tai_url_option_is_public(struct span name)
{
    const struct option_rule *rule = rule_of(name);
    return rule && !(rule->flags & IS_PRIVATE);
}

const char *tai_url_setting(const struct url *url, const char *name, size_t index)
{
    for (size_t i = 0; i < buffer_count(&url->settings, struct setting); i++) {
        const struct setting *setting = &buffer_items(&url->settings, struct setting)[i];
        if (strcmp(setting->rule->name, name) == 0 && index-- == 0)
            return setting->value;
    }
    return NULL;
}

static bool is_set_to(const struct url *url, const char *name, const char *value)
{
    const char *given = tai_url_setting(url, name, 0);
    return given && strcmp(given, value) == 0;
}

/* Parsing. A function that returns a text returns what is wrong, or NULL. */

const char *tai_url_unescape(char *text)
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

static bool is_choice(const char *choices, const char *value)
{
    for (struct span rest = span_of(choices); rest.size > 0;) {
        struct span choice = tai_span_cut(&rest, '|');
        if (text_is(choice.bytes, choice.size, value))
            return true;
    }
    return false;
}

static const char *check_option(const struct url *url, const struct option_rule *rule,
                                enum url_use use)
{
    bool is_nats = url->scheme == SCHEME_NATS;
    if (is_nats && (rule->flags & NEEDS_TLS))
        use = URL_TO_DIAL; /* a listener on NATS is a client of the NATS server */
    if ((rule->flags & NEEDS_NATS) && !is_nats)
        return "is for nats://";
    if (!(rule->flags & use))
        return use == URL_TO_DIAL ? "is for a listener" : "is for a client";
    if ((rule->flags & NEEDS_HTTP) && url->scheme != SCHEME_HTTP)
        return "is for http:// and https://";
    if ((rule->flags & NEEDS_TLS) && !url->is_secure && !is_nats)
        return "is for tls:// and https://";
    if ((rule->flags & NEEDS_PORT) && !scheme_has_port(url->scheme))
        return "is for tcp://, tls://, http:// and https://";
    return !(rule->flags & REPEATS) && tai_url_setting(url, rule->name, 0) ? "is given twice"
                                                                           : NULL;
}

static int parse_option(struct url *url, char *option, enum url_use use, struct error *error)
{
    struct span name = {option, strcspn(option, "=")};
    const struct option_rule *rule = rule_of(name);
    char *value = option + name.size + (option[name.size] == '=');
    if (!rule)
        return tai_error_set(
            error, TA_EINVAL,
            "there is no option %s; the options are dialect, encoding, refs, "
            "resume, mode, group, owner, fd, compress, transport, token_file, cert, key, ca, pin, "
            "client_cert, host, origin, proxy, cookie, creds, tls, inbox, route, by and instance",
            tai_quote(name.bytes, name.size).text);
    if (check_option(url, rule, use))
        return tai_error_set(error, TA_EINVAL, "%s %s", rule->name, check_option(url, rule, use));

    /* Options after a second ? would become part of this value, even ones for a token or TLS. */
    if (strchr(value, '?'))
        return tai_error_set(error, TA_EINVAL,
                             "a second ? follows %s; join options with &, or write %%3F",
                             rule->name);
    const char *problem = tai_url_unescape(value);
    if (problem)
        return tai_error_set(error, TA_EINVAL, "%s", problem);
    if (!*value || (rule->choices && !is_choice(rule->choices, value)))
        return tai_error_set(error, TA_EINVAL, "write %s=%s", rule->name,
                             rule->choices ? rule->choices : " and its value");
    return tai_buffer_append(&url->settings, &(struct setting){rule, value}, sizeof(struct setting))
               ? TA_OK
               : tai_error_no_memory(error);
}

/* Whether such an option fits depends on fd=, which may come after it. */
static int check_unix_options(const struct url *url, enum url_use use, struct error *error)
{
    bool may_be_unix = url->scheme == SCHEME_UNIX || (url->inherited && use == URL_TO_LISTEN);
    for (size_t i = 0; i < count_of(rules); i++)
        if ((rules[i].flags & NEEDS_UNIX) && !may_be_unix && tai_url_setting(url, rules[i].name, 0))
            return tai_error_set(error, TA_EINVAL, "%s is for unix://", rules[i].name);
    if (tai_url_setting(url, "owner", 0) && !url->is_abstract)
        return tai_error_set(error, TA_EINVAL, "owner is for an abstract socket, as in unix:@app");
    return TA_OK;
}

static const char *apply_settings(struct url *url, enum url_use use)
{
    const char *text = tai_url_setting(url, "mode", 0);
    unsigned long mode = tai_url_setting(url, "group", 0) ? 0660 : 0600;
    if (text && !read_number(text, 8, 0777, &mode))
        return "a mode is octal, as in mode=0600";
    url->mode = (unsigned)mode;
    url->has_format = tai_url_setting(url, "encoding", 0);
    url->format = is_set_to(url, "encoding", "json") ? TA_JSON : TA_MSGPACK;
    url->expands = is_set_to(url, "refs", "expand");
    url->compresses = is_set_to(url, "compress", "on");
    url->inherited = tai_url_setting(url, "fd", 0);
    url->may_resume =
        !is_set_to(url, "resume", "off") &&
        (scheme_can_redial(url->scheme) || (url->scheme == SCHEME_FD && use == URL_TO_LISTEN));
    url->transport = is_set_to(url, "transport", "websocket") ? TRANSPORT_WEBSOCKET
                     : is_set_to(url, "transport", "poll")    ? TRANSPORT_POLL
                     : is_set_to(url, "transport", "post")    ? TRANSPORT_POST
                                                              : TRANSPORT_ANY;
    bool is_native = is_set_to(url, "dialect", "native");
    bool is_plain = is_set_to(url, "dialect", "plain") || url->transport == TRANSPORT_POST;
    url->dialect_choice = is_plain ? DIALECT_PLAIN : is_native ? DIALECT_NATIVE : DIALECT_ANY;
    return is_plain && is_native ? "transport=post has only the plain dialects" : NULL;
}

/* Whether the text can go into the head of an HTTP request without escapes. */
static bool is_visible(struct span text)
{
    for (size_t i = 0; i < text.size; i++)
        if (span_text(text)[i] <= ' ' || span_text(text)[i] > '~' || span_text(text)[i] == '#')
            return false;
    return true;
}

static const char *parse_host(struct url *url, char **host, const char *start)
{
    char *place = *host;
    size_t size = strcspn(place, "/");
    url->authority = (struct span){url->text + (place - start), size};
    url->path = place[size] ? (struct span){span_text(url->authority) + size, strlen(place + size)}
                            : span_of("/");
    if (url->scheme == SCHEME_TCP && url->path.size > 1)
        return "a tcp or tls URL has no path";
    if (url->scheme == SCHEME_HTTP && (!is_visible(url->authority) || !is_visible(url->path)))
        return "spaces, # and what is not ASCII need percent escapes";
    if (memchr(place, '@', size))
        return "it cannot hold a name or a password; use a token";
    place[size] = '\0';

    char *colon = size > 0 && place[size - 1] == ']' ? NULL : strrchr(place, ':');
    unsigned long port = url->is_secure ? 443 : 80;
    bool needs_port = url->scheme == SCHEME_TCP && !url->inherited;
    if (colon ? !read_number(colon + 1, 10, UINT16_MAX, &port) : needs_port)
        return "it needs a port from 0 to 65535, as in tcp://localhost:7000";
    url->port = (uint16_t)port;
    char *end = colon ? colon : place + size;
    *end = '\0';

    if (*place == '[' && end - place > 2 && end[-1] == ']') {
        end[-1] = '\0';
        *host = place + 1;
        return NULL;
    }
    return strpbrk(place, ":[]") ? "an IPv6 address goes in brackets, as in tcp://[::1]:7000"
                                 : NULL;
}

static const char *check_servers(struct span servers)
{
    do {
        char text[MAX_SERVER_URL];
        struct url one = {.scheme = SCHEME_TCP, .text = text};
        char *host = text + strlen("tcp://");
        if (!tai_url_next_server(&servers, text) || parse_host(&one, &host, text) || one.port == 0)
            return "a server is a host and perhaps a port, as in "
                   "nats://localhost:4222,[::1]/orders";
    } while (servers.size > 0);
    return NULL;
}

static const char *parse_service(struct url *url, const char *place, const char *start)
{
    size_t size = strcspn(place, "/");
    url->authority = (struct span){url->text + (place - start), size};
    url->place = place + size + (place[size] == '/');
    url->is_secure = tai_url_setting(url, "tls", 0) || tai_url_setting(url, "ca", 0) ||
                     tai_url_setting(url, "pin", 0) || tai_url_setting(url, "cert", 0);
    const char *inbox = tai_url_setting(url, "inbox", 0);
    const char *instance = tai_url_setting(url, "instance", 0);
    if ((*url->place && !tai_url_is_name(url->place, true)) ||
        (inbox && !tai_url_is_name(inbox, true)))
        return "a name on NATS has up to 200 letters, digits, - and _";
    if (instance && !tai_hex_read(span_of(instance), &(uint64_t){0}, sizeof(uint64_t)))
        return "an instance is 16 hexadecimal digits, as tellask services shows them";
    if (instance ? tai_url_setting(url, "route", 0) || tai_url_setting(url, "by", 0)
                 : tai_url_setting(url, "by", 0) && !is_set_to(url, "route", "key"))
        return "by goes with route=key, and instance with neither";
    if (url->login && tai_url_setting(url, "creds", 0))
        return "give a login or creds, not both";
    return is_visible(url->authority) ? check_servers(url->authority)
                                      : "a server's name is ASCII, without spaces";
}

static const char *parse_place(struct url *url, char *place, const char *start)
{
    enum scheme scheme = url->scheme;
    if (scheme == SCHEME_NATS)
        return parse_service(url, place, start);
    const char *problem = scheme_has_port(scheme) ? parse_host(url, &place, start) : NULL;
    if ((scheme == SCHEME_UNIX || scheme_is_inherited(scheme)) && strncmp(place, "//", 2) == 0)
        place += 2;
    url->place = place;
    url->is_abstract = scheme == SCHEME_UNIX && *place == '@';
    if (url->is_abstract && !place[1])
        return "an abstract socket needs a name, as in unix:@app";
    if (scheme == SCHEME_FD)
        url->inherited = place;
    if (scheme == SCHEME_FD && (!*place || *place == '-' || strchr(place, '/')))
        return "it needs a descriptor's number or name, as in fd:3; for HTTP, write "
               "http://localhost/path?fd=3";
    if (scheme == SCHEME_STDIO && *place)
        return "nothing but options may follow stdio:";
    if ((scheme == SCHEME_UNIX || scheme == SCHEME_INPROC) && !*place)
        return "it needs a path or a name, as in unix:///run/app.sock or inproc://app";
    return problem ? problem : tai_url_unescape(place);
}

/* Returns what the URL needs and this build lacks, or NULL. */
static const char *missing_feature(const struct url *url)
{
    if (url->is_secure && !HAS_TLS)
        return TLS_ABSENT;
    if (url->scheme == SCHEME_HTTP && !HAS_HTTP)
        return HTTP_ABSENT;
    if (url->compresses && !HAS_ZLIB)
        return ZLIB_ABSENT;
    return NULL;
}

static int parse(struct url *url, char *start, enum url_use use, struct error *error)
{
    size_t kind = 0;
    while (strncasecmp(start, prefixes[kind].prefix, strlen(prefixes[kind].prefix)) != 0)
        if (++kind == count_of(prefixes))
            return tai_error_set(error, TA_EINVAL,
                                 "it must begin with tcp://, tls://, http://, https://, unix://, "
                                 "fd:, stdio:, inproc:// or nats://");
    url->scheme = prefixes[kind].scheme;
    url->is_secure = prefixes[kind].is_secure;

    char *place = start + strlen(prefixes[kind].prefix);
    char *query = place + strcspn(place, "?");
    if (*query)
        *query++ = '\0';
    char *rest;
    for (char *option = strtok_r(query, "&", &rest); option; option = strtok_r(NULL, "&", &rest))
        if (parse_option(url, option, use, error) != TA_OK)
            return error->view.code;
    const char *problem = apply_settings(url, use);
    problem = problem ? problem : parse_place(url, place, start);
    problem = problem ? problem : missing_feature(url);
    return problem ? tai_error_set(error, TA_EINVAL, "%s", problem)
                   : check_unix_options(url, use, error);
}

int tai_url_parse(struct url *url, struct span text, enum url_use use, struct error *error)
{
    size_t size = text.size;
    *url = (struct url){.text = ta_alloc(size_multiply(size_add(size, 1), 2 + url_is_nats(text)))};
    if (!url->text)
        return tai_error_no_memory(error);
    memcpy(url->text, text.bytes, size);
    url->text[size] = '\0';
    bool may_be_secret = strchr(url->text, '@') || strstr(url->text, "token=") ||
                         (url_is_nats(text) && strchr(url->text, '?'));
    char *copy = url->text + size + 1;
    const char *problem = NULL;
    if (url_is_nats(text)) {
        char *login = copy + size + 1;
        problem = tai_url_join_nats(text, url->text, login);
        url->login = !problem && *login ? login : NULL;
        problem = problem ? problem : tai_url_unescape(memcpy(copy, login, size + 1));
    }
    int status = problem ? tai_error_set(error, TA_EINVAL, "%s", problem)
                         : parse(url, memcpy(copy, url->text, size + 1), use, error);
    if (status == TA_OK)
        return TA_OK;
    tai_url_free(url);
    return may_be_secret ? tai_error_prefix(error, "bad URL")
                         : tai_error_prefix(error, "bad URL %s", tai_quote(text.bytes, size).text);
}

void tai_url_free(struct url *url)
{
    tai_tls_release(url->tls);
    url->tls = NULL;
    tai_buffer_free(&url->settings);
    ta_free(url->text);
    url->text = NULL;
}

/* Addresses. */

static void set_access(const struct url *url, struct address *address)
{
    address->mode = url->mode;
    address->group = tai_url_setting(url, "group", 0);
    address->has_access = address->group || tai_url_setting(url, "mode", 0);
}

struct address tai_url_unix_address(const struct url *url)
{
    struct address address = {.family = ADDRESS_UNIX,
                              .path = url->place,
                              .owner = tai_url_setting(url, "owner", 0),
                              .is_abstract = url->is_abstract};
    set_access(url, &address);
    return address;
}

int tai_url_find_inherited(const struct url *url, struct host *host, struct addresses *found,
                           struct error *error)
{
    if (!host->find_inherited)
        return tai_error_set(error, TA_EINVAL, "a simulated host has no descriptors");
    int status = host->find_inherited(host, url->inherited, found, error);
    for (size_t i = 0; status == TA_OK && i < found->count; i++)
        set_access(url, &found->items[i]);
    return status;
}

size_t tai_url_first(const char *list)
{
    bool is_nats = url_is_nats(span_of(list));
    for (const char *comma = list; (comma = strchr(comma, ',')); comma++) {
        const char *next = comma + 1 + strspn(comma + 1, " ");
        size_t letters = strspn(next, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ");
        bool is_server =
            is_nats && (url_is_nats(span_of(next)) ||
                        (next[letters] == ':' && next[letters + 1] && next[letters + 1] != '/'));
        if (letters > 0 && next[letters] == ':' && !is_server)
            return (size_t)(comma - list);
    }
    return strlen(list);
}
