/*
 * A typed value where it lies, seen as a spore sees it: as a leaf, or as a holder of other values.
 *
 * Pointers, optionals, variants and custom types are seen through. References, streams, promises
 * and opaque pointers are nil, so that a spore gains no capability.
 */
#ifndef SPORE_PLACE_H
#define SPORE_PLACE_H

#include "base/text.h"

#include <tellask/value.h>

struct place {
    const ta_type *type;
    const void *at;
};

enum holder_kind {
    HOLDER_STRUCT,
    HOLDER_NAMED, /* a struct in a variant or an object: "@type" follows its fields */
    HOLDER_LIST,
    HOLDER_MAP
};

struct holder {
    enum holder_kind kind;
    const ta_type *type; /* the struct's, an item's or an entry's */
    const char *base;
    size_t count;
};

enum sight { SIGHT_LEAF, SIGHT_HOLDER, SIGHT_FAILED };

union seen {
    ta_value leaf;
    struct holder holder;
    const char *problem;
};

/* What a custom type is turned into lasts until the turn ends. */
enum sight tai_place_look(ta_ctx *cx, struct place place, union seen *seen);

/* A step is a position among the holder's values; with this bit, among a map's keys. */
#define STEP_KEY ((size_t)1 << (sizeof(size_t) * 8 - 1))

struct place tai_holder_step(const struct holder *holder, size_t step);

static inline bool holder_has_fields(const struct holder *holder)
{
    return holder->kind <= HOLDER_NAMED;
}

static inline const char *holder_field_name(const struct holder *holder, size_t index)
{
    return index < holder->type->count ? holder->type->fields[index].name : "@type";
}

/* The position of a field; the holder's count if it has none of that name. */
static inline size_t holder_field(const struct holder *holder, const char *name, size_t size)
{
    const ta_field *fields = holder->type->fields;
    size_t count = holder->type->count;
    for (size_t i = 0; i < count; i++)
        if (fields[i].name_size == size && bytes_equal(fields[i].name, name, size))
            return i;
    return text_is(name, size, "@type") ? count : holder->count;
}

/* Whether a step into one means the same as a step into the other. */
bool tai_holder_alike(const struct holder *one, const struct holder *other);

/* Empty holders have no identity. */
static inline bool holder_same(const struct holder *one, const struct holder *other)
{
    return one->base == other->base && one->count == other->count && one->count > 0 &&
           tai_holder_alike(one, other);
}

/* Equal for holders that are the same, and seldom for others. Never 0. */
static inline uint64_t holder_key(const struct holder *holder)
{
    uint64_t shape = holder->count * 4 + holder->kind + (uint64_t)holder->type->size * 1021;
    return ((uintptr_t)holder->base ^ shape << 47) | (uint64_t)1 << 63;
}

#endif
