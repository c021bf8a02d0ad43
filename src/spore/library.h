/*
 * Everything that a spore can call. Only listed functions exist, and a spore cannot change them.
 */
#ifndef SPORE_LIBRARY_H
#define SPORE_LIBRARY_H

#include "spore/sandbox.h"

/* Pushes the table that supplies the globals which the spore has not set. */
void tai_library_push(lua_State *lua);

/* Puts the job's ta_spore_functions into the table at this index. */
void tai_library_add_host_functions(lua_State *lua, int table);

/* emit and finish, and the replacements for Lua's functions that could run long or call back. */
extern const luaL_Reg tai_spore_functions[];
extern const luaL_Reg tai_spore_string_functions[];
extern const luaL_Reg tai_spore_table_functions[];

#endif
