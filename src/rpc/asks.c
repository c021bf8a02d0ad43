#include "rpc/asks.h"

#include "base/buffer.h"

#include <tellask/heap.h>

bool tai_asks_grow(struct asks *asks)
{
    uint32_t capacity = asks->capacity ? asks->capacity * 2 : 2;
    struct ask *places =
        tai_alloc_zeroed(size_multiply((size_t)capacity + ASKS_AHEAD, sizeof *places));
    if (!places)
        return false;

    /* Ids that differ in their low bits differ in more of them too, so none collide. */
    for (size_t i = 0; i < asks->capacity; i++)
        if (asks->places[i].future)
            places[asks->places[i].id & (capacity - 1)] = asks->places[i];
    ta_free(asks->places);
    asks->places = places;
    asks->capacity = capacity;
    return true;
}

void tai_asks_free(struct asks *asks)
{
    ta_free(asks->places);
    *asks = (struct asks){.next_id = asks->next_id};
}
