#include "rpc/asks.h"

#include "base/buffer.h"

#include <tellask/heap.h>

bool tai_asks_grow(struct asks *asks)
{
    uint32_t capacity = asks->capacity ? asks->capacity * 2 : 2;
    struct ask *slots =
        tai_alloc_zeroed(size_multiply((size_t)capacity + ASKS_AHEAD, sizeof *slots));
    if (!slots)
        return false;

    /* Ids that had different slots still do under a wider mask, so none collide. */
    for (size_t i = 0; i < asks->capacity; i++)
        if (asks->slots[i].future)
            slots[asks->slots[i].id & (capacity - 1)] = asks->slots[i];
    ta_free(asks->slots);
    asks->slots = slots;
    asks->capacity = capacity;
    return true;
}

void tai_asks_free(struct asks *asks)
{
    ta_free(asks->slots);
    *asks = (struct asks){.next_id = asks->next_id};
}
