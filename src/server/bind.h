/*
 * Binding a listener to a listening socket: a new one, or that of another listener on its port.
 */
#ifndef SERVER_BIND_H
#define SERVER_BIND_H

#include "server/listener.h"

/* Sets `listener->socket`. A failure sets ta_last_error. */
int tai_bind_listener(struct listener *listener);

/* Returns the URL for the listener's clients, which the caller frees; NULL if memory runs out. */
char *tai_bind_public_url(const struct listener *listener);

#endif
