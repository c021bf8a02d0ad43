/*
 * The allow-list of Lua's functions, and meters for those whose work grows with their input. Their
 * allocations are counted separately, by the sandbox.
 */
#include "spore/library.h"

#include <lualib.h>

enum { BYTES_PER_INSTRUCTION = 4, MAX_FORMATTED = 1024 };

/* Meters. Each runs before its function, and returns the work that the function will do. */

typedef uint64_t meter_fn(lua_State *lua);

static size_t text_size(lua_State *lua, int index)
{
    return lua_type(lua, index) == LUA_TSTRING ? (size_t)lua_rawlen(lua, index) : 0;
}

static uint64_t by_results(lua_State *lua)
{
    (void)lua;
    return 0;
}

static uint64_t by_text(lua_State *lua)
{
    return text_size(lua, 1) / BYTES_PER_INSTRUCTION;
}

/*
 * Lua collects garbage when an allocation is refused, except for a string's buffer. So do that
 * here.
 */
static uint64_t to_make(lua_State *lua, size_t size)
{
    const struct sandbox *sandbox = sandbox_of(lua);
    if (size > sandbox->job->options.max_string_bytes)
        tai_sandbox_refuse(lua, REFUSED_STRING);
    if (size < LUAL_BUFFERSIZE / 2 ||
        sandbox->bytes + 4 * (uint64_t)size < sandbox->job->options.max_memory_bytes)
        return size / BYTES_PER_INSTRUCTION;
    lua_gc(lua, LUA_GCCOLLECT);
    return (size + sandbox->bytes) / BYTES_PER_INSTRUCTION;
}

static uint64_t by_copy(lua_State *lua)
{
    return to_make(lua, text_size(lua, 1));
}

static uint64_t by_repeats(lua_State *lua)
{
    size_t size;
    size_t gap;
    luaL_checklstring(lua, 1, &size);
    lua_Integer count = luaL_checkinteger(lua, 2);
    luaL_optlstring(lua, 3, "", &gap);

    /* Lua would count through any number of empty strings. */
    if (count <= 0 || size + gap == 0) {
        lua_pushinteger(lua, 0);
        lua_replace(lua, 2);
        return 0;
    }
    return to_make(lua, size_multiply(size_up_to((uint64_t)count, SIZE_MAX), size + gap) - gap) +
           (uint64_t)count;
}

static uint64_t by_arguments(lua_State *lua)
{
    int count = lua_gettop(lua);
    if (count > MAX_FORMATTED)
        luaL_error(lua, "this takes %d arguments at most", MAX_FORMATTED);
    size_t size = 0;
    for (int i = 2; i <= count; i++)
        size += text_size(lua, i);
    return to_make(lua, size) + by_text(lua) + 32 * (uint64_t)count;
}

/* An address would tell an untrusted spore where the heap is. */
static void hide_address(lua_State *lua, int index)
{
    int type = lua_type(lua, index);
    if (type == LUA_TLIGHTUSERDATA || type > LUA_TSTRING) {
        lua_pushstring(lua, lua_typename(lua, type));
        lua_replace(lua, index);
    }
}

static uint64_t by_showing(lua_State *lua)
{
    hide_address(lua, 1);
    return 16;
}

static uint64_t by_format(lua_State *lua)
{
    uint64_t work = by_arguments(lua);
    size_t size;
    const char *at = luaL_checklstring(lua, 1, &size);
    for (const char *end = at + size; at < end && (at = memchr(at, '%', (size_t)(end - at)));
         at++) {
        at += 1 + strspn(at + 1, "-+ #0123456789.");
        if (*at == 'p')
            luaL_error(lua, "a spore cannot format an address ('%%p')");
    }
    for (int i = lua_gettop(lua); i > 1; i--)
        hide_address(lua, i);
    return work;
}

/* A table with a few well-placed keys can claim any length. */
static uint64_t by_shifting(lua_State *lua, bool has_position)
{
    if (!has_position || !lua_istable(lua, 1))
        return 0;
    lua_Unsigned size = lua_rawlen(lua, 1);
    lua_Unsigned position = (lua_Unsigned)lua_tointeger(lua, 2);
    lua_Unsigned shifted = position - 1 < size ? size - position : 0;
    if (shifted > sandbox_of(lua)->job->options.max_memory_bytes / sizeof(ta_value))
        tai_sandbox_refuse(lua, REFUSED_MEMORY);
    return shifted;
}

