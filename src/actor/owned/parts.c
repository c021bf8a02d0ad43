#include "actor/owned/parts.h"

#include "actor/core/turn.h"
#include "value/traverse.h"
#include "value/type.h"

#include <tellask/heap.h>

int tai_part_copy(ta_ctx *cx, const ta_type *type, const void *value, struct owned_part **copy)
{
    *copy = NULL;
    struct copy copying;
    copy_init(&copying, &cx->copying.plans, SIZE_MAX, false);
    if (unlikely(turn_of(cx)->format_failed))
        return tai_turn_format_failure(cx);
    int status = copy_measure(type, value, &copying, &cx->error);
    if (status != TA_OK || !copying.is_deep)
        return status;
    struct owned_part *part = ta_alloc(size_add(sizeof *part, copying.size));
    if (!part)
        return tai_error_no_memory(&cx->error);
    status = copy_into(type, part_value(part), value, &copying, &cx->error);
    if (status != TA_OK) {
        ta_free(part);
        return status;
    }
    *part = (struct owned_part){.type = type, .has_holds = copying.holds > 0};
    part_begin_counting(cx, part);
    part_set_size(cx, part, copying.size);
    if (part->has_holds)
        tai_reference_retain_all(cx, (char *)part_value(part) + part->size);
    *copy = part;
    return TA_OK;
}

/* Returns `chain`, with the parts of the container's items in front of it. */
static struct owned_part *free_container(ta_ctx *cx, struct owned_container *container,
                                         struct owned_part *chain)
{
    for (size_t i = 0; container->parts && i < container->count; i++) {
        struct owned_part *part = container->parts[container->first + i];
        for (struct owned_part *next; part; chain = part, part = next) {
            next = part->next;
            part->next = chain;
        }
    }
    struct owned_container **recent = recent_slot(store_of(cx), container->home);
    if (*recent == container)
        *recent = NULL;
    tai_ranges_remove(&store_of(cx)->ranges, &container->range);
    list_remove(&container->link);
    ta_free(container->block);
    ta_free((void *)container->parts);
    ta_free(container->hashes);
    ta_free(container->index.slots);
    ta_free(container);
    return chain;
}

/* It does not recurse, because the data decides how deep containers nest. */
void tai_parts_free(ta_ctx *cx, struct owned_part *chain)
{
    while (chain) {
        struct owned_part *part = chain;
        chain = part->next;
        if (unlikely(part->is_loaded))
            cx->memory.loaded_bytes -= part_overhead(part) + part->size;
        if (part->is_container) {
            chain = free_container(cx, container_of(part, struct owned_container, part), chain);
            continue;
        }
        if (part->has_holds)
            tai_reference_release_all(cx, (char *)part_value(part) + part->size);
        ta_free(part);
    }
}

void tai_parts_free_within(ta_ctx *cx, struct owned_part **chain, size_t offset, size_t size)
{
    for (struct owned_part *part; (part = *chain);) {
        if (part->offset < offset || part->offset + part->type->size > offset + size) {
            chain = &part->next;
            continue;
        }
        *chain = part->next;
        part->next = NULL;
        tai_parts_free(cx, part);
    }
}

/* Releasing the references of one field of a copy. */

/* Whether the value has a `wanted` at this offset. A variant may hold something else by now. */
static bool has_field(const ta_type *type, const char *value, size_t offset, const ta_type *wanted)
{
    if (offset >= type->size)
        return false;
    if (offset == 0 && tai_type_equal(type, wanted))
        return true;
    if (type->kind == TA_KIND_OPTIONAL)
        return *optional_flag(type, value) && has_field(type->item, value, offset, wanted);
    if (type->kind == TA_KIND_ARRAY) {
        size_t within = offset % type->item->size;
        return has_field(type->item, value + offset - within, within, wanted);
    }
    for (size_t i = 0; i < type->count; i++) {
        const ta_field *field = &type->fields[i];
        bool is_there = type->kind == TA_KIND_STRUCT ||
                        (type->kind == TA_KIND_VARIANT && load_le32(value) == i + 1);
        if (is_there &&
            has_field(field->type, value + field->offset, offset - (size_t)field->offset, wanted))
            return true;
    }
    return false;
}

struct releaser {
    struct traversal traversal;
    ta_ctx *cx;
    char *handles; /* the copy's list */
    size_t count;
    size_t next; /* the list is in the traversal's order, so each search goes on from the last */
};

/* Another field may share an object that has identity, so its references stay. */
static enum traverse_action enter_unshared(struct traversal *traversal,
                                           const struct visited_block *visited)
{
    (void)traversal;
    return visited->identity.address ? TRAVERSE_SKIP : TRAVERSE_ENTER;
}

static bool go_on(struct traversal *traversal, const struct level *level)
{
    (void)traversal, (void)level;
    return true;
}

static bool release(struct traversal *traversal, ta_handle handle)
{
    struct releaser *releaser = container_of(traversal, struct releaser, traversal);
    for (size_t tried = 0; tried < releaser->count; tried++) {
        char *listed = releaser->handles + releaser->next++ % releaser->count * sizeof handle;
        if (load_le64(listed) == handle) {
            store_le64(listed, 0);
            tai_reference_release(releaser->cx, handle);
            break;
        }
    }
    return true;
}

/* If memory runs out, the rest are released when the copy is freed. */
static void release_field(ta_ctx *cx, const struct owned_part *copy, const ta_type *type,
                          char *field)
{
    char *count = (char *)part_value(copy) + copy->size - sizeof(ta_handle);
    struct arena scratch = {0};
    struct error unreported;
    struct releaser releaser = {
        .traversal = {.on_block = enter_unshared,
                      .after = go_on,
                      .hold = release,
                      .scratch = &scratch},
        .cx = cx,
        .count = (size_t)load_le64(count),
    };
    releaser.handles = count - releaser.count * sizeof(ta_handle);
    tai_traverse(&releaser.traversal, type, field, &unreported);
    tai_arena_free(&scratch);

    /* Nothing reads the copy's own bytes but this. Zeros keep it from releasing twice. */
    memset(field, 0, type->size);
}

void tai_parts_supersede(ta_ctx *cx, struct owned_part *chain, size_t offset, const ta_type *type)
{
    for (const struct owned_part *part = chain; part; part = part->next)
        if (part->has_holds && has_field(part->type, part_value(part), offset - part->offset, type))
            release_field(cx, part, type, (char *)part_value(part) + (offset - part->offset));
}
