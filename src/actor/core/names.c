#include "actor/core/names.h"

#include "actor/core/state.h"

/*
 * Below its class bits, a member's name has the group's serial, the count and the member's index.
 * In the group's own name, the index is 1 if all members are on one loop.
 */
enum { INDEX_SHIFT = 1, COUNT_SHIFT = 13, SERIAL_SHIFT = 25 };

static ta_handle name_of(unsigned loop, enum name_class name_class, uint64_t rest)
{
    return handle_prefix(loop, HANDLE_NAME) | (uint64_t)name_class << NAME_CLASS_SHIFT | rest | 1;
}

ta_handle tai_names_new(ta_ctx *cx, unsigned loop, enum name_class name_class)
{
    return name_of(loop, name_class, atomic_fetch_add(&core_runtime(cx)->next_name, 2));
}

bool tai_names_record(ta_ctx *cx, ta_handle name, uintptr_t value)
{
    tai_runtime_lock(cx, true);
    bool is_set = tai_table_set(&core_runtime(cx)->names, name, value);
    tai_runtime_lock(cx, false);
    return is_set;
}

void tai_names_erase(ta_ctx *cx, ta_handle name)
{
    tai_runtime_lock(cx, true);
    tai_table_remove(&core_runtime(cx)->names, name);
    tai_runtime_lock(cx, false);
}

const ta_behavior *tai_names_behavior(ta_ctx *cx, ta_handle name)
{
    if (handle_kind(name) != HANDLE_NAME || handle_is_counted(name))
        return NULL;
    tai_runtime_lock(cx, true);
    const ta_behavior *behavior = table_get(&core_runtime(cx)->names, name);
    tai_runtime_lock(cx, false);
    return behavior;
}

ta_handle tai_group_new(ta_ctx *cx, unsigned count, unsigned loop)
{
    uint64_t serial = atomic_fetch_add(&core_runtime(cx)->next_group, 1);
    if (serial >> (NAME_CLASS_SHIFT - SERIAL_SHIFT))
        return 0;
    return name_of(loop > 0 ? loop - 1 : 0, NAME_GROUP,
                   serial << SERIAL_SHIFT | count << COUNT_SHIFT |
                       (unsigned)(loop > 0) << INDEX_SHIFT);
}

unsigned tai_group_count(ta_handle group)
{
    return (unsigned)size_max(group >> COUNT_SHIFT & MAX_GROUP, 1);
}

ta_handle tai_group_member(const ta_ctx *cx, ta_handle group, unsigned index)
{
    uint64_t rest = group & (((uint64_t)1 << NAME_CLASS_SHIFT) - (1U << COUNT_SHIFT));
    unsigned loop = group >> INDEX_SHIFT & 1 ? handle_loop(group) : index % cx->options.threads;
    return name_of(loop, NAME_MEMBER, rest | index << INDEX_SHIFT);
}

unsigned tai_group_index(ta_handle member)
{
    return member >> INDEX_SHIFT & MAX_GROUP;
}

uint64_t tai_group_key(ta_handle name)
{
    return (name & (((uint64_t)1 << NAME_CLASS_SHIFT) - 1)) >> COUNT_SHIFT;
}
