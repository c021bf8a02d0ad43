/*
 * URLs: which transport, where, and with what options.
 */
#ifndef NET_URL_H
#define NET_URL_H

#include "http/fields.h"
#include "rpc/channel.h"

enum scheme { SCHEME_TCP, SCHEME_HTTP, SCHEME_UNIX, SCHEME_STDIO, SCHEME_INPROC };
enum transport { TRANSPORT_ANY, TRANSPORT_WEBSOCKET, TRANSPORT_POLL, TRANSPORT_POST };
enum url_use { URL_TO_LISTEN = 1, URL_TO_DIAL = 2 };

struct url {
    enum scheme scheme;
    bool is_secure;
    char *text;        /* as given; it owns the memory of the other texts too */
    const char *place; /* the host, path or name, with its escapes undone */
    uint16_t port;
    struct span authority; /* in the text */
    struct span path;      /* likewise, or "/" */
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
int tai_url_parse(struct url *url, struct span text, enum url_use use, struct error *error);
void tai_url_free(struct url *url);

/* The value that an option has the index-th time; or NULL. */
const char *tai_url_setting(const struct url *url, const char *name, size_t index);

/* A listener's URL for its clients: with this port, and without its own options. NULL on failure.
 */
char *tai_url_show(const struct url *url, uint16_t port);

/* The size of the first URL of a list. A comma ends one only if a scheme follows it. */
size_t tai_url_first(const char *list);

#endif
