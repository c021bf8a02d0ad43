/*
 * Replacing and clearing a field of any type, and appending to a string.
 *
 * - The new value is copied before the old one is freed, because it may point into that.
 */
#include "actor/core/turn.h"
#include "actor/owned/container.h"
#include "actor/owned/field.h"
#include "actor/owned/parts.h"
#include "value/type.h"

#include <tellask/owned.h>

/* For a value that is not in an item. It reads no more than the value's own bytes. */
static void free_containers(ta_ctx *cx, const ta_type *type, struct place place)
{
    char *value = place.field;
    if (!(type->flags & TA_FLAG_DEEP))
        return;
    if (type_is_container(type)) {
        struct owned_container *container = tai_field_container(cx, type, &place);
        tai_parts_free(cx, container ? &container->part : NULL);
    } else if (type->kind == TA_KIND_OPTIONAL) {
        free_containers(cx, type->item, place);
    } else if (type->kind == TA_KIND_ARRAY) {
        for (size_t at = 0; at < type->size; at += type->item->size) {
            place.field = value + at;
            free_containers(cx, type->item, place);
        }
    } else if (type->kind == TA_KIND_STRUCT || type->kind == TA_KIND_VARIANT) {
        for (size_t i = 0; i < type->count; i++) {
            place.field = value + type->fields[i].offset;
            if (type->kind == TA_KIND_STRUCT || load_le32(value) == i + 1)
                free_containers(cx, type->fields[i].type, place);
        }
    }
}

static void free_value(ta_ctx *cx, const ta_type *type, const struct place *place)
{
    if (place->kind != PLACE_ITEM)
        free_containers(cx, type, *place);
    if (place->parts) {
        tai_parts_free_within(cx, place->parts, place->offset, type->size);
        tai_parts_supersede(cx, *place->parts, place->offset, type);
    }
}

/* A loose field's address does not say whose it is, but its container does. */
static int check_owner(ta_ctx *cx, const ta_type *type, const struct place *place)
{
    const struct owned_container *container = place->kind == PLACE_LOOSE && type_is_container(type)
                                                  ? tai_container_at(cx, load_pointer(place->field))
                                                  : NULL;
    if (container && container->home == place->field && container->actor != turn_of(cx)->actor)
        return tai_place_refuse(cx, container->actor);
    return TA_OK;
}

static int assign_container(ta_ctx *cx, const ta_type *type, const struct place *place,
                            const void *value)
{
    struct owned_container *container = tai_field_copy(cx, type, value);
    if (!container)
        return cx->error.view.code;
    free_value(cx, type, place);
    tai_field_attach(cx, place, container);
    return field_update(cx, container, TA_OK);
}

static int assign_copy(ta_ctx *cx, const ta_type *type, const struct place *place,
                       const void *value)
{
    if (place->kind == PLACE_LOOSE)
        return loop_fail(cx, TA_EINVAL,
                         "ta_assign of a %s needs a field of the actor's state or of an item; "
                         "elsewhere, use ta_keep",
                         type->name);
    struct owned_part *copy;
    int status = tai_part_copy(cx, type, value, &copy);
    if (status != TA_OK)
        return status;
    free_value(cx, type, place);
    memcpy(place->field, copy ? part_value(copy) : value, type->size);
    if (copy) {
        copy->offset = (uint32_t)place->offset;
        copy->next = *place->parts;
        *place->parts = copy;
    }
    return TA_OK;
}

int ta_raw_assign(ta_ctx *cx, const ta_type *type, void *field, const void *value)
{
    cx = loop_of(cx);
    if (field && !type_points(type)) {
        memcpy(field, value, type->size);
        return TA_OK;
    }
    if (turn_of(cx)->format_failed)
        return tai_turn_format_failure(cx);
    turn_note_change(cx, field, false);
    struct place place;
    if (tai_place_prepare(cx, field, &place) != TA_OK || check_owner(cx, type, &place) != TA_OK)
        return cx->error.view.code;

    /* Items are many, and a plain copy of a string is smaller than one that can grow. */
    bool is_plain = type->kind == TA_KIND_STRING && place.kind == PLACE_ITEM;
    return type_is_container(type) && !is_plain ? assign_container(cx, type, &place, value)
                                                : assign_copy(cx, type, &place, value);
}

int ta_raw_clear(ta_ctx *cx, const ta_type *type, void *field)
{
    cx = loop_of(cx);
    if (!field || type_points(type)) {
        struct place place;
        if (tai_place_find(cx, field, &place) != TA_OK || check_owner(cx, type, &place) != TA_OK)
            return cx->error.view.code;
        free_value(cx, type, &place);
    }
    tai_type_zero(type, field);
    return TA_OK;
}

int ta_str_append(ta_ctx *cx, ta_str *string, ta_str text)
{
    cx = loop_of(cx);
    if (turn_of(cx)->format_failed)
        return tai_turn_format_failure(cx);
    struct owned_container *container = field_open(cx, ta_typeof(ta_str), (void *)string);
    if (!container)
        return cx->error.view.code;
    size_t size = text ? strlen(text) : 0;
    size_t offset = (uintptr_t)text - (uintptr_t)container->items;
    int status = tai_container_reserve(cx, container, size);
    if (status == TA_OK && size > 0) {
        memcpy(container->items + container->count - 1,
               offset < container->count ? container->items + offset : text, size);
        container->count += size;
        container->items[container->count - 1] = '\0';
    }
    return field_update(cx, container, status);
}
