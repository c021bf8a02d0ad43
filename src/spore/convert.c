#include "spore/convert.h"

#include "spore/sandbox.h"

#include <stdlib.h>

enum { MAX_DEPTH = 1024, WORK_PER_VALUE = 4 };

static void descend(lua_State *lua, unsigned depth)
{
    if (depth > MAX_DEPTH)
        luaL_error(lua, "a value is nested over %d deep", MAX_DEPTH);
    if (!lua_checkstack(lua, 8))
        tai_sandbox_refuse(lua, REFUSED_MEMORY);
}

/* Into Lua. */

/*
 * A Lua table cannot show that it is a list with a nil in it, or a map with the keys 1 to n. So
 * such a table gets a hidden metatable, which holds its length or IS_MAP.
 */
enum { IS_MAP = -1 };

static bool looks_like_other_kind(const ta_value *value)
{
    for (size_t i = 0; i < value->count; i++) {
        if (value->kind == TA_LIST && value->as.items[i].kind == TA_NIL)
            return true;
        if (value->kind == TA_DICT && value->as.pairs[i].key.kind == TA_STRING &&
            value->as.pairs[i].value.kind != TA_NIL)
            return false;
    }
    return value->kind == TA_DICT;
}

static void note_length(lua_State *lua, lua_Integer length)
{
    lua_createtable(lua, 1, 0);
    lua_pushinteger(lua, length);
    lua_rawseti(lua, -2, 1);
    lua_setmetatable(lua, -2);
}

/* Returns the length in the table's hidden metatable, or 0 if it has none. */
static lua_Integer noted_length(lua_State *lua, int index)
{
    if (!lua_getmetatable(lua, index))
        return 0;
    lua_rawgeti(lua, -1, 1);
    lua_Integer length = lua_tointeger(lua, -1);
    lua_pop(lua, 2);
    return length;
}

static void push(lua_State *lua, const ta_value *value, int visited, unsigned depth)
{
    if (value->kind < TA_LIST) {
        tai_views_push_leaf(lua, value);
        return;
    }
    descend(lua, depth);
    if (lua_isnil(lua, visited)) {
        lua_newtable(lua);
        lua_replace(lua, visited);
    }
    bool is_list = value->kind == TA_LIST;
    uint64_t shape = (uint64_t)value->count * 2 + is_list;
    lua_Integer key = (lua_Integer)((uintptr_t)value->as.items ^ shape << 47);
    if (lua_rawgeti(lua, visited, key) != LUA_TNIL)
        return;
    lua_pop(lua, 1);
    int room = (int)size_min(value->count, INT32_MAX / 2);
    lua_createtable(lua, is_list ? room : 0, is_list ? 0 : room);
    if (looks_like_other_kind(value))
        note_length(lua, is_list ? (lua_Integer)value->count : IS_MAP);
    if (value->count > 0 || value->is_shared) {
        lua_pushvalue(lua, -1);
        lua_rawseti(lua, visited, key);
    }
    for (size_t i = 0; i < value->count; i++) {
        sandbox_spend(lua, WORK_PER_VALUE);
        if (is_list)
            lua_pushinteger(lua, (lua_Integer)i + 1);
        else
            push(lua, &value->as.pairs[i].key, visited, depth + 1);
        push(lua, is_list ? &value->as.items[i] : &value->as.pairs[i].value, visited, depth + 1);
        lua_rawset(lua, -3);
    }
}

void tai_convert_push(lua_State *lua, const ta_value *value, int visited)
{
    push(lua, value, visited, 0);
}

/* Out of Lua. */

struct conversion {
    lua_State *lua;
    struct sandbox *sandbox;
    size_t bytes;
};

/* A container that has been converted, or is being converted. */
struct known_container {
    ta_value value;
    struct container container;
};

static void count_bytes(struct conversion *conversion, size_t bytes)
{
    size_t limit = conversion->sandbox->job->options.max_memory_bytes;
    conversion->bytes = size_add(conversion->bytes, bytes);
    if (conversion->bytes > limit)
        tai_sandbox_exceed(conversion->lua, "a value is over %s (limit max_memory_bytes)",
                           tai_size_phrase(limit).text);
    sandbox_spend(conversion->lua, bytes / sizeof(ta_value) * WORK_PER_VALUE);
}

