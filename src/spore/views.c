#include "spore/views.h"

#include "spore/sandbox.h"

/* Their addresses are keys in the registry. */
static const char full_metatable;
static const char full_views; /* a weak table, by container_key */

/* Packing a custom type takes memory until the turn ends, so it is charged as work. */
enum { CUSTOM_WORK = 64 };

bool tai_views_inspect(lua_State *lua, struct location location, union inspected *inspected)
{
    enum inspection inspection =
        tai_inspect_value(sandbox_of(lua)->job->api.cx, location, inspected);
    if (unlikely(inspection == INSPECTION_FAILED))
        luaL_error(lua, "a value cannot be read: %s", inspected->problem);
    return inspection == INSPECTED_CONTAINER;
}

void tai_views_push_leaf(lua_State *lua, const ta_value *leaf)
{
    switch (leaf->kind) {
    case TA_BOOL:
        lua_pushboolean(lua, leaf->as.boolean);
        break;
    case TA_INT:
        lua_pushinteger(lua, leaf->as.integer);
        break;
    case TA_UINT:
        lua_pushnumber(lua, (lua_Number)leaf->as.uinteger);
        break;
    case TA_FLOAT:
        lua_pushnumber(lua, leaf->as.real);
        break;
    case TA_TIME:
        if (leaf->count == 0)
            lua_pushinteger(lua, leaf->as.seconds);
        else
            lua_pushnumber(lua, (lua_Number)leaf->as.seconds + leaf->count / 1e9);
        break;
    case TA_STRING:
    case TA_BYTES:
    case TA_EXT:
        lua_pushlstring(lua, leaf->as.string, leaf->count);
        break;
    default:
        lua_pushnil(lua);
    }
}

/* Refreshing a view. */

static bool resolve_view(lua_State *lua, struct view *view)
{
    const struct spore_job *job = sandbox_of(lua)->job;
    const struct container *above = view->parent ? &view->parent->container : NULL;
    if (above ? (view->position & ~CHILD_KEY) >= above->count : !job->api.record)
        return false;
    struct location location = above ? tai_inspect_child(above, view->position)
                                     : (struct location){job->records->type, job->api.record};
    union inspected inspected;
    if (!tai_views_inspect(lua, location, &inspected) ||
        !tai_inspect_same_shape(&inspected.container, &view->container))
        return false;
    view->container = inspected.container;
    view->epoch = sandbox_of(lua)->views.epoch;
    return true;
}

static NOINLINE bool refresh(lua_State *lua, struct view *view)
{
    struct sandbox *sandbox = sandbox_of(lua);
    struct view *top = view;
    for (top->below = NULL; top->parent && top->parent->epoch != sandbox->views.epoch;
         top = top->parent)
        top->parent->below = top;
    uint64_t steps = 0;
    for (; top && resolve_view(lua, top); top = top->below)
        steps++;
    sandbox_spend(lua, 4 * steps);
    return !top;
}

static COLD int outlived(lua_State *lua)
{
    return luaL_error(lua, "a record, or a part of one, was kept past its run; copy what you need");
}

static ALWAYS_INLINE struct view *refreshed(lua_State *lua, struct view *view)
{
    if (unlikely(view->epoch != sandbox_of(lua)->views.epoch) && !refresh(lua, view))
        luaL_error(lua, "the data has changed, and no longer has this part");
    return view;
}

/* With 32-bit pointers this wraps. A view from 2^28 runs ago then names one of this run's. */
static ALWAYS_INLINE uintptr_t first_light_view(const struct sandbox *sandbox)
{
    return (uintptr_t)(sandbox->run * LIGHT_VIEWS);
}

static ALWAYS_INLINE struct view *light_view(lua_State *lua, int index)
{
    struct sandbox *sandbox = sandbox_of(lua);
    uintptr_t slot = (uintptr_t)lua_touserdata(lua, index) - first_light_view(sandbox);
    if (unlikely(slot >= sandbox->views.light_count))
        outlived(lua);
    return refreshed(lua, &sandbox->views.light[slot]);
}

static struct view *view_at(lua_State *lua, int index)
{
    if (lua_islightuserdata(lua, index))
        return light_view(lua, index);
    struct view *view = lua_touserdata(lua, index);
    if (view->run != sandbox_of(lua)->run)
        outlived(lua);
    return refreshed(lua, view);
}

/* Views are the only userdata that a spore can get. */
const struct container *tai_views_container(lua_State *lua, int index)
{
    return lua_isuserdata(lua, index) ? &view_at(lua, index)->container : NULL;
}

/* Making views. One container always gives the same view, so views can be compared and be keys. */

static ALWAYS_INLINE void push_light(lua_State *lua, size_t slot)
{
    uintptr_t number = first_light_view(sandbox_of(lua)) + slot;
    lua_pushlightuserdata(lua, load_pointer(&number));
}

