/*
 * The URL that a listener shows to its clients. It has the real port, and no private option.
 */
#ifndef TRANSPORT_PUBLIC_URL_H
#define TRANSPORT_PUBLIC_URL_H

#include "transport/url.h"

/* The caller frees the result, which is NULL if memory runs out. */
char *tai_url_for_clients(const struct url *url, uint16_t port);

/* The same for a listener on an inherited socket. `name` and `port` are its acceptor's. */
char *tai_url_for_inherited(const struct url *url, const char *name, uint16_t port);

#endif
