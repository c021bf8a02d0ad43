/*
 * Runs a function body in a spore and in plain Lua, on the strings a, b and c, to compare the two.
 */
#ifndef TESTS_SPORE_COMPARE_H
#define TESTS_SPORE_COMPARE_H

#include "spore/archive.h"

#include <lauxlib.h>
#include <lualib.h>

/* It gives one string for all of the body's results, or "failed". */
#define SHOWING(body)                                             \
    "local function show(ok, ...) local t = table.pack(...) "     \
    "for i = 1, t.n do t[i] = ('%q'):format(t[i]) end "           \
    "return ok and table.concat(t, ',', 1, t.n) or 'failed' end " \
    "local shown = show(pcall(function() " body " end)) if emit then emit(shown) end return shown"

#define PATTERN_CALLS                                                                           \
    SHOWING(                                                                                    \
        "local all = {} "                                                                       \
        "for x, y in a:gmatch(b, #c - 2) do all[#all + 1] = x .. '/' .. (y or '') end "         \
        "return show(true, a:find(b)), show(true, a:find(b, #c - 3)), show(true, a:match(b)), " \
        "a:find(b, -#c, true), table.concat(all, '|'), show(pcall(a.gsub, a, b, c)), "          \
        "a:gsub(b, {a = 'A', [2] = 2.5}), a:gsub(b, function(...) return show(true, ...) end, 3)")

enum comparison { SAME, ONLY_SPORE_FAILED, DIFFERENT };

/* Plain Lua is not asked if the spore has spent a budget. */
static inline enum comparison compare_with_lua(ta_ctx *loop, ta_ref(archive) archive,
                                               lua_State *lua, const char *source,
                                               const ta_value texts[3])
{
    ta_spore spore = {source,
                      ta_captures(ta_capture("a", texts[0]), ta_capture("b", texts[1]),
                                  ta_capture("c", texts[2])),
                      NULL};
    ta_stream(ta_value) stream = archive_on_specimen(loop, archive, spore);
    ta_value ours;
    int status = ta_wait(loop, ta_next(loop, stream), &ours);
    if (status != TA_OK)
        return status == TA_ELIMIT ? ONLY_SPORE_FAILED : DIFFERENT;
    ta_cancel(loop, stream);
    lua_settop(lua, 0);
    for (size_t i = 0; i < 3; i++) {
        lua_pushlstring(lua, texts[i].as.string, texts[i].count);
        lua_setglobal(lua, (const char[]){(char)('a' + i), 0});
    }
    size_t size;
    const char *theirs = luaL_dostring(lua, source) ? NULL : lua_tolstring(lua, -1, &size);
    if (theirs && size == ours.count && memcmp(theirs, ours.as.string, size) == 0)
        return SAME;
    if (strcmp(ours.as.string, "failed") == 0)
        return ONLY_SPORE_FAILED;
    fprintf(stderr, "the spore gave %s\nLua gave %s\n", ours.as.string, lua_tostring(lua, -1));
    return DIFFERENT;
}

#endif
