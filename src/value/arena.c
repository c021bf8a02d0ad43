#include "value/arena.h"

#include "heap/heap.h"

#include <tellask/heap.h>

#define SMALLEST_CHUNK (1 * KIB)
#define LARGEST_CHUNK (32 * KIB)

/* Left free after a large block, for the small ones of the same message. */
#define SLACK ((size_t)256)

struct chunk {
    struct chunk *older; /* may dangle outside the run of a hold */
    size_t shares;
    size_t size;
};

void *tai_arena_grow(struct arena *arena, size_t size)
{
    size_t ordinary = size_max(arena->next_size, SMALLEST_CHUNK);
    size_t needed = size_add(size_round_up(size, 8), sizeof(struct chunk) + SLACK);
    size_t total = size_max(ordinary, needed);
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
        if (--chunk->shares == 0)
            ta_free(chunk);
        chunk = older;
    }
}

void tai_arena_sweep(struct arena *arena)
{
    if (arena->current->size > LARGEST_CHUNK) {
        tai_arena_free(arena);
        return;
    }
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
    *arena = (struct arena){.serial = arena->serial};
}
