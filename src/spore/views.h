/*
 * Views: how Lua reads the actor's values in place.
 *
 * - A view is valid only in the run of the chunk that made it.
 * - A view stores its path from the record. After a pause or a ta_spore_function, the data may have
 *   moved, so the view follows that path again before it reads.
 * - A run's first views are light userdata that number a slot here, so they need no allocation. The
 *   others are full userdata.
 */
#ifndef SPORE_VIEWS_H
#define SPORE_VIEWS_H

#include "spore/inspect.h"

#include <lua.h>

struct view {
    struct container container;
    uint64_t epoch; /* the last epoch in which `container` was valid */
    uint64_t run;
    struct view *parent; /* NULL for the record */
    size_t position;
    struct view *below; /* the next view on the path, during a refresh */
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

/* Returns the container of the view at this index, or NULL for any other value. It may raise. */
const struct container *tai_views_container(lua_State *lua, int index);

/* Like tai_inspect_value, but a problem raises an error. Returns true for a container. */
bool tai_views_inspect(lua_State *lua, struct location location, union inspected *inspected);

/* Pushes a value that is not a container. */
void tai_views_push_leaf(lua_State *lua, const ta_value *leaf);

#endif
