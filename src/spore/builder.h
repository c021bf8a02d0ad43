/*
 * A string that is built across pauses. Its bytes are userdata in a slot of Lua's stack, so they
 * count against the job's memory and are freed if an error is raised.
 */
#ifndef SPORE_BUILDER_H
#define SPORE_BUILDER_H

#include "spore/sandbox.h"

struct builder {
    char *bytes;
    size_t size;
    size_t capacity;
};

void tai_builder_add(lua_State *lua, struct builder *builder, int slot, const void *bytes,
                     size_t size);

#endif