static void *scratch(struct conversion *conversion, size_t size)
{
    void *block = ta_scratch(conversion->sandbox->job->api.cx, size);
    if (!block)
        tai_sandbox_refuse(conversion->lua, REFUSED_SYSTEM);
    return block;
}

static const struct known_container *open_container(struct conversion *conversion, uint64_t key,
                                                    bool is_list, size_t count,
                                                    const struct container *container)
{
    size_t size = size_multiply(count, is_list ? sizeof(ta_value) : sizeof(ta_pair));
    count_bytes(conversion, size);
    struct known_container *known = scratch(conversion, sizeof *known + size);
    known->value = ta_sized_(is_list ? TA_LIST : TA_DICT, known + 1, count);
    known->container = container ? *container : (struct container){0};
    if (!tai_table_set(&conversion->sandbox->exported, key, (uintptr_t)known))
        tai_sandbox_refuse(conversion->lua, REFUSED_SYSTEM);
    return known;
}

static ta_value read_container(struct conversion *conversion, const struct container *container,
                               unsigned depth);

/* Text is copied, because a host function that receives it may change the record. */
static ta_value read_child(struct conversion *conversion, const struct container *container,
                           size_t position, unsigned depth)
{
    union inspected inspected;
    if (tai_views_inspect(conversion->lua, tai_inspect_child(container, position), &inspected))
        return read_container(conversion, &inspected.container, depth + 1);
    if (inspected.leaf.kind >= TA_STRING) {
        size_t size = inspected.leaf.count;
        count_bytes(conversion, size);
        char *copy = scratch(conversion, size + 1);
        if (size > 0)
            memcpy(copy, inspected.leaf.as.string, size);
        copy[size] = '\0';
        inspected.leaf.as.string = copy;
    }
    return inspected.leaf;
}

static ta_value read_container(struct conversion *conversion, const struct container *container,
                               unsigned depth)
{
    if (container->count == 0)
        return ta_sized_(container->kind == CONTAINER_LIST ? TA_LIST : TA_DICT, NULL, 0);
    uint64_t key = container_key(container);
    const struct known_container *known = table_get(&conversion->sandbox->exported, key);
    if (known && container_same(&known->container, container))
        return known->value;
    descend(conversion->lua, depth);
    known = open_container(conversion, key, container->kind == CONTAINER_LIST, container->count,
                           container);
    ta_value *items = (ta_value *)known->value.as.items;
    ta_pair *pairs = (ta_pair *)known->value.as.pairs;
    for (size_t i = 0; i < container->count; i++) {
        /* As on the wire, "@type" comes first. */
        size_t position =
            container->kind == CONTAINER_NAMED ? (i + container->count - 1) % container->count : i;
        if (container->kind == CONTAINER_LIST) {
            items[i] = read_child(conversion, container, position, depth);
            continue;
        }
        pairs[i].key = container->kind == CONTAINER_MAP
                           ? read_child(conversion, container, position | CHILD_KEY, depth)
                           : ta_string(container_field_name(container, position));
        pairs[i].value = read_child(conversion, container, position, depth);
    }
    return known->value;
}

/* A double cannot hold every integer. A key is never NaN, nor a float that equals an integer. */
static int order_numbers(const ta_value *a, const ta_value *b)
{
    if (a->kind == TA_INT && b->kind == TA_INT)
        return (a->as.integer > b->as.integer) - (a->as.integer < b->as.integer);
    double left = a->kind == TA_INT ? (double)a->as.integer : a->as.real;
    double right = b->kind == TA_INT ? (double)b->as.integer : b->as.real;
    return left != right ? (left > right) - (left < right) : a->kind - b->kind;
}

static bool is_number(const ta_value *value)
{
    return value->kind == TA_INT || value->kind == TA_FLOAT;
}

