#include "spore/views.h"

#include "spore/convert.h"
#include "spore/machine.h"

/* Their addresses are keys in the registry. */
static const char far_metatable;
static const char far_views; /* a weak table, by holder_key */

/* Turning a custom type into another takes memory until the turn ends. */
enum { CUSTOM_WORK = 64 };

bool tai_views_look(lua_State *lua, struct place place, union seen *seen)
{
    enum sight sight = tai_place_look(machine_of(lua)->job->shown.cx, place, seen);
    if (unlikely(sight == SIGHT_FAILED))
        luaL_error(lua, "a value cannot be read: %s", seen->problem);
    return sight == SIGHT_HOLDER;
}

/* Finding the way again. */

static bool find_again(lua_State *lua, struct view *view)
{
    const struct spore_job *job = machine_of(lua)->job;
    const struct holder *above = view->parent ? &view->parent->holder : NULL;
    if (above ? (view->step & ~STEP_KEY) >= above->count : !job->shown.record)
        return false;
    struct place place = above ? tai_holder_step(above, view->step)
                               : (struct place){job->records->type, job->shown.record};
    union seen seen;
    if (!tai_views_look(lua, place, &seen) || !tai_holder_alike(&seen.holder, &view->holder))
        return false;
    view->holder = seen.holder;
    view->epoch = machine_of(lua)->views.epoch;
    return true;
}

static NOINLINE bool refresh(lua_State *lua, struct view *view)
{
    struct machine *machine = machine_of(lua);
    struct view *top = view;
    for (top->below = NULL; top->parent && top->parent->epoch != machine->views.epoch;
         top = top->parent)
        top->parent->below = top;
    uint64_t steps = 0;
    for (; top && find_again(lua, top); top = top->below)
        steps++;
    machine_spend(lua, 4 * steps);
    return !top;
}

static COLD int outlived(lua_State *lua)
{
    return luaL_error(lua, "a record, or a part of one, was kept past its run; copy what you need");
}

static ALWAYS_INLINE struct view *made_current(lua_State *lua, struct view *view)
{
    if (unlikely(view->epoch != machine_of(lua)->views.epoch) && !refresh(lua, view))
        luaL_error(lua, "the data has changed, and no longer has this part");
    return view;
}

static ALWAYS_INLINE struct view *near_view(lua_State *lua, int index)
{
    struct machine *machine = machine_of(lua);
    uintptr_t number = (uintptr_t)lua_touserdata(lua, index);
    if (unlikely(number / NEAR_VIEWS != machine->run))
        outlived(lua);
    return made_current(lua, &machine->views.near[number % NEAR_VIEWS]);
}

static struct view *view_at(lua_State *lua, int index)
{
    if (lua_islightuserdata(lua, index))
        return near_view(lua, index);
    struct view *view = lua_touserdata(lua, index);
    if (view->run != machine_of(lua)->run)
        outlived(lua);
    return made_current(lua, view);
}

/* No other userdata ever reaches a spore's hands. */
const struct holder *tai_views_holder(lua_State *lua, int index)
{
    return lua_isuserdata(lua, index) ? &view_at(lua, index)->holder : NULL;
}

/* Making. What is met twice gives the same view, so that views can be compared and be keys. */

static ALWAYS_INLINE void push_near(lua_State *lua, size_t slot)
{
    uint64_t number = machine_of(lua)->run * NEAR_VIEWS + slot;
    lua_pushlightuserdata(lua, load_pointer(&number));
}

static void push_far(lua_State *lua, const struct view *fresh, int parent)
{
    lua_Integer key = (lua_Integer)holder_key(&fresh->holder);
    lua_rawgetp(lua, LUA_REGISTRYINDEX, &far_views);
    lua_rawgeti(lua, -1, key);
    struct view *view = lua_touserdata(lua, -1);
    if (!view || view->run != fresh->run || (view->epoch != fresh->epoch && !refresh(lua, view)) ||
        !holder_same(&view->holder, &fresh->holder)) {
        lua_pop(lua, 1);
        view = lua_newuserdatauv(lua, sizeof *view, 1);
        *view = *fresh;
        lua_rawgetp(lua, LUA_REGISTRYINDEX, &far_metatable);
        lua_setmetatable(lua, -2);
        lua_pushvalue(lua, parent);
        lua_setiuservalue(lua, -2, 1);
        lua_pushvalue(lua, -1);
        lua_rawseti(lua, -3, key);
    }
    lua_remove(lua, -2);
}

static NOINLINE void push_holder(lua_State *lua, const struct holder *holder, struct view *parent,
                                 int parent_index, size_t step)
{
    struct machine *machine = machine_of(lua);
    struct views *views = &machine->views;
    for (size_t slot = 0; slot < views->near_count; slot++) {
        struct view *near = &views->near[slot];
        if (near->parent == parent && near->step == step &&
            tai_holder_alike(&near->holder, holder)) {
            near->holder = *holder;
            near->epoch = views->epoch;
        }
        if (holder_same(&near->holder, holder) &&
            (near->epoch == views->epoch ||
             (refresh(lua, near) && holder_same(&near->holder, holder)))) {
            push_near(lua, slot);
            return;
        }
    }
    struct view fresh = {*holder, views->epoch, machine->run, parent, step, NULL};
    if (views->near_count == NEAR_VIEWS) {
        push_far(lua, &fresh, parent_index);
        return;
    }
    views->near[views->near_count] = fresh;
    push_near(lua, views->near_count++);
}

static NOINLINE void push_generally(lua_State *lua, struct view *view, int index, size_t step)
{
    union seen seen;
    struct place place = tai_holder_step(&view->holder, step);
    if (place.type->kind == TA_KIND_CUSTOM)
        machine_spend(lua, CUSTOM_WORK);
    if (tai_views_look(lua, place, &seen))
        push_holder(lua, &seen.holder, view, index, step);
    else
        tai_convert_push_leaf(lua, &seen.leaf);
}

