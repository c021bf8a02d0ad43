/*
 * Listings: the pages of keys that ta_stored_keys gives.
 */
#ifndef DURABLE_LISTING_H
#define DURABLE_LISTING_H

#include "durable/worker.h"

/* Ends the listing's future. If the listing was not run, it moves to the next exchange. */
void tai_listing_finish(ta_ctx *cx, struct request *request);

#endif
