#include "actor/owned/index.h"

#include "heap/heap.h"

#include <tellask/heap.h>

/* Later slots shift back, so that the gap does not end a probe early. */
void tai_index_remove(const struct key_index *index, struct key_slot *slot)
{
    struct key_slot *slots = index->slots;
    size_t mask = index->mask;
    size_t gap = (size_t)(slot - slots);
    for (size_t next = (gap + INDEX_STEP) & mask; slots[next].hash;
         next = (next + INDEX_STEP) & mask) {
        if (index_steps(index, slots[next].hash, next) < index_steps(index, gap, next))
            continue;
        slots[gap] = slots[next];
        gap = next;
    }
    slots[gap].hash = 0;
}

bool tai_index_resize(struct key_index *index, size_t count)
{
    struct key_index resized = {.mask = 7};
    while (!index_has_room(&resized, count))
        resized.mask = 2 * resized.mask + 1;
    size_t size = size_multiply(resized.mask + 1, sizeof *resized.slots);
    resized.slots = ta_alloc(size);
    if (!resized.slots)
        return false;
    tai_alloc_will_fill(resized.slots, size);
    memset(resized.slots, 0, size);
    for (size_t i = 0; index->slots && i <= index->mask; i++)
        if (index->slots[i].hash)
            index_add(&resized, index->slots[i]);
    ta_free(index->slots);
    *index = resized;
    return true;
}
