/*
 * Views: how Lua reads the actor's values in place.
 *
 * - A view serves only the run of the chunk that made it.
 * - It knows its way from the record. After a pause or a ta_spore_function, when anything may have
 *   moved, it goes that way again before it reads.
 * - A run's first views are light userdata that number a slot here, and so cost no allocation.
 */
#ifndef SPORE_VIEWS_H
#define SPORE_VIEWS_H

#include "spore/inspect.h"

#include <lua.h>

struct view {
    struct container container;
    uint64_t epoch; /* in which `holder` was right */
    uint64_t run;
    struct view *parent; /* NULL for the record */
    size_t position;
    struct view *below; /* on the way down again */
};

enum { LIGHT_VIEWS = 16 };

struct views {
    uint64_t epoch;
    size_t light_count;
    struct view light[LIGHT_VIEWS];
};

/* Sets up the metatables of a new state. */
void tai_views_open(lua_State *lua);

void tai_views_push_record(lua_State *lua);

/* Lua's `next`, for views as well as tables. */
int tai_views_next(lua_State *lua);

/* What the view at this index shows now; NULL if that is no view. It may raise an error. */
const struct container *tai_views_container(lua_State *lua, int index);

/* As tai_inspect_value, but a problem raises an error. True for a holder. */
bool tai_views_inspect(lua_State *lua, struct location location, union inspected *inspected);

/* Pushes a value that is not a container. */
void tai_views_push_leaf(lua_State *lua, const ta_value *leaf);

#endif