static uint64_t by_inserting(lua_State *lua)
{
    return by_shifting(lua, lua_gettop(lua) > 2);
}

static uint64_t by_removing(lua_State *lua)
{
    return by_shifting(lua, lua_gettop(lua) > 1);
}

struct allowed_name {
    const char *name;
    meter_fn *meter;
};

static int all_results(lua_State *lua, int status, lua_KContext count)
{
    (void)lua;
    (void)status;
    return (int)count;
}

/*
 * The upvalues are Lua's function and its allowed_name. The function runs in this frame, so that
 * its errors have the right line.
 */
static int call_metered(lua_State *lua)
{
    const struct allowed_name *allowed = lua_touserdata(lua, lua_upvalueindex(2));
    bool pauses = sandbox_spend(lua, allowed->meter(lua));
    int count = lua_tocfunction(lua, lua_upvalueindex(1))(lua);

    /* Raising an error needs a free slot. */
    luaL_checkstack(lua, 1, NULL);
    pauses |= sandbox_spend(lua, (uint64_t)count);
    return pauses ? lua_yieldk(lua, 0, count, all_results) : count;
}

/* Replacements for Lua's functions. */

static int protected_call_ended(lua_State *lua, int status, lua_KContext context)
{
    (void)context;
    struct sandbox *sandbox = sandbox_of(lua);
    if (status == LUA_OK || status == LUA_YIELD)
        return lua_gettop(lua);
    if (status == LUA_ERRMEM && sandbox->meter.refusal)
        tai_sandbox_explain_refusal(sandbox, lua);
    if (sandbox->job->failure || sandbox->is_finishing)
        tai_sandbox_unwind(lua);
    sandbox_spend(lua, 64);
    lua_pushboolean(lua, false);
    lua_replace(lua, 1);
    return 2;
}

static int protected_call(lua_State *lua)
{
    luaL_checkany(lua, 1);
    lua_pushboolean(lua, true);
    lua_insert(lua, 1);
    int status = lua_pcallk(lua, lua_gettop(lua) - 2, LUA_MULTRET, 0, 0, protected_call_ended);
    return protected_call_ended(lua, status, 0);
}

/* SplitMix64, seeded for each job; Lua's generator would carry one job's state into the next. */
static uint64_t next_random(lua_State *lua)
{
    struct sandbox *sandbox = sandbox_of(lua);
    struct host *host = sandbox->job->api.cx->host;
    if (sandbox->random == 0 && !host->random(host, &sandbox->random, sizeof sandbox->random))
        luaL_error(lua, "the system has no random bytes");
    uint64_t bits = sandbox->random += 0x9e3779b97f4a7c15U;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
    return bits ^ bits >> 31;
}

static int random_number(lua_State *lua)
{
    int count = lua_gettop(lua);
    if (count == 0) {
        lua_pushnumber(lua, (lua_Number)(next_random(lua) >> 11) * 0x1p-53);
        return 1;
    }
    luaL_argcheck(lua, count <= 2, 3, "wrong number of arguments");
    lua_Integer low = count == 2 ? luaL_checkinteger(lua, 1) : 1;
    lua_Integer high = luaL_checkinteger(lua, count);
    bool is_any = count == 1 && high == 0;
    luaL_argcheck(lua, is_any || low <= high, count, "interval is empty");
    uint64_t span = is_any ? UINT64_MAX : (uint64_t)high - (uint64_t)low;
    uint64_t drawn = 0;
    while (span > 0 && (drawn = next_random(lua) >> __builtin_clzll(span)) > span)
        continue;
    drawn += (uint64_t)low;
    lua_pushinteger(lua, (lua_Integer)drawn);
    return 1;
}

/* The allow-lists. */

static const struct allowed_name basics[] = {{"assert", NULL},         {"error", NULL},
                                             {"ipairs", NULL},         {"pairs", NULL},
                                             {"type", NULL},           {"select", by_results},
                                             {"_VERSION", NULL},       {"tonumber", by_text},
                                             {"tostring", by_showing}, {NULL, NULL}};

