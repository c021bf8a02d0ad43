#include "value/copy.h"

#include "value/walk.h"

#include <tellask/heap.h>

/* Measuring walks the original and changes nothing. Copying walks the copy, and redirects it. */
struct copier {
    struct walk walk;
    char *block; /* NULL while measuring */
    size_t used;
    size_t limit;
};

/* Takes in the `size` bytes that `*pointer` points to, and `padding` zeros. Gives their place. */
static const void *take(struct copier *copier, void *pointer, size_t size, size_t padding)
{
    const void *from;
    memcpy((void *)&from, pointer, sizeof from);
    size_t at = copier->used;
    copier->used = size_add(at, size_round_up(size_add(size, padding), 8));
    if (!copier->block)
        return from;

    char *to = copier->block + at;
    if (size > 0)
        memcpy(to, from, size);
    memset(to + size, 0, padding);
    memcpy(pointer, (const void *)&to, sizeof to);
    return to;
}

static bool enter(struct copier *copier, enum form form, const ta_type *type, const void *base,
                  size_t count)
{
    return walk_push(&copier->walk, form, type, base, count) != NULL;
}

static bool visit_dynamic(struct copier *copier, const ta_type *type, ta_value *value)
{
    if (value->kind < TA_STRING)
        return true;
    if (value->count == UINT32_MAX || value->kind > TA_DICT) {
        tai_error_set(copier->walk.error, TA_EINVAL, "a dynamic value is too large, or of no kind");
        return false;
    }
    if (value->kind < TA_LIST) {
        take(copier, &value->as, value->count, value->kind == TA_STRING);
        return true;
    }
    bool is_list = value->kind == TA_LIST;
    size_t count = size_multiply(value->count, is_list ? 1 : 2);
    const void *items = take(copier, &value->as, size_multiply(count, sizeof *value), 0);
    return enter(copier, is_list ? FORM_ITEMS : FORM_PAIRS, type, items, count);
}

static bool visit_sequence(struct copier *copier, const ta_type *type, char *value)
{
    size_t count = sequence_of(value).count;
    const void *items = take(copier, value, size_multiply(count, type->item->size), 0);
    if (!(type->item->flags & TA_FLAG_DEEP))
        return true;
    if (type->kind == TA_KIND_LIST)
        return enter(copier, FORM_LIST, type, items, count);
    return enter(copier, FORM_MAP, type, items, size_multiply(count, 2));
}

static bool visit(struct copier *copier, const ta_type *type, char *value)
{
    if (!(type->flags & TA_FLAG_DEEP))
        return true;
    for (; type->kind == TA_KIND_OPTIONAL; type = type->item)
        if (!*optional_flag(type, value))
            return true;

    switch (type->kind) {
    case TA_KIND_STRING: {
        ta_str text = *(ta_str *)(void *)value;
        take(copier, value, text ? strlen(text) : 0, 1);
        return true;
    }
    case TA_KIND_BYTES:
        take(copier, value, ((ta_bytes *)(void *)value)->size, 0);
        return true;
    case TA_KIND_LIST:
    case TA_KIND_MAP:
        return visit_sequence(copier, type, value);
    case TA_KIND_STRUCT:
        return enter(copier, FORM_FIELDS, type, value, type->count);
    case TA_KIND_ANY:
        return visit_dynamic(copier, type, (ta_value *)(void *)value);
    default:
        return true;
    }
}

static bool within_limit(struct copier *copier)
{
    if (copier->used <= copier->limit)
        return true;
    tai_error_set(copier->walk.error, TA_ELIMIT,
                  "a copy would be over %s (limit max_decoded_bytes)",
                  tai_size_phrase(copier->limit).text);
    return false;
}

static int traverse(struct copier *copier, const ta_type *type, char *value, struct error *error)
{
    struct walk *walk = &copier->walk;
    walk_init(walk, SIZE_MAX, error);
    copier->used = size_round_up(type->size, 8);

    bool going = visit(copier, type, value) && within_limit(copier);
    while (going && walk->depth > 0) {
        struct level *level = walk_top(walk);
        if (level->index == level->count) {
            walk->depth--;
            continue;
        }
        value = level_next(level, &type);
        going = visit(copier, type, value) && within_limit(copier);
    }
    if (!going)
        tai_walk_locate(walk);
    walk_finish(walk);
    return going ? TA_OK : error->view.code;
}

int tai_copy_measure_deep(const ta_type *type, const void *value, size_t limit, size_t *size,
                          struct error *error)
{
    struct copier copier;
    copier.block = NULL;
    copier.limit = size_min(limit, PTRDIFF_MAX);
    int status = traverse(&copier, type, (char *)value, error);
    *size = copier.used;
    return status;
}

int tai_copy_deep(const ta_type *type, void *block, struct error *error)
{
    struct copier copier;
    copier.block = block;
    copier.limit = SIZE_MAX;
    return traverse(&copier, type, block, error);
}

void *tai_copy_new(const ta_type *type, const void *value, size_t limit, struct error *error)
{
    size_t size;
    if (copy_measure(type, value, limit, &size, error) != TA_OK)
        return NULL;
    void *block = ta_alloc(size);
    if (!block) {
        tai_error_no_memory(error);
        return NULL;
    }
    if (copy_into(type, block, value, error) == TA_OK)
        return block;
    ta_free(block);
    return NULL;
}
