/*
 * ta_listen: creates a listener from a URL and an actor, and opens its transport.
 */
#ifndef SERVER_LISTEN_H
#define SERVER_LISTEN_H

#include "loop/loop.h"

/* Connects to an inproc listener; both endpoints are on this loop. Call it only outside a turn. */
int tai_listen_dial_inproc(ta_ctx *cx, const char *name, struct pipe **pipe, struct error *error);

#endif
