/*
 * sort, concat and move as in Lua's manual, but metered and able to pause. Each keeps its state on
 * Lua's stack, and is its own continuation.
 */
#include "spore/builder.h"
#include "spore/library.h"

enum { LIST = 1, WORK_PER_ITEM = 8 };

static void check_list(lua_State *lua, int index)
{
    luaL_argexpected(lua, lua_istable(lua, index) || lua_isuserdata(lua, index), index, "table");
}

/* sort: a heapsort, which needs no memory and ends whatever the comparison says. */

enum { COMPARISON = 2, SORTING };
enum comparison_kind { ASKED_NOTHING, ASKED_SIBLINGS, ASKED_PARENT };

struct sorting {
    lua_Integer heap;     /* the size of the heap */
    lua_Integer unheaped; /* the last parent that has not been sifted */
    lua_Integer parent;
    lua_Integer child;
    enum comparison_kind asked;
    bool is_less; /* the result of the last comparison */
};

static void swap(lua_State *lua, lua_Integer one, lua_Integer other)
{
    lua_geti(lua, LIST, one);
    lua_geti(lua, LIST, other);
    lua_seti(lua, LIST, one);
    lua_seti(lua, LIST, other);
}

/* Uses the last comparison, and chooses the next. Returns false when the list is sorted. */
static bool sift(lua_State *lua, struct sorting *sorting)
{
    if (sorting->asked == ASKED_SIBLINGS) {
        sorting->child += sorting->is_less;
        sorting->asked = ASKED_PARENT;
        return true;
    }
    bool descends = sorting->asked == ASKED_PARENT && sorting->is_less;
    if (descends) {
        swap(lua, sorting->parent, sorting->child);
        sorting->parent = sorting->child;
    }
    for (; !descends || 2 * sorting->parent > sorting->heap; descends = true) {
        if (sorting->unheaped > 0) {
            sorting->parent = sorting->unheaped--;
        } else if (sorting->heap > 1) {
            swap(lua, 1, sorting->heap--);
            sorting->parent = 1;
        } else {
            return false;
        }
    }
    sorting->child = 2 * sorting->parent;
    sorting->asked = sorting->child < sorting->heap ? ASKED_SIBLINGS : ASKED_PARENT;
    return true;
}

static int go_on_sorting(lua_State *lua, int status, lua_KContext has_answer)
{
    (void)status;
    struct sorting *sorting = lua_touserdata(lua, SORTING);
    if (has_answer)
        sorting->is_less = lua_toboolean(lua, -1);
    for (lua_settop(lua, SORTING); sift(lua, sorting); lua_settop(lua, SORTING)) {
        bool of_siblings = sorting->asked == ASKED_SIBLINGS;
        lua_pushvalue(lua, COMPARISON);
        bool is_text =
            lua_geti(lua, LIST, of_siblings ? sorting->child : sorting->parent) == LUA_TSTRING;
        lua_geti(lua, LIST, sorting->child + of_siblings);
        uint64_t work = WORK_PER_ITEM + (is_text ? lua_rawlen(lua, -2) / 4 : 0);
        if (lua_isnil(lua, COMPARISON))
            lua_pushboolean(lua, lua_compare(lua, -2, -1, LUA_OPLT));
        else
            lua_callk(lua, 2, 1, true, go_on_sorting);
        sorting->is_less = lua_toboolean(lua, -1);
        if (sandbox_spend(lua, work))
            return lua_yieldk(lua, 0, false, go_on_sorting);
    }
    return 0;
}

static int sort(lua_State *lua)
{
    check_list(lua, LIST);
    lua_Integer count = luaL_len(lua, LIST);
    luaL_argcheck(lua, count < INT32_MAX, LIST, "array too big");
    if (!lua_isnoneornil(lua, COMPARISON))
        luaL_checktype(lua, COMPARISON, LUA_TFUNCTION);
    lua_settop(lua, COMPARISON);
    struct sorting *sorting = lua_newuserdatauv(lua, sizeof *sorting, 0);
    *sorting = (struct sorting){.heap = count, .unheaped = count / 2};
    return go_on_sorting(lua, LUA_OK, false);
}

