/*
 * Shapes: numbered lists of field names, so that a struct can be sent without its keys. These are
 * the tables; msgpack/shapes.h has the encoding.
 *
 * - Each direction of a connection numbers its shapes from 0, and never changes one.
 */
#ifndef CODEC_COMMON_SHAPES_H
#define CODEC_COMMON_SHAPES_H

#include "base/buffer.h"
#include "base/error.h"
#include "base/table.h"

#include <tellask/types.h>

/* The key that holds a struct's type name, in either format. */
#define CLASS_KEY "@type"

enum {
    MAX_SHAPES = 4096,
    MAX_SHAPE_FIELDS = 255,
    MAX_SHAPE_BYTES = 256 * 1024, /* for all names, each plus SHAPE_NAME_CHARGE */
    SHAPE_NAME_CHARGE = 16,
};

/* A struct in a variant or a ta_object has a separate shape, whose first key is CLASS_KEY. */
struct sent_shape {
    const ta_type *type;
    bool has_class;
};

/* The shapes that we write. A zeroed struct is empty. */
struct sent_shapes {
    struct table numbers;
    struct buffer types; /* of struct sent_shape, by number */
    size_t defined;      /* how many definitions have been sent to the peer */
    size_t bytes;

    /*
     * If set, numbers are assigned by this other table, and are only recorded here when used.
     * `types` then has gaps.
     */
    struct sent_shapes *source;
};

struct shape {
    const ta_type *same_as;  /* a cache: the last type found to have exactly these fields */
    const ta_type *class_of; /* likewise, after CLASS_KEY */
    size_t count;
    const ta_value *names;
};

/* The shapes that the peer has defined. A zeroed struct is empty. */
struct known_shapes {
    struct buffer shapes;
    size_t bytes;
};

static inline uintptr_t shape_key(struct sent_shape shape)
{
    return (uintptr_t)shape.type + shape.has_class;
}

int tai_shapes_add(struct sent_shapes *shapes, struct sent_shape shape);

/* Returns the shape's number, assigning one if needed. -1 means that the struct must carry keys. */
static inline int shapes_number(struct sent_shapes *shapes, struct sent_shape shape)
{
    const size_t *number = table_find(&shapes->numbers, shape_key(shape));
    return likely(number) ? (int)*number : tai_shapes_add(shapes, shape);
}

/* Checks a guessed number for a struct without CLASS_KEY. That is faster than a lookup. */
static ALWAYS_INLINE bool shapes_is_number(const struct sent_shapes *shapes, size_t number,
                                           const ta_type *type)
{
    if (number * sizeof(struct sent_shape) >= shapes->types.size)
        return false;
    const struct sent_shape *shape = &buffer_items(&shapes->types, struct sent_shape)[number];
    return shape->type == type && !shape->has_class;
}

/* Returns the first shape whose definition has not been sent, or NULL. */
static inline const struct sent_shape *shapes_undefined(const struct sent_shapes *shapes)
{
    if (likely(shapes->defined == buffer_count(&shapes->types, struct sent_shape)))
        return NULL;
    return &buffer_items(&shapes->types, struct sent_shape)[shapes->defined];
}

/* Records a peer's definition. It must be a list of strings, and have the next number. */
int tai_shapes_learn(struct known_shapes *shapes, size_t number, const ta_value *names,
                     struct error *error);

static inline struct shape *shapes_find(const struct known_shapes *shapes, size_t number)
{
    if (number * sizeof(struct shape) >= shapes->shapes.size)
        return NULL;
    return &buffer_items(&shapes->shapes, struct shape)[number];
}

bool tai_shape_compare(struct shape *shape, const ta_type *type, bool has_class);

static inline bool shape_matches(struct shape *shape, const ta_type *type)
{
    return likely(shape->same_as == type) || tai_shape_compare(shape, type, false);
}

static inline bool shape_matches_class(struct shape *shape, const ta_type *type)
{
    return likely(shape->class_of == type) || tai_shape_compare(shape, type, true);
}

void tai_shapes_free(struct sent_shapes *sent, struct known_shapes *known);

#endif
