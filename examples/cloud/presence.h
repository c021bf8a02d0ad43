/*
 * Who is watching, here or at another instance. None of it is stored.
 */
#ifndef PRESENCE_H
#define PRESENCE_H

#include "cloud.h"

/* `elsewhere` is the number of ticks for which it still counts as online at another instance. */
TA_STRUCT(watcher, (ta_str, name), (uint32_t, tabs), (uint32_t, elsewhere));
TA_MAP(watcher_map, ta_str, watcher);

struct presence {
    watcher_map online; /* the keys are from KEY_OF */
    uint32_t watchers;
    uint32_t guests;
};

/* A guest's name is empty. It fails with an error for people to read. */
int presence_arrive(struct presence *presence, ta_ctx *cx, ta_str name);

/* Once for each presence_arrive that succeeded. */
void presence_leave(struct presence *presence, ta_ctx *cx, ta_str name);

/* These say whether the names online have changed. */
bool presence_hear_of(struct presence *presence, ta_ctx *cx, ta_str name);
bool presence_tick(struct presence *presence, ta_ctx *cx);

#endif
