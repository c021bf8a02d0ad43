/*
 * The arena: memory for what a turn borrows. All zeros is an empty one.
 *
 * - It never rewinds. A chunk is filled once and freed whole, so a borrowed pointer that is kept
 *   by mistake never comes to point at a later message.
 * - A full chunk is freed at the next sweep, unless a hold keeps it.
 * - It can adopt a large value that was made in another arena. A mailbox then takes a share in that
 *   memory instead of copying it, and that share may end on any thread.
 */
#ifndef VALUE_ARENA_H
#define VALUE_ARENA_H

#include "base/compiler.h"

struct chunk;
struct adopted;

/* `value` points into the adopted memory. All zeros is none. */
struct adoption {
    struct adopted *memory;
    const void *value;
};

struct arena {
    char *cursor;
    size_t room;
    struct chunk *current;
    size_t serial;    /* of the current chunk */
    size_t unswept;   /* chunks, from the current one back, that the arena has a share in */
    size_t next_size; /* of an ordinary chunk */
    size_t ahead;     /* from the current chunk to the one that will probably follow it */
    bool needs_sweep;
    struct adoption adoption; /* until the next sweep */
};

/* A share in a run of chunks. All zeros holds nothing. */
struct hold {
    struct chunk *newest;
    size_t count;
};

SHARED void *tai_arena_grow(struct arena *arena, size_t size);

static ALWAYS_INLINE void *arena_take(struct arena *arena, size_t size)
{
    size = (size + 7) & ~(size_t)7;
    char *block = arena->cursor;
    arena->cursor += size;
    arena->room -= size;
    return block;
}

/* Aligned to 8; NULL if memory runs out. `size` is not 0. */
static ALWAYS_INLINE void *arena_alloc(struct arena *arena, size_t size)
{
    return likely(size <= arena->room) ? arena_take(arena, size) : tai_arena_grow(arena, size);
}

/*
 * The next chunk comes cold from the quarantine, and is checked whole before its first use. A loop
 * that fills this one calls this as it goes, and so does not wait for that.
 */
static ALWAYS_INLINE void arena_fetch(size_t ahead, const void *written)
{
    uintptr_t line = (uintptr_t)written + ahead;
    __builtin_prefetch((const void *)line, 0, 2); /* NOLINT(performance-no-int-to-ptr) */
}

SHARED void tai_arena_sweep(struct arena *arena);

/* Ends the life of all that was allocated and is not held. */
static inline void arena_sweep(struct arena *arena)
{
    if (unlikely(arena->needs_sweep))
        tai_arena_sweep(arena);
}

/* The same, but it uses its last chunk again. Only for an arena that lends nothing to users. */
void tai_arena_rewind(struct arena *arena);

/* Holds what was allocated since `serial` was the arena's; 0 holds all that is alive. */
struct hold tai_arena_hold(struct arena *arena, size_t serial);
void tai_hold_release(struct hold *hold);

void tai_arena_free(struct arena *arena);

/* Takes all of `other`. False if memory runs out. */
bool tai_arena_adopt(struct arena *arena, struct arena *other);

/*
 * Names the value that points into what was just adopted, and its handles, listed as at the end of
 * a copy. If memory runs out, that value will only be copied as any other is.
 */
void tai_arena_offer(struct arena *arena, const void *value, size_t size, const void *handles,
                     size_t handles_size);

/* Whether this is that value, unchanged. There must be an adoption. */
bool tai_adoption_is_of(struct adoption adoption, const void *value, size_t size);

size_t tai_adopted_size(const struct adopted *memory);
bool tai_adopted_contains(const struct adopted *memory, const void *address);

/* The end of its list of handles; NULL if it has none. */
const void *tai_adopted_handles(const struct adopted *memory);

void tai_adopted_retain(struct adopted *memory);
void tai_adopted_release(struct adopted *memory);

#endif
