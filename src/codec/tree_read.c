/*
 * The decoding walk over a tree.
 *
 * A pointer or a dynamic container is made once for each shared node. Where the type has neither,
 * a reference can only be expanded, so the work of a whole tree is bounded by the size of its
 * input. The tree, its tables and the result count toward max_decoded_bytes together.
 */
#include "codec/coerce.h"

#define FREE_WORK MIB
enum { WORK_A_BYTE = 100 };

static bool charge(struct decoder *decoder, size_t work)
{
    if (unlikely(work > decoder->work_left))
        return tai_decoder_refuse(decoder, TA_ELIMIT,
                                  "references where the type has no pointer form a cycle, or "
                                  "expand to over %d times the input or max_decoded_bytes",
                                  WORK_A_BYTE);
    decoder->work_left -= work;
    return true;
}

static ALWAYS_INLINE size_t work_of(const ta_value *node)
{
    return 1 + (node->kind >= TA_STRING && node->kind < TA_LIST ? (size_t)node->count : 0);
}

bool tai_tree_class(struct decoder *decoder, const ta_value *map, ta_value *name)
{
    size_t i = 0;
    while (i < map->count && !token_is_class_key(tree_follow(&map->as.pairs[i].key)))
        i++;
    if (i < map->count)
        *name = *tree_follow(&map->as.pairs[i].value);
    return charge(decoder, i + work_of(name));
}

/* The commonest leaves; false leaves the node to tai_coerce. */
static ALWAYS_INLINE bool store_quickly(const ta_type *type, const ta_value *node, void *value)
{
    bool is_whole = type->kind == TA_KIND_INT64 && node->kind == TA_INT;
    if (is_whole || (type->kind == TA_KIND_DOUBLE && node->kind == TA_FLOAT)) {
        store_le64(value, node->as.uinteger);
        return true;
    }
    if (type->kind != TA_KIND_INT32 || node->kind != TA_INT ||
        node->as.integer != (int32_t)node->as.integer)
        return false;
    store_le32(value, (uint32_t)node->as.uinteger);
    return true;
}

static ALWAYS_INLINE bool read_node(struct decoder *decoder, const ta_type *type,
                                    const ta_value *node, void *value)
{
    node = tree_follow(node);

    /* A string behind a pointer is copied once, however many references it has. */
    bool is_copied_once = type->kind == TA_KIND_POINTER && node->is_shared;
    return charge(decoder, is_copied_once ? 1 : work_of(node)) &&
           (store_quickly(type, node, value) || tai_coerce(decoder, type, node, value));
}

static ALWAYS_INLINE bool read_child(struct decoder *decoder, struct level *level)
{
    if (level->form != FORM_NAMED) {
        const ta_value *node = (const ta_value *)level->source + level->index;
        const ta_type *type;
        void *value = level_next(level, &type);
        return read_node(decoder, type, node, value);
    }
    const ta_pair *pair = (const ta_pair *)level->source + level->index;
    if (!tai_coerce_key(decoder, level, tree_follow(&pair->key)))
        return false;
    if (!level->field)
        return charge(decoder, 1);
    return read_node(decoder, level->field->type, &pair->value, level->base + level->field->offset);
}

bool tai_tree_read(struct decoder *decoder, const struct tree *tree, const ta_type *type,
                   void *value)
{
    struct walk *walk = &decoder->walk;
    decoder->from_tree = true;
    decoder->items_left = SIZE_MAX;
    size_t growth = size_add(FREE_WORK, size_multiply(tree->input_size, WORK_A_BYTE));
    decoder->work_left = size_min(growth, size_add(decoder->max_decoded, tree->input_size));

    if (decoder->top_stays && type->kind == TA_KIND_STRUCT && tree->top->is_shared) {
        struct identity top = identity_of_target(tree->top, type);
        top.value = (uintptr_t)value;
        tai_identities_meet(&decoder->made, &top);
    }
    bool going = read_node(decoder, type, tree->top, value);
    while (going && walk->depth > 0) {
        struct level *level = walk_top(walk);
        going =
            level->index < level->count ? read_child(decoder, level) : tai_coerce_level(decoder);
    }
    if (!going)
        tai_walk_locate(walk);
    walk_finish(walk);
    tai_identities_free(&decoder->made);
    decoder->from_tree = false;
    return going;
}
