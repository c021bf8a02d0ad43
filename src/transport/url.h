/*
 * URLs: which transport, where, and with what options.
 */
#ifndef TRANSPORT_URL_H
#define TRANSPORT_URL_H

#include "http/fields.h"
#include "loop/loop.h"

#include <tellask/codec.h>

enum scheme { SCHEME_TCP, SCHEME_HTTP, SCHEME_NATS, SCHEME_UNIX, SCHEME_STDIO, SCHEME_INPROC };
enum transport { TRANSPORT_ANY, TRANSPORT_WEBSOCKET, TRANSPORT_POLL, TRANSPORT_POST };
enum dialect_choice { DIALECT_ANY, DIALECT_PLAIN, DIALECT_NATIVE };
enum url_use { URL_TO_LISTEN = 1, URL_TO_DIAL = 2 };

struct url {
    enum scheme scheme;
    bool is_secure;
    char *text;        /* as given; it owns the memory of the other texts too */
    const char *place; /* the host, path or name, with its escapes undone */
    uint16_t port;
    struct span authority; /* in the text */
    struct span path;      /* likewise, or "/" */
    const char *login;     /* for NATS: what stood before an @, and is not in the text; or NULL */
    struct buffer settings;
    struct tls *tls; /* a client's, once it has been loaded */

    enum dialect_choice dialect;
    enum transport transport;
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

/* The value that an option has the index-th time; or NULL. */
SHARED const char *tai_url_setting(const struct url *url, const char *name, size_t index);

/* A listener's URL for its clients: with this port, and without its own options. NULL on failure.
 */
char *tai_url_show(const struct url *url, uint16_t port);

/* Undoes percent escapes in place. Gives NULL, or what is wrong. */
SHARED const char *tai_url_unescape(char *text);

/* In url_nats.c. There `place` is the service, and `authority` lists the servers. */

static inline bool url_is_nats(struct span text)
{
    return text.size >= 7 && span_is((struct span){text.bytes, 7}, "nats://");
}

/*
 * Writes a list of nats:// URLs as one, without its login, and that apart. Each has room for the
 * list. Gives NULL, or what is wrong.
 */
const char *tai_url_join_nats(struct span list, char *joined, char *login);

/* Takes the first of `servers` off, as "tcp://host:port". False if it is too long. */
enum { MAX_SERVER_URL = 280 };
SHARED bool tai_url_next_server(struct span *servers, char out[MAX_SERVER_URL]);

/* Whether it can be a service's name; or, with dots, a subject without wildcards. */
SHARED bool tai_url_is_name(const char *name, bool has_dots);

/*
 * The size of the first URL of a list. A comma ends one only if a scheme follows it; and URLs of
 * NATS that follow each other are one.
 */
SHARED size_t tai_url_first(const char *list);

/* How much of its text an error may show. On NATS, an option may hold a login by mistake. */
static inline int url_size_to_report(const struct url *url)
{
    return (int)size_min(strcspn(url->text, url->scheme == SCHEME_NATS ? "?" : ""), 200);
}

#endif