static const struct allowed_name strings[] = {
    {"byte", by_results}, {"char", NULL},      {"format", by_format},  {"len", NULL},
    {"lower", by_copy},   {"upper", by_copy},  {"reverse", by_copy},   {"rep", by_repeats},
    {"sub", NULL},        {"unpack", by_text}, {"pack", by_arguments}, {"packsize", by_text},
    {NULL, NULL}};

static const struct allowed_name tables[] = {{"insert", by_inserting},
                                             {"remove", by_removing},
                                             {"pack", NULL},
                                             {"unpack", by_results},
                                             {NULL, NULL}};

static const struct allowed_name maths[] = {
    {"abs", NULL},  {"acos", NULL}, {"asin", NULL},      {"atan", NULL},       {"ceil", NULL},
    {"cos", NULL},  {"deg", NULL},  {"exp", NULL},       {"floor", NULL},      {"fmod", NULL},
    {"huge", NULL}, {"log", NULL},  {"max", NULL},       {"min", NULL},        {"modf", NULL},
    {"pi", NULL},   {"rad", NULL},  {"sin", NULL},       {"sqrt", NULL},       {"tan", NULL},
    {"type", NULL}, {"ult", NULL},  {"tointeger", NULL}, {"maxinteger", NULL}, {"mininteger", NULL},
    {NULL, NULL}};

static const struct allowed_name unicode[] = {{"char", by_arguments},
                                              {"charpattern", NULL},
                                              {"codepoint", by_results},
                                              {"codes", NULL},
                                              {"len", by_text},
                                              {"offset", NULL},
                                              {NULL, NULL}};

static void push_library(lua_State *lua, lua_CFunction open, const struct allowed_name *list,
                         const luaL_Reg *own)
{
    lua_createtable(lua, 0, 16);
    lua_pushcfunction(lua, open);
    lua_call(lua, 0, 1);
    for (; list->name; list++) {
        lua_getfield(lua, -1, list->name);
        if (list->meter) {
            lua_pushlightuserdata(lua, (void *)list);
            lua_pushcclosure(lua, call_metered, 2);
        }
        lua_setfield(lua, -3, list->name);
    }
    lua_pop(lua, 1);
    if (own)
        luaL_setfuncs(lua, own, 0);
}

static int refuse_change(lua_State *lua)
{
    return luaL_error(lua, "a library is read-only");
}

/* Pops a library, and adds a read-only proxy of it to the table of basics. */
static void add_sealed(lua_State *lua, const char *name)
{
    lua_newtable(lua);
    lua_createtable(lua, 0, 2);
    lua_rotate(lua, -3, -1);
    lua_setfield(lua, -2, "__index");
    lua_pushcfunction(lua, refuse_change);
    lua_setfield(lua, -2, "__newindex");
    lua_setmetatable(lua, -2);
    lua_setfield(lua, -2, name);
}

void tai_library_push(lua_State *lua)
{
    static const luaL_Reg own_basics[] = {
        {"pcall", protected_call}, {"next", tai_views_next}, {NULL, NULL}};
    static const luaL_Reg own_maths[] = {{"random", random_number}, {NULL, NULL}};
    push_library(lua, luaopen_base, basics, own_basics);
    luaL_setfuncs(lua, tai_spore_functions, 0);

    /* A spore already cannot reach Lua's own globals. This lets them be collected too. */
    lua_pushnil(lua);
    lua_rawseti(lua, LUA_REGISTRYINDEX, LUA_RIDX_GLOBALS);

    push_library(lua, luaopen_string, strings, tai_spore_string_functions);
    lua_pushliteral(lua, "");
    lua_getmetatable(lua, -1);
    lua_pushvalue(lua, -3);
    lua_setfield(lua, -2, "__index");
    lua_pop(lua, 2);
    add_sealed(lua, "string");

    push_library(lua, luaopen_table, tables, tai_spore_table_functions);
    add_sealed(lua, "table");
    push_library(lua, luaopen_math, maths, own_maths);
    add_sealed(lua, "math");
    push_library(lua, luaopen_utf8, unicode, NULL);
    add_sealed(lua, "utf8");
}
