/*
 * The decoding walk over a tree.
 */
#include "codec/common/tree_read.h"

#include "codec/common/coerce.h"

/* Stores the commonest leaves. Returns false if the node needs tai_coerce. */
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
    return tree_charge(decoder, is_copied_once ? 1 : tree_work_of(node)) &&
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
        return tree_charge(decoder, 1);
    return read_node(decoder, level->field->type, &pair->value, level->base + level->field->offset);
}

bool tai_tree_read(struct decoder *decoder, const struct tree *tree, const ta_type *type,
                   void *value)
{
    struct walk *walk = &decoder->walk;
    static const struct token_source source = {.find_class = tree_find_class};
    decoder->source = &source;
    decoder->from_tree = true;
    decoder->items_left = SIZE_MAX;
    size_t growth = size_add(TREE_FREE_WORK, size_multiply(tree->input_size, TREE_WORK_PER_BYTE));
    decoder->work_left = size_min(growth, size_add(decoder->max_decoded, tree->input_size));

    if (decoder->top_stays && type->kind == TA_KIND_STRUCT && tree->top->is_shared) {
        struct identity top = identity_of_target(tree->top, type);
        top.value = (uintptr_t)value;
        tai_identities_add(&decoder->made, &top);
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
