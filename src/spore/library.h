/*
 * All that a spore can call. Nothing is there unless it is listed, and nothing in it can be
 * changed.
 */
#ifndef SPORE_LIBRARY_H
#define SPORE_LIBRARY_H

#include "spore/sandbox.h"

/* Pushes the table in which globals are found that the spore has not set. */
void tai_library_push(lua_State *lua);

/* Puts the job's ta_spore_functions into the table at this index. */
void tai_library_add_host_functions(lua_State *lua, int table);

/* emit and finish; and what replaces those of Lua's functions that could run long, or call back. */
extern const luaL_Reg tai_spore_functions[];
extern const luaL_Reg tai_spore_string_functions[];
extern const luaL_Reg tai_spore_table_functions[];

#endif
