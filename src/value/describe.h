/*
 * An interface as a dynamic value: the answer to rpc.describe. docs/protocol.md has the layout.
 */
#ifndef VALUE_DESCRIBE_H
#define VALUE_DESCRIBE_H

#include "value/arena.h"

#include <tellask/types.h>

/* Builds the description in the arena. False if memory runs out. */
bool tai_describe(const ta_behavior *behavior, struct arena *arena, ta_value *description);

#endif
