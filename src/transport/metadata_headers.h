/*
 * Metadata in the headers of a POST. A key that names a standard header is sent as that header. Any
 * other key gets the prefix "Tellask-Meta-".
 */
#ifndef TRANSPORT_METADATA_HEADERS_H
#define TRANSPORT_METADATA_HEADERS_H

#include "actor/core/metadata.h"

/* Adds the entries in these header lines to `metadata`, and checks the result. */
int tai_metadata_from_headers(struct span lines, size_t limit, struct buffer *metadata,
                              struct error *error);

/* Appends one header line for each entry. Returns false if memory runs out. */
bool tai_metadata_to_headers(struct span metadata, struct buffer *lines);

#endif
