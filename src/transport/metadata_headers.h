/*
 * Metadata in the headers of a POST. A key that is a standard header has that name, and any other
 * stands behind "Tellask-Meta-".
 */
#ifndef TRANSPORT_METADATA_HEADERS_H
#define TRANSPORT_METADATA_HEADERS_H

#include "actor/core/metadata.h"
/* Adds what these lines of a head hold to `metadata`, and checks it. */
int tai_metadata_from_headers(struct span lines, size_t limit, struct buffer *metadata,
                              struct error *error);

/* Adds a whole line for each entry. False if memory runs out. */
bool tai_metadata_to_headers(struct span metadata, struct buffer *lines);

#endif
