/*
 * Copying between Lua's values and ta_value, with sharing and cycles. Each may raise a Lua error.
 */
#ifndef SPORE_CONVERT_H
#define SPORE_CONVERT_H

#include <lua.h>
#include <tellask/value.h>

/* `met` is the index of a slot that is nil at first. Values that are pushed with one slot can
 * share. */
void tai_convert_push(lua_State *lua, const ta_value *value, int visited);

/*
 * Reads the first `count` values on the stack, and gives about what they take. They are in the
 * turn's memory, or in Lua's strings, and so are valid only while they stay on the stack.
 */
size_t tai_convert_read(lua_State *lua, ta_value *values, int count);

#endif
