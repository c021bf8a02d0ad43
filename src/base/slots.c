/*
 * Allocating and freeing the pages of a slot table.
 *
 * - Growing adds a page, so no object moves.
 */
#include "base/slots.h"

#include <tellask/heap.h>

void tai_slots_init(struct slots *slots, size_t object_size, uint64_t prefix, uint32_t salt)
{
    uint64_t generation = salt & (HANDLE_GENERATION_MASK >> 1) & ~(uint64_t)1;
    *slots = (struct slots){
        .object_size = size_max(object_size, sizeof(struct free_slot)),
        .recent = &slots->none,
        .first_handle = prefix | generation,
    };
}

bool tai_slots_grow(struct slots *slots)
{
    if (slots->capacity == (size_t)1 << HANDLE_SLOT_BITS)
        return false;

    char *page = ta_alloc(slots->object_size * SLOTS_PAGE);
    if (!page || !tai_buffer_append(&slots->pages, (const void *)&page, sizeof page)) {
        ta_free(page);
        return false;
    }
    for (size_t i = SLOTS_PAGE; i-- > 0;) {
        size_t index = slots->capacity + i;
        struct free_slot *slot = (struct free_slot *)slots_at(slots, index);
        slot->slot.handle = slots->first_handle | (uint64_t)index << HANDLE_GENERATION_BITS;
        slot->next = slots->free;
        slots->free = slot;
    }
    slots->capacity += SLOTS_PAGE;
    return true;
}

void tai_slots_free(struct slots *slots)
{
    for (size_t i = 0; i < buffer_count(&slots->pages, char *); i++)
        ta_free(buffer_items(&slots->pages, char *)[i]);
    tai_buffer_free(&slots->pages);
}
