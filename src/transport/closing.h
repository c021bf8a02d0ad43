/*
 * The review of a connection: deciding whether it can take its next step towards closing.
 */
#ifndef TRANSPORT_CLOSING_H
#define TRANSPORT_CLOSING_H

#include "transport/connection.h"

/* The driver's `review`. */
void tai_connection_review(struct endpoint *endpoint);

/* Closes the link of an interrupted connection, unless that is done. It may run a turn. */
void tai_connection_drop_link(struct connection *connection);

#endif
