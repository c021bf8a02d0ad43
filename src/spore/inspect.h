/*
 * Inspection: how a spore sees a typed C value in place, as a leaf or as a container.
 *
 * Pointers, optionals, variants and custom types are transparent. References, streams, promises and
 * opaque pointers are nil, so that a spore gains no capability.
 */
#ifndef SPORE_INSPECT_H
#define SPORE_INSPECT_H

#include "base/text.h"

#include <tellask/value.h>

struct location {
    const ta_type *type;
    const void *at;
};

enum container_kind {
    CONTAINER_STRUCT,
    CONTAINER_NAMED, /* a struct in a variant or an object: "@type" follows its fields */
    CONTAINER_LIST,
    CONTAINER_MAP
};

struct container {
    enum container_kind kind;
    const ta_type *type; /* of the struct, of a list's item, or of a map's entry */
    const char *base;
    size_t count;
};

enum inspection { INSPECTED_LEAF, INSPECTED_CONTAINER, INSPECTION_FAILED };

union inspected {
    ta_value leaf;
    struct container container;
    const char *problem;
};

/* The packed form of a custom type lasts until the turn ends. */
enum inspection tai_inspect_value(ta_ctx *cx, struct location location, union inspected *inspected);

/* A position counts a container's values. With this bit set, it counts a map's keys. */
#define CHILD_KEY ((size_t)1 << (sizeof(size_t) * 8 - 1))

struct location tai_inspect_child(const struct container *container, size_t position);

static inline bool container_has_fields(const struct container *container)
{
    return container->kind <= CONTAINER_NAMED;
}

static inline const char *container_field_name(const struct container *container, size_t index)
{
    return index < container->type->count ? container->type->fields[index].name : "@type";
}

/* Returns the position of a field, or the container's count if it has no field of that name. */
static inline size_t container_field(const struct container *container, const char *name,
                                     size_t size)
{
    const ta_field *fields = container->type->fields;
    size_t count = container->type->count;
    for (size_t i = 0; i < count; i++)
        if (fields[i].name_size == size && bytes_equal(fields[i].name, name, size))
            return i;
    return text_is(name, size, "@type") ? count : container->count;
}

/* Whether a position means the same in both containers. */
bool tai_inspect_same_shape(const struct container *one, const struct container *other);

/* Whether both are the same memory. Empty containers have no identity. */
static inline bool container_same(const struct container *one, const struct container *other)
{
    return one->base == other->base && one->count == other->count && one->count > 0 &&
           tai_inspect_same_shape(one, other);
}

/* A hash that is equal for containers that are the same. It is never 0. */
static inline uint64_t container_key(const struct container *container)
{
    uint64_t shape =
        container->count * 4 + container->kind + (uint64_t)container->type->size * 1021;
    return ((uintptr_t)container->base ^ shape << 47) | (uint64_t)1 << 63;
}

#endif
