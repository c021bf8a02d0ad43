/*
 * Measures and copies a value by the general traversal. It preserves sharing and cycles, and
 * reports errors.
 */
#include "value/copy.h"

#include "base/slots.h"
#include "value/counted.h"
#include "value/custom.h"
#include "value/sharing.h"
#include "value/traverse.h"

#include <tellask/heap.h>

/* Measuring walks the original and changes nothing. Copying walks the copy, and redirects it. */
struct copier {
    struct traversal traversal;
    struct arena scratch;
    char *block; /* NULL while measuring */
    size_t used;
    size_t limit;
    size_t holds;
    size_t most_holds;
    bool tracks;
    bool shares;
    struct identities identities; /* each entry's value is its offset in the block */
};

static bool reserve(struct copier *copier, size_t size)
{
    struct error *error = copier->traversal.walk.error;
    copier->used = size_add(copier->used, size_round_up(size, 8));
    if (likely(copier->used <= copier->limit))
        return true;
    if (copier->block)
        return !tai_error_set(error, TA_EINVAL,
                              "the value changed while it was copied, or a custom type did not "
                              "convert the same way twice");
    return !tai_error_set(error, TA_ELIMIT, "a copy would be over %s (limit max_decoded_bytes)",
                          tai_size_phrase(copier->limit).text);
}

static enum traverse_action take(struct traversal *traversal, const struct visited_block *visited)
{
    struct copier *copier = container_of(traversal, struct copier, traversal);
    size_t at = copier->used;
    if (visited->identity.address && copier->tracks) {
        size_t index = tai_identities_add(&copier->identities, &visited->identity);
        if (index == SIZE_MAX)
            return !tai_error_no_memory(traversal->walk.error);
        struct identity *identity = identities_at(&copier->identities, index);
        if (identity->repeated) {
            copier->shares = true;
            if (copier->block)
                store_pointer(visited->pointer, copier->block + identity->value);
            return TRAVERSE_SKIP;
        }
        identity->value = at;
    }
    if (!reserve(copier, size_add(visited->size, visited->padding)))
        return TRAVERSE_FAIL;
    if (copier->block) {
        char *to = copier->block + at;
        if (visited->size > 0)
            memcpy(to, load_pointer(visited->pointer), visited->size);
        memset(to + visited->size, 0, visited->padding);
        store_pointer(visited->pointer, to);
    }
    return TRAVERSE_ENTER;
}

static void *from_scratch(struct copier *copier, size_t size)
{
    void *block = arena_alloc(&copier->scratch, size);
    if (!block)
        tai_error_no_memory(copier->traversal.walk.error);
    return block;
}

static void *allocate(void *owner, size_t size)
{
    struct copier *copier = owner;
    size_t at = copier->used;
    if (!reserve(copier, size))
        return NULL;
    return copier->block ? copier->block + at : from_scratch(copier, size);
}

/* A custom value is rebuilt from the copy of its packed form. */
static bool unpack(struct traversal *traversal, const struct level *level)
{
    struct copier *copier = container_of(traversal, struct copier, traversal);
    if (!copier->block && type_is_counted(level->type))
        return true;
    void *value = copier->block ? level->base : from_scratch(copier, level->type->size);
    return value && tai_custom_unpack(level->type, level->source, value,
                                      (ta_space){allocate, copier, false}, traversal->walk.error);
}

static bool hold(struct traversal *traversal, ta_handle handle)
{
    struct copier *copier = container_of(traversal, struct copier, traversal);
    if (copier->block && copier->holds == copier->most_holds)
        return reserve(copier, SIZE_MAX);
    if (copier->block)
        store_le64(copier->block + copier->limit + copier->holds * sizeof handle, handle);
    copier->holds++;
    return true;
}

bool tai_copy_may_hold(const ta_type *type, const void *value)
{
    if (type->kind == TA_KIND_REF || type->kind == TA_KIND_STREAM)
        return handle_is_counted(load_le64(value));
    if (type->kind != TA_KIND_STRUCT)
        return true;
    for (const ta_field *field = type->fields; field < type->fields + type->count; field++)
        if ((field->type->flags & TA_FLAG_HANDLES) &&
            tai_copy_may_hold(field->type, (const char *)value + field->offset))
            return true;
    return false;
}

static int run(struct copier *copier, const ta_type *type, void *value, struct error *error)
{
    copier->traversal.on_block = take;
    copier->traversal.after = unpack;
    copier->traversal.hold = hold;
    copier->holds = 0;
    copier->traversal.scratch = &copier->scratch;
    copier->scratch = (struct arena){0};
    copier->used = size_round_up(type->size, 8);
    copier->shares = false;
    identities_init(&copier->identities);
    int status = tai_traverse(&copier->traversal, type, value, error);
    tai_identities_free(&copier->identities);
    tai_arena_free(&copier->scratch);
    return status;
}

int tai_copy_measure_deep(const ta_type *type, const void *value, struct copy *copy,
                          struct error *error)
{
    if (likely(tai_copy_by_plan(type, NULL, PTRDIFF_MAX, value, copy)))
        return TA_OK;
    copy->plans = NULL;
    if (copy->expands &&
        tai_sharing_check_expansion(type, value, copy->limit, "max_decoded_bytes", error) != TA_OK)
        return error->view.code;
    struct copier copier;
    copier.block = NULL;
    copier.limit = size_min(copy->limit, PTRDIFF_MAX);
    copier.tracks = !copy->expands;
    int status = run(&copier, type, (void *)value, error);
    copy->size = size_add(copier.used, copy_size_of_holds(copier.holds));
    copy->holds = copier.holds;
    copy->shares = copier.shares;
    return status;
}

int tai_copy_deep(const ta_type *type, void *block, const void *value, struct copy *copy,
                  struct error *error)
{
    const size_t size = copy->size;
    const size_t holds = copy->holds;
    if (likely(tai_copy_by_plan(type, block, size, value, copy) && copy->size == size))
        return TA_OK;
    copy->size = size;
    copy->holds = holds;
    memcpy(block, value, type->size);
    struct copier copier;
    copier.block = block;
    copier.limit = copy->size - copy_size_of_holds(copy->holds);
    copier.most_holds = copy->holds;
    if (copy->holds > 0) {
        memset(copier.block + copier.limit, 0, copy_size_of_holds(copy->holds));
        store_le64(copier.block + copy->size - sizeof(ta_handle), copy->holds);
    }
    copier.tracks = copy->shares;
    return run(&copier, type, block, error);
}

void *tai_copy_to_arena(const ta_type *type, struct arena *arena, const void *value,
                        struct copy *copy, struct error *error)
{
    if (likely(copy_try(type, arena->cursor, arena->room, value, copy)))
        return arena_take(arena, copy->size);
    if (copy_measure(type, value, copy, error) != TA_OK)
        return NULL;
    void *block = arena_alloc(arena, copy->size);
    if (!block)
        tai_error_no_memory(error);
    return block && copy_into(type, block, value, copy, error) == TA_OK ? block : NULL;
}

void *tai_copy_new(const ta_type *type, const void *value, struct error *error)
{
    struct copy copy;
    copy_init(&copy, NULL, SIZE_MAX, false);
    if (copy_measure(type, value, &copy, error) != TA_OK)
        return NULL;
    void *block = ta_alloc(copy.size);
    if (!block)
        tai_error_no_memory(error);
    if (block && copy_into(type, block, value, &copy, error) == TA_OK)
        return block;
    ta_free(block);
    return NULL;
}
