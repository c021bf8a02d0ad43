#include "actor/owned/container.h"

#include "actor/owned/parts.h"
#include "heap/heap.h"

enum { FEWEST_ROWS = 4 };

static bool has_parts(const struct owned_container *container)
{
    const ta_type *item = container->part.type->item;
    return item && type_points(item);
}

struct owned_container *tai_container_new(ta_ctx *cx, const ta_type *type)
{
    struct owned_container *container = tai_alloc_zeroed(sizeof *container);
    if (!container) {
        tai_error_no_memory(&cx->error);
        return NULL;
    }
    container->part.type = type;
    container->part.is_container = true;
    part_begin_counting(cx, &container->part);
    container->actor = turn_of(cx)->actor;
    container->item_size = type->item ? type->item->size : 1;
    return container;
}

/* Layout. */

static void set_first(struct owned_container *container, size_t first)
{
    container->first = first;
    container->items = container->block + first * container->item_size;
    container->flat_limit = container->parts ? 0 : container->capacity - first;
}

static uint32_t position_of(const struct owned_container *container, size_t row)
{
    return (uint32_t)row + container->bias;
}

static struct key_slot *slot_of(const struct owned_container *container, size_t row)
{
    return index_slot(&container->index, container->hashes[row], position_of(container, row));
}

static void move_columns(const struct owned_container *container, size_t to, size_t from,
                         size_t count)
{
    size_t size = container->item_size;
    memmove(container->block + to * size, container->block + from * size, count * size);
    if (container->parts)
        memmove((void *)(container->parts + to), (void *)(container->parts + from),
                count * sizeof(struct owned_part *));
    if (container->hashes)
        memmove(container->hashes + to, container->hashes + from, count * sizeof(uint32_t));
}

static void move_rows(const struct owned_container *container, size_t to, size_t from, size_t count)
{
    if (count == 0 || to == from)
        return;
    for (size_t i = 0; container->hashes && i < count; i++)
        slot_of(container, from + i)->position = position_of(container, to + i);
    move_columns(container, to, from, count);
}

/* Moves all items. Their positions in the index stay the same. */
static void slide(struct owned_container *container, size_t first)
{
    if (first == container->first)
        return;
    move_columns(container, first, container->first, container->count);
    container->bias += (uint32_t)container->first - (uint32_t)first;
    set_first(container, first);
}

static void note_size(ta_ctx *cx, struct owned_container *container)
{
    size_t row = container->item_size + (container->parts ? sizeof(struct owned_part *) : 0) +
                 (container->hashes ? sizeof(uint32_t) : 0);
    size_t slots = container->index.slots ? container->index.mask + 1 : 0;
    part_set_size(cx, &container->part,
                  container->capacity * row + slots * sizeof(struct key_slot));
}

static bool resize_index(ta_ctx *cx, struct owned_container *container, size_t count)
{
    bool is_resized = tai_index_resize(&container->index, count);
    note_size(cx, container);
    return is_resized;
}

static bool resize_column(void *column, size_t old_rows, size_t rows, size_t size)
{
    void *resized =
        tai_alloc_resize(load_pointer(column), old_rows * size, size_multiply(rows, size));
    if (resized)
        store_pointer(column, resized);
    return resized;
}

/*
 * The items are resized last, so a failure does not move them. A column may be left larger than
 * `capacity`, which does no harm.
 */
static bool resize(ta_ctx *cx, struct owned_container *container, size_t rows)
{
    size_t old_rows = container->capacity;
    bool is_resized =
        (!has_parts(container) ||
         resize_column((void *)&container->parts, old_rows, rows, sizeof(struct owned_part *))) &&
        (!type_has_keys(container->part.type) ||
         resize_column((void *)&container->hashes, old_rows, rows, sizeof(uint32_t))) &&
        resize_column((void *)&container->block, old_rows, rows, container->item_size);
    if (!is_resized && rows > old_rows)
        return false;
    container->capacity = rows;
    note_size(cx, container);
    set_first(container, container->first);
    tai_ranges_remove(&store_of(cx)->ranges, &container->range);
    tai_ranges_add(&store_of(cx)->ranges, &container->range, container->block,
                   rows * container->item_size);
    return true;
}

/* Leaves as many rows free as are in use, which pays for the slide that follows. */
static bool grow(ta_ctx *cx, struct owned_container *container, size_t more)
{
    size_t rows = size_add(container->count, size_max(container->count, more));
    return rows <= container->capacity || resize(cx, container, size_max(rows, FEWEST_ROWS));
}

static void shrink(ta_ctx *cx, struct owned_container *container)
{
    size_t count = container->count;
    if (count == 0 || count > container->capacity / 4 || container->capacity / 4 < FEWEST_ROWS)
        return;
    slide(container, 0);
    resize(cx, container, 2 * count);
    if (container->hashes && count < container->index.mask / 8)
        resize_index(cx, container, 2 * count);
}

