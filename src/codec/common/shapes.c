/*
 * Assigning and learning shape numbers, within the limits in shapes.h.
 */
#include "codec/common/shapes.h"

#include "base/text.h"
#include "value/copy.h"

#include <tellask/declare.h>
#include <tellask/heap.h>

static int add_own(struct sent_shapes *shapes, struct sent_shape shape)
{
    size_t number = buffer_count(&shapes->types, struct sent_shape);
    size_t bytes = shapes->bytes + (shape.has_class ? strlen(CLASS_KEY) + SHAPE_NAME_CHARGE : 0);
    for (size_t i = 0; i < shape.type->count; i++)
        bytes += shape.type->fields[i].name_size + SHAPE_NAME_CHARGE;

    if (number == MAX_SHAPES || bytes > MAX_SHAPE_BYTES ||
        !tai_buffer_reserve(&shapes->types, sizeof shape) ||
        !tai_table_set(&shapes->numbers, shape_key(shape), number))
        return -1;
    tai_buffer_append(&shapes->types, &shape, sizeof shape);
    shapes->bytes = bytes;
    return (int)number;
}

static int note_use(struct sent_shapes *shapes, struct sent_shape shape)
{
    const size_t *known = table_find(&shapes->source->numbers, shape_key(shape));
    int number = known ? (int)*known : add_own(shapes->source, shape);
    if (number < 0)
        return -1;
    while (buffer_count(&shapes->types, struct sent_shape) <= (size_t)number)
        if (!tai_buffer_append(&shapes->types, &(struct sent_shape){0}, sizeof shape))
            return -1;
    if (!tai_table_set(&shapes->numbers, shape_key(shape), (size_t)number))
        return -1;
    buffer_items(&shapes->types, struct sent_shape)[number] = shape;
    return number;
}

int tai_shapes_add(struct sent_shapes *shapes, struct sent_shape shape)
{
    return (shapes->source ? note_use : add_own)(shapes, shape);
}

/*
 * Returns the bytes to charge for the names, or SIZE_MAX unless they are a short list of strings.
 */
static size_t weigh(const ta_value *names)
{
    if (names->kind != TA_LIST || names->count > MAX_SHAPE_FIELDS)
        return SIZE_MAX;
    size_t bytes = 0;
    for (size_t i = 0; i < names->count; i++) {
        if (names->as.items[i].kind != TA_STRING)
            return SIZE_MAX;
        bytes += (size_t)names->as.items[i].count + SHAPE_NAME_CHARGE;
    }
    return bytes;
}

int tai_shapes_learn(struct known_shapes *shapes, size_t number, const ta_value *names,
                     struct error *error)
{
    size_t expected = buffer_count(&shapes->shapes, struct shape);
    if (number != expected)
        return tai_error_set(error, TA_EPROTOCOL, "shape %zu was defined before shape %zu", number,
                             expected);
    size_t bytes = size_add(shapes->bytes, weigh(names));
    if (number == MAX_SHAPES || bytes > MAX_SHAPE_BYTES)
        return tai_error_set(error, TA_EPROTOCOL,
                             "shape %zu is not a list of strings within the limits for shapes",
                             number);

    if (!tai_buffer_reserve(&shapes->shapes, sizeof(struct shape)))
        return tai_error_no_memory(error);
    const ta_value *kept = tai_copy_new(ta_typeof(ta_value), names, error);
    if (!kept)
        return error->view.code;
    struct shape shape = {.count = kept->count, .names = kept};
    tai_buffer_append(&shapes->shapes, &shape, sizeof shape);
    shapes->bytes = bytes;
    return TA_OK;
}

bool tai_shape_compare(struct shape *shape, const ta_type *type, bool has_class)
{
    if (shape->count != type->count + has_class)
        return false;
    for (size_t i = 0; i < shape->count; i++) {
        const ta_value *name = &shape->names->as.items[i];
        const char *wanted = has_class && i == 0 ? CLASS_KEY : type->fields[i - has_class].name;
        if (!text_is(name->as.string, name->count, wanted))
            return false;
    }
    *(has_class ? &shape->class_of : &shape->same_as) = type;
    return true;
}

void tai_shapes_free(struct sent_shapes *sent, struct known_shapes *known)
{
    tai_table_free(&sent->numbers);
    tai_buffer_free(&sent->types);
    for (size_t i = 0; i < buffer_count(&known->shapes, struct shape); i++)
        ta_free((void *)shapes_find(known, i)->names);
    tai_buffer_free(&known->shapes);
}
