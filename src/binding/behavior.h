/*
 * Declaring a schema's behaviors. actor.c runs them.
 *
 * - A behavior's methods are numbered through all its interfaces, in order. That number is the
 *   index of both its handler and its trampoline.
 */
#ifndef BINDING_BEHAVIOR_H
#define BINDING_BEHAVIOR_H

#include "binding/schema.h"

/* The interfaces may still gain methods, so the handlers are sorted when the schema is finished. */
bool tai_behaviors_link(ta_schema *schema);
void tai_behaviors_publish(ta_schema *schema);
void tai_behaviors_free(ta_schema *schema);

#endif