int tai_container_reserve(ta_ctx *cx, struct owned_container *container, size_t more)
{
    size_t count = size_add(container->count, more);
    if (type_has_keys(container->part.type) && !index_has_room(&container->index, count)) {
        if (count > MAX_KEYS)
            return loop_fail(cx, TA_ELIMIT, "a map or a set has at most %d entries", MAX_KEYS);
        if (!resize_index(cx, container, count))
            return tai_error_no_memory(&cx->error);
    }
    if (count <= container->capacity - container->first)
        return TA_OK;
    if (!grow(cx, container, more))
        return tai_error_no_memory(&cx->error);
    slide(container, 0);
    return TA_OK;
}

/* Adding. */

/* Moves the shorter side away, and leaves the item at `index` unset. */
static int open_gap(ta_ctx *cx, struct owned_container *container, size_t index)
{
    size_t after = container->count - index;
    if (index >= after) {
        int status = tai_container_reserve(cx, container, 1);
        if (status == TA_OK)
            move_rows(container, container->first + index + 1, container->first + index, after);
        return status;
    }
    if (container->first == 0) {
        if (!grow(cx, container, 1))
            return tai_error_no_memory(&cx->error);
        slide(container, (container->capacity - container->count + 1) / 2);
    }
    move_rows(container, container->first - 1, container->first, index);
    set_first(container, container->first - 1);
    return TA_OK;
}

static ALWAYS_INLINE void fill_gap(struct owned_container *container, size_t index,
                                   const void *item, struct owned_part *copy, uint32_t hash)
{
    size_t row = container->first + index;
    container->count++;
    if (container->parts)
        container->parts[row] = copy;
    if (container->hashes) {
        container->hashes[row] = hash;
        index_add(&container->index, (struct key_slot){hash, position_of(container, row)});
    }
    memcpy(container_item(container, index), copy ? part_value(copy) : item, container->item_size);
}

static NOINLINE int copy_and_insert(ta_ctx *cx, struct owned_container *container, size_t index,
                                    const void *item, uint32_t hash)
{
    struct owned_part *copy = NULL;
    int status =
        has_parts(container) ? tai_part_copy(cx, container->part.type->item, item, &copy) : TA_OK;
    if (status == TA_OK)
        status = open_gap(cx, container, index);
    if (status == TA_OK)
        fill_gap(container, index, item, copy, hash);
    else
        tai_parts_free(cx, copy);
    return status;
}

int tai_container_insert(ta_ctx *cx, struct owned_container *container, size_t index,
                         const void *item, uint32_t hash)
{
    if (index != container->count || index >= container->flat_limit ||
        (container->hashes && !index_has_room(&container->index, index + 1)))
        return copy_and_insert(cx, container, index, item, hash);
    fill_gap(container, index, item, NULL, hash);
    return TA_OK;
}

int tai_container_replace(ta_ctx *cx, struct owned_container *container, size_t index,
                          const void *item)
{
    struct owned_part *copy = NULL;
    if (container->parts) {
        int status = tai_part_copy(cx, container->part.type->item, item, &copy);
        if (status != TA_OK)
            return status;
        tai_parts_free(cx, container->parts[container->first + index]);
        container->parts[container->first + index] = copy;
    }
    memcpy(container_item(container, index), copy ? part_value(copy) : item, container->item_size);
    return TA_OK;
}

/* Removing. */

static void free_row(ta_ctx *cx, const struct owned_container *container, size_t row)
{
    if (container->hashes)
        tai_index_remove(&container->index, slot_of(container, row));
    if (container->parts)
        tai_parts_free(cx, container->parts[row]);
}

void tai_container_remove(ta_ctx *cx, struct owned_container *container, size_t index, size_t count)
{
    size_t first = container->first;
    size_t after = container->count - index - count;
    for (size_t i = 0; i < count; i++)
        free_row(cx, container, first + index + i);
    if (index < after) {
        move_rows(container, first + count, first, index);
        set_first(container, first + count);
    } else {
        move_rows(container, first + index, first + index + count, after);
    }
    container->count -= count;
    shrink(cx, container);
}

void tai_container_swap_remove(ta_ctx *cx, struct owned_container *container, size_t index)
{
    free_row(cx, container, container->first + index);
    container->count--;
    move_rows(container, container->first + index, container->first + container->count, 1);
    shrink(cx, container);
}

void tai_container_remove_marked(ta_ctx *cx, struct owned_container *container, const bool *marks)
{
    size_t kept = 0;
    for (size_t i = 0; i < container->count; i++) {
        if (marks[i])
            free_row(cx, container, container->first + i);
        else
            move_rows(container, container->first + kept++, container->first + i, 1);
    }
    container->count = kept;
    shrink(cx, container);
}
