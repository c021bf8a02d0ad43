/*
 * Turns the JSON of each default into the value that its field points to.
 *
 * - A default may leave out fields that have defaults of their own, whatever order they were
 *   declared in. So all are read again until none changes.
 */
#ifndef BINDING_DEFAULTS_H
#define BINDING_DEFAULTS_H

#include "binding/schema.h"

/* The types must be laid out. On failure, it sets the schema's error and returns false. */
bool tai_defaults_read(ta_schema *schema);

void tai_defaults_free(ta_schema *schema);

#endif
