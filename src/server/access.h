/*
 * A listener's access settings: its token, its limits for guests and the proxies that it trusts.
 */
#ifndef SERVER_ACCESS_H
#define SERVER_ACCESS_H

#include "server/listener.h"

/* Reads the settings from the listener's URL and options. A failure sets ta_last_error. */
int tai_listener_read_access(struct listener *listener);

/* Whether the URL's option `proxy` covers this peer's address. */
bool tai_listener_trusts(const struct listener *listener, const struct pipe_peer *proxy);

/* Sets the address of `peer`, with port 0. Returns false if the text is not an IP address. */
bool tai_peer_parse_address(struct host *host, struct span text, struct pipe_peer *peer);

#endif
