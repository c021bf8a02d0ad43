/*
 * Conversion between Lua values and ta_value, with sharing and cycles. Each function may raise a
 * Lua error.
 */
#ifndef SPORE_CONVERT_H
#define SPORE_CONVERT_H

#include <lua.h>
#include <tellask/value.h>

/*
 * `visited` is the index of a stack slot that is nil at first. Values that are pushed with the same
 * slot keep their sharing.
 */
void tai_convert_push(lua_State *lua, const ta_value *value, int visited);

/*
 * Converts the first `count` values on the stack, and returns their approximate size. The results
 * point into the turn's memory and Lua's strings, so they are valid only while the values stay on
 * the stack.
 */
size_t tai_convert_read(lua_State *lua, ta_value *values, int count);

#endif
