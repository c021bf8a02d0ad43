/*
 * URLs: which transport, where, and with what options.
 */
#ifndef NET_URL_H
#define NET_URL_H

#include "rpc/channel.h"

enum scheme { SCHEME_TCP, SCHEME_UNIX, SCHEME_STDIO, SCHEME_INPROC };

struct url {
    enum scheme scheme;
    char *text;        /* as given; it owns the memory of `place` too */
    const char *place; /* the host, path or name, with its escapes undone */
    uint16_t port;
    size_t port_at; /* where the port stands in the text */
    enum dialect_choice dialect;
    ta_format format;
    bool has_format;
    bool expands;
    unsigned mode;
};

/* On failure there is nothing to free. */
int tai_url_parse(struct url *url, const char *text, size_t size, struct error *error);
void tai_url_free(struct url *url);

/* The size of the first URL of a list. A comma ends one only if a scheme follows it. */
size_t tai_url_first(const char *list);

#endif