static void push_full(lua_State *lua, const struct view *fresh, int parent)
{
    lua_Integer key = (lua_Integer)container_key(&fresh->container);
    lua_rawgetp(lua, LUA_REGISTRYINDEX, &full_views);
    lua_rawgeti(lua, -1, key);
    struct view *view = lua_touserdata(lua, -1);
    if (!view || view->run != fresh->run || (view->epoch != fresh->epoch && !refresh(lua, view)) ||
        !container_same(&view->container, &fresh->container)) {
        lua_pop(lua, 1);
        view = lua_newuserdatauv(lua, sizeof *view, 1);
        *view = *fresh;
        lua_rawgetp(lua, LUA_REGISTRYINDEX, &full_metatable);
        lua_setmetatable(lua, -2);
        lua_pushvalue(lua, parent);
        lua_setiuservalue(lua, -2, 1);
        lua_pushvalue(lua, -1);
        lua_rawseti(lua, -3, key);
    }
    lua_remove(lua, -2);
}

static NOINLINE void push_container(lua_State *lua, const struct container *container,
                                    struct view *parent, int parent_index, size_t position)
{
    struct sandbox *sandbox = sandbox_of(lua);
    struct views *views = &sandbox->views;
    for (size_t slot = 0; slot < views->light_count; slot++) {
        struct view *light = &views->light[slot];
        if (light->parent == parent && light->position == position &&
            tai_inspect_same_shape(&light->container, container)) {
            light->container = *container;
            light->epoch = views->epoch;
        }
        if (container_same(&light->container, container) &&
            (light->epoch == views->epoch ||
             (refresh(lua, light) && container_same(&light->container, container)))) {
            push_light(lua, slot);
            return;
        }
    }
    struct view fresh = {*container, views->epoch, sandbox->run, parent, position, NULL};
    if (views->light_count == LIGHT_VIEWS) {
        push_full(lua, &fresh, parent_index);
        return;
    }
    views->light[views->light_count] = fresh;
    push_light(lua, views->light_count++);
}

static NOINLINE void push_generally(lua_State *lua, struct view *view, int index, size_t position)
{
    union inspected inspected;
    struct location location = tai_inspect_child(&view->container, position);
    if (location.type->kind == TA_KIND_CUSTOM)
        sandbox_spend(lua, CUSTOM_WORK);
    if (tai_views_inspect(lua, location, &inspected))
        push_container(lua, &inspected.container, view, index, position);
    else
        tai_views_push_leaf(lua, &inspected.leaf);
}

/* Pushes the most common kinds of leaf directly. Returns false for any other. */
static ALWAYS_INLINE bool push_quickly(lua_State *lua, const ta_type *type, const void *at)
{
    if (type->kind == TA_KIND_INT64)
        lua_pushinteger(lua, (lua_Integer)load_le64(at));
    else if (type->kind == TA_KIND_INT32)
        lua_pushinteger(lua, (int32_t)load_le32(at));
    else if (type->kind == TA_KIND_DOUBLE)
        lua_pushnumber(lua, *(const double *)at);
    else
        return false;
    return true;
}

void tai_views_push_record(lua_State *lua)
{
    struct sandbox *sandbox = sandbox_of(lua);
    const ta_type *type = sandbox->job->records->type;
    const void *record = sandbox->job->api.record;
    struct view *view = &sandbox->views.light[0];
    union inspected inspected;
    if (likely(type->kind == TA_KIND_STRUCT)) {
        view->container = (struct container){CONTAINER_STRUCT, type, record, type->count};
    } else if (tai_views_inspect(lua, (struct location){type, record}, &inspected)) {
        view->container = inspected.container;
    } else {
        tai_views_push_leaf(lua, &inspected.leaf);
        return;
    }
    view->epoch = sandbox->views.epoch;
    sandbox->views.light_count = 1;
    push_light(lua, 0);
}

/* Metamethods. */

static bool is_key(lua_State *lua, const ta_value *key, int index)
{
    bool is_text = key->kind >= TA_STRING;
    if (is_text != (lua_type(lua, index) == LUA_TSTRING))
        return false;
    if (is_text) {
        size_t size;
        const char *text = lua_tolstring(lua, index, &size);
        return bytes_order(text, size, key->as.string, key->count) == 0;
    }
    tai_views_push_leaf(lua, key);
    bool is_equal = lua_rawequal(lua, -1, index);
    lua_pop(lua, 1);
    return is_equal;
}

/* A map has no index, so this is a linear search. It cannot pause. */
static size_t find_entry(lua_State *lua, const struct container *map, int index)
{
    size_t position = 0;
    for (union inspected key; position < map->count; position++) {
        sandbox_spend(lua, 2);
        if (!tai_views_inspect(lua, tai_inspect_child(map, position | CHILD_KEY), &key) &&
            is_key(lua, &key.leaf, index))
            break;
    }
    return position;
}

static ALWAYS_INLINE size_t find_field(lua_State *lua, const struct container *container, int index)
{
    size_t size;
    const char *name = lua_tolstring(lua, index, &size);
    return name ? container_field(container, name, size) : container->count;
}

