/*
 * Slots: objects of one size, named by checked handles.
 *
 * - A handle is 10 bits of loop, 24 of slot and 30 of generation. The generation is odd while the
 *   slot is in use, so no handle is even, and 0 names nothing.
 * - No handle is issued twice: a slot whose generations have run out is retired.
 * - An object never moves.
 */
#ifndef BASE_SLOTS_H
#define BASE_SLOTS_H

#include "base/buffer.h"

enum {
    HANDLE_GENERATION_BITS = 30,
    HANDLE_SLOT_BITS = 24,
    SLOTS_PAGE_BITS = 7,
    SLOTS_PAGE = 1 << SLOTS_PAGE_BITS,
};

#define HANDLE_GENERATION_MASK (((uint64_t)1 << HANDLE_GENERATION_BITS) - 1)

/* The first member of every object. */
struct slot {
    uint64_t handle;
};

struct free_slot {
    struct slot slot;
    struct free_slot *next;
};

struct slots {
    struct buffer pages;
    struct free_slot *free;
    struct slot *recent; /* the one taken or found last; never NULL */
    size_t object_size;
    size_t capacity;
    uint64_t first_handle;
    struct slot none;
};

/* `salt` picks the first generation, so that two runtimes are unlikely to share a handle. */
void tai_slots_init(struct slots *slots, size_t object_size, uint32_t loop, uint32_t salt);
bool tai_slots_grow(struct slots *slots);
void tai_slots_free(struct slots *slots);

static inline struct slot *slots_at(const struct slots *slots, size_t index)
{
    char *page = buffer_items(&slots->pages, char *)[index >> SLOTS_PAGE_BITS];
    return (struct slot *)(void *)(page + (index & (SLOTS_PAGE - 1)) * slots->object_size);
}

static inline bool slot_is_used(const struct slot *slot)
{
    return slot->handle & 1;
}

/* The object, or NULL if the handle is stale, forged or another loop's. */
static inline void *slots_find(const struct slots *slots, uint64_t handle)
{
    size_t index = (size_t)(handle >> HANDLE_GENERATION_BITS) & ((1U << HANDLE_SLOT_BITS) - 1);
    if (unlikely(index >= slots->capacity))
        return NULL;
    struct slot *slot = slots_at(slots, index);
    return likely(slot->handle == handle && slot_is_used(slot)) ? slot : NULL;
}

/* The same, for a handle that is likely to be the last one used: that takes one load, not three. */
static ALWAYS_INLINE void *slots_find_again(struct slots *slots, uint64_t handle)
{
    struct slot *slot = slots->recent;
    if (likely(slot->handle == handle && (handle & 1)))
        return slot;
    slot = slots_find(slots, handle);
    if (slot)
        slots->recent = slot;
    return slot;
}

/* An object with its handle set and the rest unspecified; NULL if memory or slots run out. */
static inline void *slots_take(struct slots *slots)
{
    if (unlikely(!slots->free) && !tai_slots_grow(slots))
        return NULL;
    struct free_slot *taken = slots->free;
    memcpy((void *)&slots->free, (const void *)&taken->next, sizeof(void *));
    taken->slot.handle++;
    slots->recent = &taken->slot;
    return taken;
}

static inline void slots_release(struct slots *slots, struct slot *slot)
{
    if (unlikely((slot->handle & HANDLE_GENERATION_MASK) == HANDLE_GENERATION_MASK)) {
        slot->handle = 0;
        return;
    }
    slot->handle++;
    struct free_slot *released = (struct free_slot *)slot;
    memcpy((void *)&released->next, (const void *)&slots->free, sizeof(void *));
    slots->free = released;
}

#endif
