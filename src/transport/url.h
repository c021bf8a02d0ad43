/*
 * Parsing URLs. A URL names a transport, an address and options.
 */
#ifndef TRANSPORT_URL_H
#define TRANSPORT_URL_H

#include "http/fields.h"
#include "loop/loop.h"
#include "transport/url_nats.h"

#include <tellask/codec.h>

enum scheme {
    SCHEME_TCP,
    SCHEME_HTTP,
    SCHEME_NATS,
    SCHEME_UNIX,
    SCHEME_STDIO,
    SCHEME_INPROC,
    SCHEME_FD
};
enum http_transport { TRANSPORT_ANY, TRANSPORT_WEBSOCKET, TRANSPORT_POLL, TRANSPORT_POST };
enum dialect_choice { DIALECT_ANY, DIALECT_PLAIN, DIALECT_NATIVE };
enum url_use { URL_TO_LISTEN = 1, URL_TO_DIAL = 2 };

/* Whether its URLs name a host and a port. */
static inline bool scheme_has_port(enum scheme scheme)
{
    return scheme == SCHEME_TCP || scheme == SCHEME_HTTP;
}

/* Whether its URLs name one connection that the process already has, when they are dialed. */
static inline bool scheme_is_inherited(enum scheme scheme)
{
    return scheme == SCHEME_STDIO || scheme == SCHEME_FD;
}

/* Whether a link can be lost and dialed again. Then connections may resume, and need heartbeats. */
static inline bool scheme_can_redial(enum scheme scheme)
{
    return !scheme_is_inherited(scheme) && scheme != SCHEME_INPROC;
}

struct url {
    enum scheme scheme;
    bool is_secure;
    char *text;        /* as given; it owns the memory of the other texts too */
    const char *place; /* the host, path or name, with its escapes undone */
    uint16_t port;
    struct span authority; /* in the text */
    struct span path;      /* in the text, or "/" */
    const char *login;     /* on NATS: the part before the @, removed from `text`; or NULL */
    const char *inherited; /* the number or name after fd: or fd=; or NULL */
    struct buffer settings;
    struct tls *tls; /* a client's, once it has been loaded */

    enum dialect_choice dialect_choice;
    enum http_transport transport;
    ta_format format;
    bool has_format;
    bool expands;
    bool compresses;
    bool may_resume;
    bool is_abstract; /* the place is "@name" */
    unsigned mode;
};

/* On failure there is nothing to free. */
SHARED int tai_url_parse(struct url *url, struct span text, enum url_use use, struct error *error);
SHARED void tai_url_free(struct url *url);

/* Returns the value of an option's occurrence number `index`, counting from 0; or NULL. */
SHARED const char *tai_url_setting(const struct url *url, const char *name, size_t index);

/* Whether a listener's clients may see the option. */
bool tai_url_option_is_public(struct span name);

/* Returns the address of a unix: URL. It points into the URL. */
struct address tai_url_unix_address(const struct url *url);

/* Gives the addresses of the inherited sockets that the URL names. They point into the URL. */
int tai_url_find_inherited(const struct url *url, struct host *host, struct addresses *found,
                           struct error *error);

/* Decodes percent escapes in place. Returns what is wrong, or NULL. */
SHARED const char *tai_url_unescape(char *text);

/*
 * Returns the length of the first URL in a list. A comma ends a URL only if a scheme follows it.
 * Consecutive nats:// URLs count as one.
 */
size_t tai_url_first(const char *list);

/* How much of the text an error may show. On NATS, an option may hold a login by mistake. */
static inline int url_size_to_report(const struct url *url)
{
    return (int)size_min(strcspn(url->text, url->scheme == SCHEME_NATS ? "?" : ""), 200);
}

#endif
