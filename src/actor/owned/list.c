/*
 * The public functions of lists, and removing by a condition.
 */
#include "actor/owned/container.h"
#include "actor/owned/field.h"
#include "base/sort.h"

#include <tellask/heap.h>
#include <tellask/owned.h>

/* Like field_open, but it fails unless `index` is below the count plus `beyond`. */
static struct owned_container *open_at(ta_ctx *cx, const ta_type *type, void *list, size_t index,
                                       size_t beyond)
{
    if (!list || index < size_add(sequence_of(list).count, beyond))
        return field_open(cx, type, list);
    loop_fail(cx, TA_EINVAL, "index %zu is out of range for a list of %zu items of %s", index,
              sequence_of(list).count, type->item->name);
    return NULL;
}

int ta_raw_list_insert(ta_ctx *cx, const ta_type *type, void *list, size_t index, const void *item)
{
    cx = loop_of(cx);
    struct owned_container *container = open_at(cx, type, list, index, 1);
    if (!container)
        return cx->error.view.code;
    return field_update(cx, container, tai_container_insert(cx, container, index, item, 0));
}

int ta_raw_list_append(ta_ctx *cx, const ta_type *type, void *list, const void *item)
{
    cx = loop_of(cx);
    struct owned_container *container = field_recent(cx, type, list);
    if (unlikely(!container || container->count >= container->flat_limit))
        return ta_raw_list_insert(cx, type, list, list ? sequence_of(list).count : 0, item);
    char *end = container_item(container, container->count);
    size_t size = container->item_size;
    size_t count = ++container->count;
    memcpy((char *)list + offsetof(struct sequence, count), &count, sizeof count);
    if (size == sizeof(uint64_t))
        store_le64(end, load_le64(item));
    else if (size == sizeof(uint32_t))
        store_le32(end, load_le32(item));
    else
        memcpy(end, item, size);
    return TA_OK;
}

void *ta_raw_list_edit(ta_ctx *cx, const ta_type *type, void *list, size_t index)
{
    cx = loop_of(cx);
    turn_note_change(cx, list, true);
    const struct owned_container *container = open_at(cx, type, list, index, 0);
    return container ? container_item(container, index) : NULL;
}

int ta_raw_list_remove(ta_ctx *cx, const ta_type *type, void *list, size_t index, bool keeps_order)
{
    cx = loop_of(cx);
    struct owned_container *container = open_at(cx, type, list, index, 0);
    if (!container)
        return cx->error.view.code;
    if (keeps_order)
        tai_container_remove(cx, container, index, 1);
    else
        tai_container_swap_remove(cx, container, index);
    return field_update(cx, container, TA_OK);
}

int ta_raw_list_keep_last(ta_ctx *cx, const ta_type *type, void *list, size_t most)
{
    cx = loop_of(cx);
    if (list && sequence_of(list).count <= most)
        return TA_OK;
    struct owned_container *container = field_open(cx, type, list);
    if (!container)
        return cx->error.view.code;
    tai_container_remove(cx, container, 0, container->count - most);
    return field_update(cx, container, TA_OK);
}

/* Sorting. */

typedef int compare_fn(const void *, const void *);

static int order_items(void *compare, const void *left, const void *right)
{
    return (*(compare_fn **)compare)(left, right);
}

/* Puts a column in the order of `sorted`, which points to the items. */
static void reorder(const struct owned_container *container, const void **sorted, char *column,
                    size_t size, char *spare)
{
    for (size_t i = 0; i < container->count; i++) {
        size_t from = (size_t)((const char *)sorted[i] - container->items) / container->item_size;
        memcpy(spare + i * size, column + from * size, size);
    }
    memcpy(column, spare, container->count * size);
}

int ta_raw_list_sort(ta_ctx *cx, const ta_type *type, void *list, compare_fn *compare)
{
    cx = loop_of(cx);
    if (list && sequence_of(list).count < 2)
        return TA_OK;
    const struct owned_container *container = field_open(cx, type, list);
    if (!container)
        return cx->error.view.code;
    size_t size = container->item_size;
    char *spare = ta_alloc(size_multiply(container->count, size_max(size, sizeof(void *))));
    const void **sorted =
        spare ? tai_sort(container->items, container->count, size, order_items, (void *)&compare)
              : NULL;
    int status = sorted ? TA_OK : tai_error_no_memory(&cx->error);
    if (sorted)
        reorder(container, sorted, container->items, size, spare);
    if (sorted && container->parts)
        reorder(container, sorted, (char *)(container->parts + container->first),
                sizeof(struct owned_part *), spare);
    ta_free((void *)sorted);
    ta_free(spare);
    return status;
}

/* Removing by a condition. */

int ta_raw_new_marks(ta_ctx *cx, const ta_type *type, void *field, bool **marks)
{
    cx = loop_of(cx);
    *marks = NULL;
    if (field && sequence_of(field).count == 0)
        return TA_OK;
    const struct owned_container *container = field_open(cx, type, field);
    if (!container)
        return cx->error.view.code;
    *marks = arena_alloc(&cx->arena, container->count);
    return *marks ? TA_OK : tai_error_no_memory(&cx->error);
}

int ta_raw_remove_marked(ta_ctx *cx, const ta_type *type, void *field, const bool *marks,
                         size_t count)
{
    cx = loop_of(cx);
    if (sequence_of(field).count != count)
        return loop_fail(cx, TA_EINVAL, "the condition of ta_remove_if has changed the container");
    if (count == 0)
        return TA_OK;
    struct owned_container *container = field_open(cx, type, field);
    if (!container)
        return cx->error.view.code;
    tai_container_remove_marked(cx, container, marks);
    return field_update(cx, container, TA_OK);
}
