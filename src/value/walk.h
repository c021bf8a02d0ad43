/*
 * The walk: an explicit stack of the containers that enclose the current value. Each entry is a
 * *level*. A *leaf* is a value that contains no others.
 *
 * - Copying, encoding and decoding all use it. So none of them recurses, and each can report the
 *   path of an error.
 */
#ifndef VALUE_WALK_H
#define VALUE_WALK_H

#include "base/error.h"

#include <tellask/declare.h>

/*
 * The layout of every ta_list, TA_SET and TA_MAP. Their C types differ, so it is accessed by
 * memcpy.
 */
struct sequence {
    const void *items;
    size_t count;
};

static inline struct sequence sequence_of(const void *value)
{
    struct sequence sequence;
    memcpy(&sequence, value, sizeof sequence);
    return sequence;
}

static inline void sequence_set(void *value, const void *items, size_t count)
{
    store_pointer((char *)value + offsetof(struct sequence, items), items);
    __builtin_memcpy((char *)value + offsetof(struct sequence, count), &count, sizeof count);
}

static inline bool *optional_flag(const ta_type *type, const void *value)
{
    return (bool *)((char *)value + type->item->size);
}

static inline size_t array_length(const ta_type *type)
{
    return type->size / type->item->size;
}

enum form {
    FORM_FIELDS, /* a struct, in the order declared */
    FORM_NAMED,  /* a struct, with names on the wire */
    FORM_LIST,   /* a typed list */
    FORM_MAP,    /* a typed map: keys and values in turn */
    FORM_ITEMS,  /* a dynamic list */
    FORM_PAIRS,  /* a dynamic dictionary: keys and values in turn */
    FORM_RECORD, /* a dynamic dictionary whose keys are already set */
    FORM_LINKS,  /* a list whose integers are references */
    FORM_AFTER,  /* not a container: work to do when the value above it is complete */
};

struct level {
    enum form form;
    const ta_type *type;
    char *base;
    size_t index; /* of the next child; the current one is index - 1 */
    size_t count;

    const void *source;    /* what the children are made from or compared with, if anything */
    const ta_field *field; /* FORM_NAMED: the current field, or NULL if unknown */
    uint64_t mark;         /* initially 0; for the walk's user */
    size_t at;             /* for JSON: where its text begins */
};

enum { WALK_FIRST_LEVELS = 12 };

struct walk {
    struct level *levels;
    size_t depth;
    size_t stop; /* from this depth on, a push takes the slow path */
    size_t capacity;
    size_t max_depth;
    size_t unseen;    /* outer levels that do not count toward max_depth */
    size_t afters;    /* levels of FORM_AFTER, which do not count either */
    size_t suspended; /* levels left by a stopped plan, innermost first */
    size_t half;      /* where a plan has stopped in a map's entry: 0 is the key */
    struct error *error;
    struct level first[WALK_FIRST_LEVELS];
};

static inline void walk_init(struct walk *walk, size_t max_depth, struct error *error)
{
    walk->levels = walk->first;
    walk->depth = 0;
    walk->capacity = count_of(walk->first);
    walk->max_depth = max_depth;
    walk->stop = size_min(walk->capacity, max_depth);
    walk->unseen = 0;
    walk->afters = 0;
    walk->suspended = 0;
    walk->error = error;
}

bool tai_walk_grow(struct walk *walk);
void tai_walk_shrink(struct walk *walk);

/* Resets the walk. It can then be reused or discarded. */
static inline void walk_finish(struct walk *walk)
{
    walk->depth = 0;
    walk->afters = 0;
    if (unlikely(walk->levels != walk->first))
        tai_walk_shrink(walk);
}

/* Pushes a level, which may move the others. Returns NULL if too deep or out of memory. */
static ALWAYS_INLINE struct level *walk_push(struct walk *walk, enum form form, const ta_type *type,
                                             const void *base, size_t count)
{
    if (unlikely(walk->depth >= walk->stop) && !tai_walk_grow(walk))
        return NULL;
    struct level *level = &walk->levels[walk->depth++];
    level->form = form;
    level->type = type;
    level->base = (char *)base;
    level->index = 0;
    level->count = count;
    level->mark = 0;
    return level;
}

static inline struct level *walk_push_after(struct walk *walk, const ta_type *type,
                                            const void *value, const void *source)
{
    walk->afters++;
    struct level *level = walk_push(walk, FORM_AFTER, type, value, 0);
    if (level)
        level->source = source;
    return level;
}

/* The level stays readable until the next push. */
static inline struct level *walk_pop(struct walk *walk)
{
    struct level *level = &walk->levels[--walk->depth];
    walk->afters -= level->form == FORM_AFTER;
    return level;
}

static inline struct level *walk_top(struct walk *walk)
{
    return &walk->levels[walk->depth - 1];
}

/* Advances to the level's next child, and returns its address and type. Not for FORM_NAMED. */
static ALWAYS_INLINE char *level_next(struct level *level, const ta_type **type)
{
    size_t index = level->index++;
    switch (level->form) {
    case FORM_LIST:
        *type = level->type->item;
        return level->base + index * (*type)->size;
    case FORM_MAP: {
        const ta_type *entry = level->type->item;
        const ta_field *half = &entry->fields[index % 2];
        *type = half->type;
        return level->base + index / 2 * entry->size + half->offset;
    }
    case FORM_ITEMS:
    case FORM_PAIRS:
    case FORM_LINKS:
        *type = level->type;
        return level->base + index * sizeof(ta_value);
    case FORM_RECORD:
        *type = level->type;
        return level->base + index * sizeof(ta_pair) + offsetof(ta_pair, value);
    default:
        *type = level->type->fields[index].type;
        return level->base + level->type->fields[index].offset;
    }
}

/* Prefixes the walk's error with the path, as in "argument 1 (order): lines[3].quantity". */
COLD void tai_walk_locate(const struct walk *walk);

#endif
