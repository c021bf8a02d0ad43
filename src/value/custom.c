/*
 * Calls the pack and unpack functions of TA_CUSTOM types, and turns their failures into errors.
 */
#include "value/custom.h"

#include "value/counted.h"

#include <tellask/declare.h>

void *ta_space_alloc(ta_space *space, size_t size)
{
    void *block = space->alloc(space->owner, size_max(size, 1));
    space->starved |= !block;
    return block;
}

const char *ta_raw_conversion_thrown(ta_space *space, const char *what)
{
    size_t size = strlen(what) + 1;
    char *copy = ta_space_alloc(space, size);
    return copy ? memcpy(copy, what, size) : "out of memory";
}

static void *from_arena(void *arena, size_t size)
{
    return arena_alloc(arena, size);
}

static bool check_result(const ta_type *type, const char *problem, struct error *error)
{
    return !problem ||
           !tai_error_set(error, TA_ETYPE, "not a valid %s: %.300s", type->name, problem);
}

void *tai_custom_pack(const ta_type *type, const void *value, struct arena *arena,
                      struct error *error)
{
    ta_space space = {from_arena, arena, false};
    void *packed = ta_space_alloc(&space, type->item->size);
    if (packed && type_is_counted(type))
        return tai_counted_read(type, value, packed, error) ? packed : NULL;
    const char *problem =
        packed ? type->packing->pack(&space, value, memset(packed, 0, type->item->size)) : NULL;
    if (!space.starved)
        return check_result(type, problem, error) ? packed : NULL;
    tai_error_no_memory(error);
    return NULL;
}

bool tai_custom_unpack(const ta_type *type, const void *packed, void *value, ta_space space,
                       struct error *error)
{
    if (type_is_counted(type))
        return tai_counted_write(type, value, sequence_of(packed), error);
    const char *problem = type->packing->unpack(&space, packed, memset(value, 0, type->size));
    return !space.starved && check_result(type, problem, error);
}
