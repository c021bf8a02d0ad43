/*
 * The traversal, on an explicit stack, so a deep value cannot overflow the C stack.
 */
#include "value/traverse.h"

#include "base/slots.h"
#include "value/custom.h"
#include "value/type.h"

static bool visit(struct traversal *traversal, const ta_type *type, char *value, bool named);

static bool visit_bytes(struct traversal *traversal, void *pointer, size_t size, size_t padding)
{
    return traversal->on_block(traversal,
                               &(struct visited_block){pointer, size, padding, size, {0}});
}

static bool enter(struct traversal *traversal, enum form form, const ta_type *type,
                  const void *base, size_t count)
{
    return walk_push(&traversal->walk, form, type, base, count) != NULL;
}

static bool visit_dynamic(struct traversal *traversal, const ta_type *type, ta_value *value)
{
    if (value->kind < TA_STRING)
        return true;
    if (value->count == UINT32_MAX || value->kind > TA_DICT)
        return !tai_error_set(traversal->walk.error, TA_EINVAL,
                              "a dynamic value is too large, or of no kind");
    if (value->kind < TA_LIST)
        return visit_bytes(traversal, &value->as, value->count, value->kind == TA_STRING);

    bool is_list = value->kind == TA_LIST;
    size_t count = size_multiply(value->count, is_list ? 1 : 2);
    struct visited_block visited = {&value->as, size_multiply(count, sizeof *value),
                                    count == 0 && value->is_shared, count,
                                    identity_of_container(value)};
    enum traverse_action action = traversal->on_block(traversal, &visited);
    if (action != TRAVERSE_ENTER)
        return action;
    return enter(traversal, is_list ? FORM_ITEMS : FORM_PAIRS, type, value->as.items, count);
}

static bool visit_sequence(struct traversal *traversal, const ta_type *type, char *value)
{
    size_t count = sequence_of(value).count;
    struct visited_block visited = {value, size_multiply(count, type->item->size), 0, count, {0}};
    if (!traversal->on_block(traversal, &visited))
        return false;
    if (!(type->item->flags & (TA_FLAG_DEEP | TA_FLAG_HANDLES)))
        return true;
    if (type->kind == TA_KIND_MAP)
        return enter(traversal, FORM_MAP, type, load_pointer(value), size_multiply(count, 2));
    return enter(traversal, FORM_LIST, type, load_pointer(value), count);
}

static bool visit_target(struct traversal *traversal, const ta_type *type, void *pointer,
                         bool named)
{
    if (!load_pointer(pointer))
        return true;
    struct visited_block visited = {pointer, type->size, 0,
                                    type->kind == TA_KIND_STRUCT ? type->count : 0,
                                    identity_of_target(load_pointer(pointer), type)};
    visited.identity.named = named;
    enum traverse_action action = traversal->on_block(traversal, &visited);
    return action == TRAVERSE_ENTER ? visit(traversal, type, load_pointer(pointer), false) : action;
}

static bool visit_custom(struct traversal *traversal, const ta_type *type, char *value)
{
    void *packed = tai_custom_pack(type, value, traversal->scratch, traversal->walk.error);
    struct visited_block visited = {(void *)&packed, type->item->size, 0, 0, {0}};
    return packed && traversal->on_block(traversal, &visited) &&
           walk_push_after(&traversal->walk, type, value, packed) &&
           visit(traversal, type->item, packed, false);
}

/* It recurses only through wrapper types, so the declarations bound its depth. */
static bool visit(struct traversal *traversal, const ta_type *type, char *value, bool named)
{
    const ta_field *held;
    if (!(type->flags & (TA_FLAG_DEEP | TA_FLAG_HANDLES)))
        return true;
    switch (type->kind) {
    case TA_KIND_STRING:
        return visit_bytes(traversal, value, load_pointer(value) ? strlen(load_pointer(value)) : 0,
                           1);
    case TA_KIND_BYTES:
        return visit_bytes(traversal, value, ((ta_bytes *)(void *)value)->size, 0);
    case TA_KIND_OPTIONAL:
        return !*optional_flag(type, value) || visit(traversal, type->item, value, false);
    case TA_KIND_LIST:
    case TA_KIND_SET:
    case TA_KIND_MAP:
        return visit_sequence(traversal, type, value);
    case TA_KIND_ARRAY:
        return enter(traversal, FORM_LIST, type, value, array_length(type));
    case TA_KIND_STRUCT:
        return enter(traversal, FORM_FIELDS, type, value, type->count);
    case TA_KIND_POINTER:
        return visit_target(traversal, type->item, value, named);
    case TA_KIND_VARIANT:
        return tai_type_alternative(type, value, &held, traversal->walk.error) &&
               (!held || (tai_type_check_class(type_behind(held->type), traversal->walk.error) &&
                          visit(traversal, held->type, value + held->offset, true)));
    case TA_KIND_OBJECT: {
        ta_object *object = (ta_object *)(void *)value;
        return !object->type || (tai_type_check_class(object->type, traversal->walk.error) &&
                                 visit_target(traversal, object->type, &object->value, true));
    }
    case TA_KIND_REF:
    case TA_KIND_STREAM:
        return !traversal->hold || !handle_is_counted(load_le64(value)) ||
               traversal->hold(traversal, load_le64(value));
    case TA_KIND_CUSTOM:
        return visit_custom(traversal, type, value);
    default:
        return visit_dynamic(traversal, type, (ta_value *)(void *)value);
    }
}

int tai_traverse(struct traversal *traversal, const ta_type *type, void *value, struct error *error)
{
    struct walk *walk = &traversal->walk;
    walk_init(walk, SIZE_MAX, error);
    bool going = visit(traversal, type, value, false);
    while (going && walk->depth > 0) {
        struct level *level = walk_top(walk);
        if (level->index < level->count) {
            char *child = level_next(level, &type);
            going = visit(traversal, type, child, false);
        } else if (walk_pop(walk)->form == FORM_AFTER) {
            going = traversal->after(traversal, level);
        }
    }
    if (!going)
        tai_walk_locate(walk);
    walk_finish(walk);
    return going ? TA_OK : error->view.code;
}