/* The commonest leaves, without a detour. */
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
    struct machine *machine = machine_of(lua);
    const ta_type *type = machine->job->records->type;
    const void *record = machine->job->shown.record;
    struct view *view = &machine->views.near[0];
    union seen seen;
    if (likely(type->kind == TA_KIND_STRUCT)) {
        view->holder = (struct holder){HOLDER_STRUCT, type, record, type->count};
    } else if (tai_views_look(lua, (struct place){type, record}, &seen)) {
        view->holder = seen.holder;
    } else {
        tai_convert_push_leaf(lua, &seen.leaf);
        return;
    }
    view->epoch = machine->views.epoch;
    machine->views.near_count = 1;
    push_near(lua, 0);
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
    tai_convert_push_leaf(lua, key);
    bool is_equal = lua_rawequal(lua, -1, index);
    lua_pop(lua, 1);
    return is_equal;
}

/* A map has no index, so this is a search. It can be long, and cannot pause. */
static size_t find_entry(lua_State *lua, const struct holder *map, int index)
{
    size_t step = 0;
    for (union seen key; step < map->count; step++) {
        machine_spend(lua, 2);
        if (!tai_views_look(lua, tai_holder_step(map, step | STEP_KEY), &key) &&
            is_key(lua, &key.leaf, index))
            break;
    }
    return step;
}

static ALWAYS_INLINE size_t find_field(lua_State *lua, const struct holder *holder, int index)
{
    size_t size;
    const char *name = lua_tolstring(lua, index, &size);
    return name ? holder_field(holder, name, size) : holder->count;
}

static ALWAYS_INLINE size_t find_item(lua_State *lua, int index)
{
    return lua_type(lua, index) == LUA_TNUMBER ? (size_t)lua_tointeger(lua, index) - 1 : SIZE_MAX;
}

static ALWAYS_INLINE int index_view(lua_State *lua, struct view *view)
{
    const struct holder *holder = &view->holder;
    size_t step;
    if (likely(holder_has_fields(holder))) {
        step = find_field(lua, holder, 2);
        const ta_field *fields = holder->type->fields;
        if (likely(step < holder->type->count) &&
            push_quickly(lua, fields[step].type, holder->base + fields[step].offset))
            return 1;
    } else if (holder->kind == HOLDER_LIST) {
        step = find_item(lua, 2);
        if (step < holder->count &&
            push_quickly(lua, holder->type, holder->base + step * holder->type->size))
            return 1;
    } else {
        step = find_entry(lua, holder, 2);
    }
    if (step >= holder->count)
        return 0;
    push_generally(lua, view, 1, step);
    return 1;
}

static int index_near(lua_State *lua)
{
    return index_view(lua, near_view(lua, 1));
}

static int index_far(lua_State *lua)
{
    return index_view(lua, view_at(lua, 1));
}

static int refuse_write(lua_State *lua)
{
    return luaL_error(lua, "a record is read-only");
}

static int length(lua_State *lua)
{
    const struct holder *holder = &view_at(lua, 1)->holder;
    lua_pushinteger(lua, holder_has_fields(holder) ? 0 : (lua_Integer)holder->count);
    return 1;
}

/*
 * Pushes the first key and value from this step on, of the view at index 1, and gives the step
 * after them; or 0 if there are none. As in a table, what is nil is not there.
 */
static size_t push_pair(lua_State *lua, struct view *view, size_t step)
{
    const struct holder *holder = &view->holder;
    for (; step < holder->count; step++) {
        if (holder->kind == HOLDER_MAP)
            push_generally(lua, view, 1, step | STEP_KEY);
        else if (holder->kind == HOLDER_LIST)
            lua_pushinteger(lua, (lua_Integer)step + 1);
        else
            lua_pushstring(lua, holder_field_name(holder, step));
        push_generally(lua, view, 1, step);
        if (!lua_isnil(lua, -1) && !lua_isnil(lua, -2))
            return step + 1;
        lua_pop(lua, 2);
        machine_spend(lua, 4);
    }
    return 0;
}

/* Its upvalues are the view and the next step. */
static int next_pair(lua_State *lua)
{
    lua_settop(lua, 0);
    lua_pushvalue(lua, lua_upvalueindex(1));
    size_t step = push_pair(lua, view_at(lua, 1), (size_t)lua_tointeger(lua, lua_upvalueindex(2)));
    if (step == 0)
        return 0;
    lua_pushinteger(lua, (lua_Integer)step);
    lua_replace(lua, lua_upvalueindex(2));
    return 2;
}

static bool push_next(lua_State *lua, struct view *view)
{
    const struct holder *holder = &view->holder;
    if (lua_isnil(lua, 2))
        return push_pair(lua, view, 0) > 0;
    size_t step = holder_has_fields(holder)     ? find_field(lua, holder, 2)
                  : holder->kind == HOLDER_LIST ? find_item(lua, 2)
                                                : find_entry(lua, holder, 2);
    if (step >= holder->count)
        luaL_error(lua, "invalid key to 'next'");
    return push_pair(lua, view, step + 1) > 0;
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
    push_metatable(lua, index_near);
    lua_setmetatable(lua, -2);
    lua_pop(lua, 1);

    push_metatable(lua, index_far);
    lua_rawsetp(lua, LUA_REGISTRYINDEX, &far_metatable);

    lua_newtable(lua);
    lua_createtable(lua, 0, 1);
    lua_pushliteral(lua, "v");
    lua_setfield(lua, -2, "__mode");
    lua_setmetatable(lua, -2);
    lua_rawsetp(lua, LUA_REGISTRYINDEX, &far_views);
}