static ALWAYS_INLINE size_t find_item(lua_State *lua, int index)
{
    return lua_type(lua, index) == LUA_TNUMBER
               ? size_up_to((uint64_t)lua_tointeger(lua, index) - 1, SIZE_MAX)
               : SIZE_MAX;
}

static ALWAYS_INLINE int index_view(lua_State *lua, struct view *view)
{
    const struct container *container = &view->container;
    size_t position;
    if (likely(container_has_fields(container))) {
        position = find_field(lua, container, 2);
        const ta_field *fields = container->type->fields;
        if (likely(position < container->type->count) &&
            push_quickly(lua, fields[position].type, container->base + fields[position].offset))
            return 1;
    } else if (container->kind == CONTAINER_LIST) {
        position = find_item(lua, 2);
        if (position < container->count &&
            push_quickly(lua, container->type, container->base + position * container->type->size))
            return 1;
    } else {
        position = find_entry(lua, container, 2);
    }
    if (position >= container->count)
        return 0;
    push_generally(lua, view, 1, position);
    return 1;
}

static int index_light(lua_State *lua)
{
    return index_view(lua, light_view(lua, 1));
}

static int index_full(lua_State *lua)
{
    return index_view(lua, view_at(lua, 1));
}

static int refuse_write(lua_State *lua)
{
    return luaL_error(lua, "a record is read-only");
}

static int length(lua_State *lua)
{
    const struct container *container = &view_at(lua, 1)->container;
    lua_pushinteger(lua, container_has_fields(container) ? 0 : (lua_Integer)container->count);
    return 1;
}

/*
 * Pushes the next key and value of the view at index 1, starting at `position`. Returns the
 * position after them, or 0 if there are none. As in a table, nil values are skipped.
 */
static size_t push_pair(lua_State *lua, struct view *view, size_t position)
{
    const struct container *container = &view->container;
    for (; position < container->count; position++) {
        if (container->kind == CONTAINER_MAP)
            push_generally(lua, view, 1, position | CHILD_KEY);
        else if (container->kind == CONTAINER_LIST)
            lua_pushinteger(lua, (lua_Integer)position + 1);
        else
            lua_pushstring(lua, container_field_name(container, position));
        push_generally(lua, view, 1, position);
        if (!lua_isnil(lua, -1) && !lua_isnil(lua, -2))
            return position + 1;
        lua_pop(lua, 2);
        sandbox_spend(lua, 4);
    }
    return 0;
}

/* The upvalues are the view and the next position. */
static int next_pair(lua_State *lua)
{
    lua_settop(lua, 0);
    lua_pushvalue(lua, lua_upvalueindex(1));
    size_t position =
        push_pair(lua, view_at(lua, 1), (size_t)lua_tointeger(lua, lua_upvalueindex(2)));
    if (position == 0)
        return 0;
    lua_pushinteger(lua, (lua_Integer)position);
    lua_replace(lua, lua_upvalueindex(2));
    return 2;
}

static bool push_next(lua_State *lua, struct view *view)
{
    const struct container *container = &view->container;
    if (lua_isnil(lua, 2))
        return push_pair(lua, view, 0) > 0;
    size_t position = container_has_fields(container)     ? find_field(lua, container, 2)
                      : container->kind == CONTAINER_LIST ? find_item(lua, 2)
                                                          : find_entry(lua, container, 2);
    if (position >= container->count)
        luaL_error(lua, "invalid key to 'next'");
    return push_pair(lua, view, position + 1) > 0;
}

int tai_views_next(lua_State *lua)
{
    bool is_view = lua_isuserdata(lua, 1);
    if (!is_view)
        luaL_checktype(lua, 1, LUA_TTABLE);
    lua_settop(lua, 2);
    if (is_view ? push_next(lua, view_at(lua, 1)) : lua_next(lua, 1))
        return 2;
    lua_pushnil(lua);
    return 1;
}

static int pairs(lua_State *lua)
{
    lua_pushvalue(lua, 1);
    lua_pushinteger(lua, 0);
    lua_pushcclosure(lua, next_pair, 2);
    return 1;
}

static void push_metatable(lua_State *lua, lua_CFunction index)
{
    const luaL_Reg methods[] = {{"__index", index},
                                {"__newindex", refuse_write},
                                {"__len", length},
                                {"__pairs", pairs},
                                {NULL, NULL}};
    lua_createtable(lua, 0, 4);
    luaL_setfuncs(lua, methods, 0);
}

void tai_views_open(lua_State *lua)
{
    lua_pushlightuserdata(lua, NULL);
    push_metatable(lua, index_light);
    lua_setmetatable(lua, -2);
    lua_pop(lua, 1);

    push_metatable(lua, index_full);
    lua_rawsetp(lua, LUA_REGISTRYINDEX, &full_metatable);

    lua_newtable(lua);
    lua_createtable(lua, 0, 1);
    lua_pushliteral(lua, "v");
    lua_setfield(lua, -2, "__mode");
    lua_setmetatable(lua, -2);
    lua_rawsetp(lua, LUA_REGISTRYINDEX, &full_views);
}