/* Orders keys as booleans, numbers, strings and bytes. Containers come last, in no fixed order. */
static int order_pairs(const void *left, const void *right)
{
    const ta_value *a = &((const ta_pair *)left)->key;
    const ta_value *b = &((const ta_pair *)right)->key;
    if (is_number(a) && is_number(b))
        return order_numbers(a, b);
    if (a->kind != b->kind)
        return a->kind - b->kind;
    if (a->kind == TA_BOOL)
        return a->as.boolean - b->as.boolean;
    if (a->kind != TA_STRING && a->kind != TA_BYTES)
        return 0;
    int order = memcmp(a->as.string, b->as.string, size_min(a->count, b->count));
    return order ? order : (a->count > b->count) - (a->count < b->count);
}

static ta_value read_value(struct conversion *conversion, int index, unsigned depth);

/* A table that is empty or has the keys 1 to n is a list, unless its metatable says otherwise. */
static ta_value read_table(struct conversion *conversion, int index, unsigned depth)
{
    lua_State *lua = conversion->lua;
    uint64_t key = (uintptr_t)lua_topointer(lua, index);
    const struct known_container *known = table_get(&conversion->sandbox->exported, key);
    if (known)
        return known->value;
    descend(lua, depth);
    size_t count = 0;
    lua_Unsigned last = 0;
    for (lua_pushnil(lua); lua_next(lua, index); lua_pop(lua, 1), count++)
        last = lua_isinteger(lua, -2) && lua_tointeger(lua, -2) > 0
                   ? u64_max(last, (lua_Unsigned)lua_tointeger(lua, -2))
                   : UINT64_MAX;
    lua_Integer length = noted_length(lua, index);
    bool is_list = length != IS_MAP && last - count <= (lua_Unsigned)length;
    count = is_list ? size_up_to(u64_max(last, (lua_Unsigned)length), SIZE_MAX) : count;
    if (count == 0)
        return ta_sized_(is_list ? TA_LIST : TA_DICT, NULL, 0);
    known = open_container(conversion, key, is_list, count, NULL);
    ta_value *items = (ta_value *)known->value.as.items;
    ta_pair *pairs = (ta_pair *)known->value.as.pairs;
    for (size_t i = 0; is_list && length > 0 && i < count; i++)
        items[i] = ta_nil();
    int top = lua_gettop(lua);
    lua_pushnil(lua);
    for (size_t i = 0; lua_next(lua, index); lua_pop(lua, 1), i++) {
        if (is_list) {
            items[lua_tointeger(lua, -2) - 1] = read_value(conversion, top + 2, depth + 1);
        } else {
            pairs[i].key = read_value(conversion, top + 1, depth + 1);
            pairs[i].value = read_value(conversion, top + 2, depth + 1);
        }
    }
    if (!is_list)
        qsort(pairs, count, sizeof *pairs, order_pairs);
    return known->value;
}

static ta_value read_value(struct conversion *conversion, int index, unsigned depth)
{
    lua_State *lua = conversion->lua;
    size_t size;
    const char *text;
    switch (lua_type(lua, index)) {
    case LUA_TNIL:
        return ta_nil();
    case LUA_TBOOLEAN:
        return ta_bool(lua_toboolean(lua, index));
    case LUA_TNUMBER:
        return lua_isinteger(lua, index) ? ta_int(lua_tointeger(lua, index))
                                         : ta_float(lua_tonumber(lua, index));
    case LUA_TSTRING:
        text = lua_tolstring(lua, index, &size);
        count_bytes(conversion, size);
        return tai_utf8_valid_prefix(text, size) == size ? ta_text(text, size)
                                                         : ta_binary(text, size);
    case LUA_TTABLE:
        return read_table(conversion, index, depth);
    case LUA_TUSERDATA:
    case LUA_TLIGHTUSERDATA:
        return read_container(conversion, tai_views_container(lua, index), depth);
    default:
        luaL_error(lua, "a %s cannot leave a spore", luaL_typename(lua, index));
        return ta_nil();
    }
}

size_t tai_convert_read(lua_State *lua, ta_value *values, int count)
{
    struct conversion conversion = {lua, sandbox_of(lua), (size_t)count * sizeof *values};
    struct table *exported = &conversion.sandbox->exported;

    /* An error may have interrupted the last conversion. */
    if (exported->count > 0)
        tai_table_clear(exported);
    for (int i = 0; i < count; i++)
        values[i] = read_value(&conversion, i + 1, 0);
    if (exported->count > 0)
        tai_table_clear(exported);
    return conversion.bytes;
}
