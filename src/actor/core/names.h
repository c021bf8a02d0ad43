/*
 * Names: references that any loop can make or look up, because no slot numbers them.
 *
 * - A spawner names an actor that it places on another loop, before that loop knows the actor.
 * - A group's name encodes the number of members and their loops, so any loop can pick a member.
 * - A counted reference has a name, so that any loop can retain it.
 * - Keyed actors have names of their own: see keyed.h.
 */
#ifndef ACTOR_CORE_NAMES_H
#define ACTOR_CORE_NAMES_H

#include "loop/loop.h"

ta_handle tai_names_new(ta_ctx *cx, unsigned loop, enum name_class name_class);

/* The runtime's table of names holds a counted reference's count, or a placed actor's behavior. */
bool tai_names_record(ta_ctx *cx, ta_handle name, uintptr_t value);
void tai_names_erase(ta_ctx *cx, ta_handle name);
const ta_behavior *tai_names_behavior(ta_ctx *cx, ta_handle name);

enum { MAX_GROUP = 4095 };

/* Returns 0 when the names have run out. `loop` is the number plus 1, or 0 to use all loops. */
ta_handle tai_group_new(ta_ctx *cx, unsigned count, unsigned loop);
unsigned tai_group_count(ta_handle group);
ta_handle tai_group_member(const ta_ctx *cx, ta_handle group, unsigned index);
unsigned tai_group_index(ta_handle member);

/* A table key that is the same for a group and for each of its members. */
uint64_t tai_group_key(ta_handle name);

#endif
