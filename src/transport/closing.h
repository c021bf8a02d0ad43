/*
 * Closing a connection. Its review decides whether it can take the next step towards its end.
 */
#ifndef TRANSPORT_CLOSING_H
#define TRANSPORT_CLOSING_H

#include "transport/connection.h"

/* The driver's `review`. */
void tai_connection_review(struct endpoint *endpoint);

/* Closes the link of an interrupted connection, if it still has one. It may run a turn. */
void tai_connection_drop_link(struct connection *connection);

#endif