/* concat. */

enum { SEPARATOR = 2, JOINING, OUTPUT };

struct joining {
    struct builder output;
    lua_Integer next;
    lua_Integer last;
};

static int go_on_joining(lua_State *lua, int status, lua_KContext context)
{
    (void)status;
    struct joining *joining = lua_touserdata(lua, JOINING);
    size_t gap;
    const char *separator = luaL_optlstring(lua, SEPARATOR, "", &gap);
    while (joining->next <= joining->last) {
        size_t size;
        lua_geti(lua, LIST, joining->next);
        const char *text = lua_tolstring(lua, -1, &size);
        if (!text)
            return luaL_error(lua, "invalid value (%s) at index %I in table for 'concat'",
                              luaL_typename(lua, -1), (LUAI_UACINT)joining->next);
        tai_builder_add(lua, &joining->output, OUTPUT, text, size);
        lua_pop(lua, 1);
        if (joining->next == joining->last)
            break;
        joining->next++;
        tai_builder_add(lua, &joining->output, OUTPUT, separator, gap);
        if (sandbox_spend(lua, WORK_PER_ITEM))
            return lua_yieldk(lua, 0, context, go_on_joining);
    }
    lua_pushlstring(lua, joining->output.bytes, joining->output.size);
    return 1;
}

static int join(lua_State *lua)
{
    check_list(lua, LIST);
    lua_Integer first = luaL_optinteger(lua, 3, 1);
    lua_Integer last = luaL_optinteger(lua, 4, luaL_len(lua, LIST));
    lua_settop(lua, SEPARATOR);
    struct joining *joining = lua_newuserdatauv(lua, sizeof *joining, 0);
    *joining = (struct joining){.next = first, .last = last};
    lua_settop(lua, OUTPUT);
    return go_on_joining(lua, LUA_OK, 0);
}

/* move. */

enum { FIRST = 2, LAST, TARGET, DESTINATION };

static int go_on_moving(lua_State *lua, int status, lua_KContext moved)
{
    (void)status;
    lua_Integer first = lua_tointeger(lua, FIRST);
    lua_Integer last = lua_tointeger(lua, LAST);
    lua_Integer target = lua_tointeger(lua, TARGET);
    bool goes_back = target > first && target <= last && lua_rawequal(lua, LIST, DESTINATION);
    while (first <= last && moved <= last - first) {
        lua_Integer offset = goes_back ? last - first - moved : moved;
        lua_geti(lua, LIST, first + offset);
        lua_seti(lua, DESTINATION, target + offset);
        moved++;
        if (sandbox_spend(lua, WORK_PER_ITEM))
            return lua_yieldk(lua, 0, moved, go_on_moving);
    }
    return 1;
}

static int move(lua_State *lua)
{
    lua_Integer first = luaL_checkinteger(lua, FIRST);
    lua_Integer last = luaL_checkinteger(lua, LAST);
    lua_Integer target = luaL_checkinteger(lua, TARGET);
    lua_settop(lua, DESTINATION);
    if (lua_isnil(lua, DESTINATION))
        lua_copy(lua, LIST, DESTINATION);
    check_list(lua, LIST);
    check_list(lua, DESTINATION);
    if (first <= last) {
        luaL_argcheck(lua, first > 0 || last < LUA_MAXINTEGER + first, LAST,
                      "too many elements to move");
        luaL_argcheck(lua, target <= LUA_MAXINTEGER - (last - first), TARGET,
                      "destination wrap around");
    }
    return go_on_moving(lua, LUA_OK, 0);
}

const luaL_Reg tai_spore_table_functions[] = {
    {"sort", sort}, {"concat", join}, {"move", move}, {NULL, NULL}};
