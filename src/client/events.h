/*
 * A client as the owner of its endpoints: it attaches connections to the remote, reconnects when
 * they end, and passes events on to the user's on_event.
 *
 * The user gets no event for a failed handshake, or after ta_disconnect.
 */
#ifndef CLIENT_EVENTS_H
#define CLIENT_EVENTS_H

#include "client/client.h"

/* Sets the callbacks in `client->owner`. */
void tai_client_events_init(struct client *client);

#endif
