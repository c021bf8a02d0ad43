/*
 * A slot table: objects of one size, addressed by generation-checked handles.
 *
 * - A handle has 9 bits of loop, 3 of kind, 24 of slot and 28 of generation.
 * - The generation is odd while the slot is in use. So no handle is even, and 0 is invalid.
 * - No handle is issued twice. A slot whose generations have run out is retired.
 * - An object never moves.
 */
#ifndef BASE_SLOTS_H
#define BASE_SLOTS_H

#include "base/buffer.h"

enum {
    HANDLE_GENERATION_BITS = 28,
    HANDLE_SLOT_BITS = 24,
    HANDLE_KIND_SHIFT = 52,
    HANDLE_LOOP_SHIFT = 55,
    MAX_LOOPS = 512,
    SLOTS_PAGE_BITS = 7,
    SLOTS_PAGE = 1 << SLOTS_PAGE_BITS,
};

#define HANDLE_GENERATION_MASK (((uint64_t)1 << HANDLE_GENERATION_BITS) - 1)

enum handle_kind {
    HANDLE_REFERENCE,
    HANDLE_NAME, /* a reference that does not name a slot */
    HANDLE_FUTURE,
    HANDLE_PROMISE,
    HANDLE_CALLER,
    HANDLE_STREAM,
    HANDLE_TOPIC,
    HANDLE_CHILD,
};

enum name_class { NAME_PLACED, NAME_COUNTED, NAME_GROUP, NAME_MEMBER };
enum { NAME_CLASS_SHIFT = HANDLE_KIND_SHIFT - 2 };

static inline uint64_t handle_prefix(unsigned loop, enum handle_kind kind)
{
    return (uint64_t)loop << HANDLE_LOOP_SHIFT | (uint64_t)kind << HANDLE_KIND_SHIFT;
}

static inline unsigned handle_loop(uint64_t handle)
{
    return (unsigned)(handle >> HANDLE_LOOP_SHIFT);
}

static inline enum handle_kind handle_kind(uint64_t handle)
{
    return (enum handle_kind)(handle >> HANDLE_KIND_SHIFT & 7);
}

static inline bool handle_is_name(uint64_t handle, enum name_class name_class)
{
    return (handle >> NAME_CLASS_SHIFT & 31) == (HANDLE_NAME << 2 | name_class);
}

/* Whether the handle's object is reference-counted. */
static inline bool handle_is_counted(uint64_t handle)
{
    return handle_is_name(handle, NAME_COUNTED);
}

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
    struct slot *recent; /* the last one taken or found; never NULL */
    size_t object_size;
    size_t capacity;
    uint64_t first_handle;
    struct slot none;
};

/* `salt` picks the first generation, so that two runtimes are unlikely to share a handle. */
void tai_slots_init(struct slots *slots, size_t object_size, uint64_t prefix, uint32_t salt);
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

/* Returns the object, or NULL if the handle is stale, forged or belongs to another loop. */
static inline void *slots_find(const struct slots *slots, uint64_t handle)
{
    size_t index = (size_t)(handle >> HANDLE_GENERATION_BITS) & ((1U << HANDLE_SLOT_BITS) - 1);
    if (unlikely(index >= slots->capacity))
        return NULL;
    struct slot *slot = slots_at(slots, index);
    return likely(slot->handle == handle && slot_is_used(slot)) ? slot : NULL;
}

/* Like slots_find, but takes one load instead of three if the handle was the last one used. */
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

/* Returns an object with only its handle initialized, or NULL if memory or slots run out. */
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
    if (unlikely((++slot->handle & HANDLE_GENERATION_MASK) == 0)) {
        slot->handle = 0;
        return;
    }
    struct free_slot *released = (struct free_slot *)slot;
    memcpy((void *)&released->next, (const void *)&slots->free, sizeof(void *));
    slots->free = released;
}

#endif
