/*
 * Parsing URLs. A URL names a transport, an address and options.
 */
#ifndef TRANSPORT_URL_H
#define TRANSPORT_URL_H

#include "http/fields.h"
#include "loop/loop.h"
#include "transport/url_nats.h"

#include <tellask/codec.h>

enum scheme { SCHEME_TCP, SCHEME_HTTP, SCHEME_NATS, SCHEME_UNIX, SCHEME_STDIO, SCHEME_INPROC };
enum http_transport { TRANSPORT_ANY, TRANSPORT_WEBSOCKET, TRANSPORT_POLL, TRANSPORT_POST };
enum dialect_choice { DIALECT_ANY, DIALECT_PLAIN, DIALECT_NATIVE };
enum url_use { URL_TO_LISTEN = 1, URL_TO_DIAL = 2 };

/* Whether its URLs name a host and a port. */
static inline bool scheme_has_port(enum scheme scheme)
{
    return scheme == SCHEME_TCP || scheme == SCHEME_HTTP;
}

/* Whether a link can be lost and dialed again. Then connections may resume, and need heartbeats. */
static inline bool scheme_can_redial(enum scheme scheme)
{
    return scheme != SCHEME_STDIO && scheme != SCHEME_INPROC;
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
    struct buffer settings;
    struct tls *tls; /* a client's, once it has been loaded */

    enum dialect_choice dialect_choice;
    enum http_transport transport;
    ta_format format;
    bool has_format;
    bool expands;
    bool compresses;
    bool may_resume;
    unsigned mode;
};

/* On failure there is nothing to free. */
SHARED int tai_url_parse(struct url *url, struct span text, enum url_use use, struct error *error);
SHARED void tai_url_free(struct url *url);

/* Returns the value of an option's occurrence number `index`, counting from 0; or NULL. */
SHARED const char *tai_url_setting(const struct url *url, const char *name, size_t index);

/*
 * Returns the URL for a listener's clients, with this port and without the private options. The
 * caller frees it. Returns NULL if memory runs out.
 */
char *tai_url_for_clients(const struct url *url, uint16_t port);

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
