/*
 * The arena's chunks, the holds on them, and memory adopted from other arenas.
 */
#include "value/arena.h"

#include "heap/heap.h"

#include <stdatomic.h>
#include <tellask/heap.h>

#define SMALLEST_CHUNK (1 * KIB)
#define LARGEST_CHUNK (32 * KIB)

/* Space left after a large block, for the small blocks of the same message. */
#define SLACK ((size_t)256)

struct chunk {
    struct chunk *older; /* may dangle outside the range of a hold */
    size_t shares;
    size_t size;
    struct adopted *adopted; /* or NULL */
};

struct adopted {
    atomic_size_t shares;
    struct hold chunks;
    size_t size;
    char *offer; /* the handles, and then a copy of the value; or NULL */
    size_t handles_size;
    size_t value_size;
};

void *tai_arena_grow(struct arena *arena, size_t size)
{
    size_t total = size_add(size_round_up(size, 8), sizeof(struct chunk));
    if (likely(!arena->is_checked))
        total = size_max(size_add(total, SLACK), size_max(arena->next_size, SMALLEST_CHUNK));
    struct chunk *chunk = total <= PTRDIFF_MAX ? ta_alloc(total) : NULL;
    if (!chunk)
        return NULL;
    const void *upcoming = total == LARGEST_CHUNK ? tai_alloc_upcoming(total) : NULL;
    arena->ahead = upcoming ? (uintptr_t)upcoming - (uintptr_t)chunk : 0;
    tai_alloc_will_fill(chunk, total);

    *chunk = (struct chunk){.older = arena->current, .shares = 1, .size = total};
    arena->current = chunk;
    arena->serial++;
    arena->unswept++;
    arena->needs_sweep = true;
    arena->next_size = total > LARGEST_CHUNK ? SMALLEST_CHUNK : size_min(total * 4, LARGEST_CHUNK);

    size = size_round_up(size, 8);
    char *block = (char *)(chunk + 1);
    arena->cursor = block + size;
    arena->room = (total - sizeof *chunk - size) & ~(size_t)7;
    return block;
}

struct hold tai_arena_hold(struct arena *arena, size_t serial)
{
    struct hold hold = {arena->current, size_min(arena->serial - serial + 1, arena->unswept)};
    struct chunk *chunk = hold.newest;
    for (size_t i = 0; i < hold.count; i++, chunk = chunk->older)
        chunk->shares++;
    return hold;
}

void tai_hold_release(struct hold *hold)
{
    struct chunk *chunk = hold->newest;
    for (; hold->count > 0; hold->count--) {
        struct chunk *older = chunk->older;
        if (--chunk->shares == 0) {
            if (unlikely(chunk->adopted))
                tai_adopted_release(chunk->adopted);
            ta_free(chunk);
        }
        chunk = older;
    }
}

void tai_arena_sweep(struct arena *arena)
{
    if (arena->current->size > LARGEST_CHUNK || arena->is_checked) {
        tai_arena_free(arena);
        return;
    }
    arena_set_adoption(arena, (struct adoption){0});
    struct hold full = {arena->current->older, arena->unswept - 1};
    tai_hold_release(&full);
    arena->unswept = 1;
    arena->needs_sweep = false;
}

void tai_arena_rewind(struct arena *arena)
{
    arena_sweep(arena);
    if (!arena->current)
        return;
    arena->cursor = (char *)(arena->current + 1);
    arena->room = (arena->current->size - sizeof(struct chunk)) & ~(size_t)7;
}

void tai_arena_free(struct arena *arena)
{
    struct hold all = {arena->current, arena->unswept};
    tai_hold_release(&all);
    size_t serial = arena->serial;
    *arena = arena_new(arena->is_checked);
    arena->serial = serial;
}

/* An empty chunk holds the arena's reference. It counts as large, so the next sweep frees it. */
bool tai_arena_adopt(struct arena *arena, struct arena *other)
{
    struct adopted *memory = ta_alloc(sizeof *memory);
    if (!memory || !tai_arena_grow(arena, LARGEST_CHUNK)) {
        ta_free(memory);
        return false;
    }
    *memory = (struct adopted){.shares = 1, .chunks = {other->current, other->unswept}};
    const struct chunk *chunk = other->current;
    for (size_t i = 0; i < other->unswept; i++, chunk = chunk->older)
        memory->size += size_round_up(chunk->size, 8);
    *other = (struct arena){0};
    arena->current->adopted = memory;
    arena_set_adoption(arena, (struct adoption){.memory = memory});
    return true;
}

void tai_arena_offer(struct arena *arena, const void *value, size_t size, const void *handles,
                     size_t handles_size)
{
    struct adopted *memory = arena->adoption.memory;
    if (!memory || !(memory->offer = ta_alloc(handles_size + size + 1)))
        return;
    if (handles_size > 0)
        memcpy(memory->offer, handles, handles_size);
    memcpy(memory->offer + handles_size, value, size);
    memory->handles_size = handles_size;
    memory->value_size = size;
    arena->adoption.value = value;
}

bool tai_adoption_is_of(struct adoption adoption, const void *value, size_t size)
{
    const struct adopted *memory = adoption.memory;
    return value && value == adoption.value && size == memory->value_size &&
           memcmp(value, memory->offer + memory->handles_size, size) == 0;
}

size_t tai_adopted_size(const struct adopted *memory)
{
    return memory->size;
}

bool tai_adopted_contains(const struct adopted *memory, const void *address)
{
    const struct chunk *chunk = memory->chunks.newest;
    for (size_t i = 0; i < memory->chunks.count; i++, chunk = chunk->older)
        if ((uintptr_t)address - (uintptr_t)chunk < chunk->size)
            return true;
    return false;
}

const void *tai_adopted_handles(const struct adopted *memory)
{
    return memory->handles_size > 0 ? memory->offer + memory->handles_size : NULL;
}

void tai_adopted_retain(struct adopted *memory)
{
    atomic_fetch_add(&memory->shares, 1);
}

void tai_adopted_release(struct adopted *memory)
{
    if (atomic_fetch_sub(&memory->shares, 1) > 1)
        return;
    tai_hold_release(&memory->chunks);
    ta_free(memory->offer);
    ta_free(memory);
}
