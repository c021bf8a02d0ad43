/*
 * nats:// URLs. One URL may list several servers, and may hold a login that must never be shown.
 *
 * In a parsed one, `place` is the service and `authority` is the list of servers.
 */
#ifndef TRANSPORT_URL_NATS_H
#define TRANSPORT_URL_NATS_H

#include "http/fields.h"

static inline bool url_is_nats(struct span text)
{
    return text.size >= 7 && span_is((struct span){text.bytes, 7}, "nats://");
}

/*
 * Joins a list of nats:// URLs into one URL without a login, and writes the login to `login`. Both
 * outputs must have room for the list. Returns what is wrong, or NULL.
 */
const char *tai_url_join_nats(struct span list, char *joined, char *login);

enum { MAX_SERVER_URL = 280 };

/* Removes the first server, and writes it as "tcp://host:port". Returns false if it is too long. */
SHARED bool tai_url_next_server(struct span *servers, char out[MAX_SERVER_URL]);

/* Whether this is a valid service name or, with `has_dots`, a subject without wildcards. */
SHARED bool tai_url_is_name(const char *name, bool has_dots);

#endif
