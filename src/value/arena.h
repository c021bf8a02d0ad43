/*
 * The arena: a bump allocator for the values that a turn borrows. A zeroed struct is an empty
 * arena.
 *
 * - It never rewinds. A chunk is filled once and freed whole. So a borrowed pointer that is kept by
 *   mistake never points at a later message.
 * - A full chunk is freed at the next sweep, unless a hold keeps it.
 * - It can adopt a large value that was built in another arena. A mailbox then takes a reference to
 *   that memory instead of copying it. That reference may be released on any thread.
 * - A *checked* arena gives each block a chunk of its own, and a sweep frees them all. So a hold
 *   keeps no other value alive, and AddressSanitizer reports the first use of a stale pointer. Such
 *   an arena never has room, so the inline paths need no test for it.
 */
#ifndef VALUE_ARENA_H
#define VALUE_ARENA_H

#include "base/compiler.h"

struct chunk;
struct adopted;

/* `value` points into the adopted memory. A zeroed struct means no adoption. */
struct adoption {
    struct adopted *memory;
    const void *value;
};

struct arena {
    char *cursor;
    size_t room;
    struct chunk *current;
    size_t serial;    /* of the current chunk */
    size_t unswept;   /* how many of the newest chunks the arena references */
    size_t next_size; /* of an ordinary chunk */
    size_t ahead;     /* the offset from the current chunk to its likely successor */
    bool needs_sweep;
    bool is_checked;
    bool is_unusual;          /* set if it is checked or has an adoption, to test both at once */
    struct adoption adoption; /* until the next sweep */
};

/* A counted reference to a range of chunks. A zeroed struct holds nothing. */
struct hold {
    struct chunk *newest;
    size_t count;
};

static inline struct arena arena_new(bool is_checked)
{
    return (struct arena){.is_checked = is_checked, .is_unusual = is_checked};
}

static inline void arena_set_adoption(struct arena *arena, struct adoption adoption)
{
    arena->adoption = adoption;
    arena->is_unusual = arena->is_checked || adoption.memory;
}

void *tai_arena_grow(struct arena *arena, size_t size);

static ALWAYS_INLINE void *arena_take(struct arena *arena, size_t size)
{
    size = (size + 7) & ~(size_t)7;
    char *block = arena->cursor;
    arena->cursor += size;
    arena->room -= size;
    return block;
}

/* Returns memory aligned to 8, or NULL if memory runs out. `size` must not be 0. */
static ALWAYS_INLINE void *arena_alloc(struct arena *arena, size_t size)
{
    return likely(size <= arena->room) ? arena_take(arena, size) : tai_arena_grow(arena, size);
}

/*
 * Prefetches the next chunk, which comes cold from the quarantine and is checked whole before use.
 * A loop that fills the current chunk calls this as it goes, to hide that latency.
 */
static ALWAYS_INLINE void arena_fetch(size_t ahead, const void *written)
{
    uintptr_t line = (uintptr_t)written + ahead;
    __builtin_prefetch((const void *)line, 0, 2); /* NOLINT(performance-no-int-to-ptr) */
}

void tai_arena_sweep(struct arena *arena);

/* Frees everything that was allocated and is not held. */
static inline void arena_sweep(struct arena *arena)
{
    if (unlikely(arena->needs_sweep))
        tai_arena_sweep(arena);
}

/* Like arena_sweep, but reuses the last chunk. The arena must not lend memory to users' code. */
void tai_arena_rewind(struct arena *arena);

/* Holds all that was allocated since the arena's `serial` had this value. 0 holds everything. */
struct hold tai_arena_hold(struct arena *arena, size_t serial);
void tai_hold_release(struct hold *hold);

void tai_arena_free(struct arena *arena);

/* Takes over all the memory of `other`. Returns false if memory runs out. */
bool tai_arena_adopt(struct arena *arena, struct arena *other);

/*
 * Registers the value that points into the memory just adopted. `handles` is a list like the one at
 * the end of a copy. If memory runs out, the value will be copied like any other.
 */
void tai_arena_offer(struct arena *arena, const void *value, size_t size, const void *handles,
                     size_t handles_size);

/* Whether `value` is the adopted value, unchanged. The adoption must not be empty. */
bool tai_adoption_is_of(struct adoption adoption, const void *value, size_t size);

size_t tai_adopted_size(const struct adopted *memory);
bool tai_adopted_contains(const struct adopted *memory, const void *address);

/* Returns the end of the list of handles, or NULL if there is none. */
const void *tai_adopted_handles(const struct adopted *memory);

void tai_adopted_retain(struct adopted *memory);
void tai_adopted_release(struct adopted *memory);

#endif
