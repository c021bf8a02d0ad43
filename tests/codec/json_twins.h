/*
 * JSON that is read straight into its type, held to the answers that its tree gives.
 *
 * The includer defines require(condition).
 */
#ifndef TESTS_CODEC_JSON_TWINS_H
#define TESTS_CODEC_JSON_TWINS_H

#include "json_tree.h"
#include "twins.h"

/* Whether the text is well-formed and has a reference; and whether all paths lead somewhere. */
static inline bool has_references(struct twin *twin, ta_bytes text, bool *are_sound)
{
    struct tree tree;
    struct error *error = twin->decoder.walk.error;
    struct error unwanted;
    twin->decoder.walk.error = &unwanted;
    bool has_paths =
        parse_json_tree(&twin->decoder, text.data, text.size, &tree) == TA_OK && tree.has_paths;
    *are_sound = !has_paths || tai_json_link(&twin->decoder, &tree);
    tai_arena_rewind(&twin->decoder.trees);
    twin->decoder.walk.error = error;
    return has_paths;
}

/* A dynamic value that is too deep, or that a class filter must see, is left for the tree. */
static inline bool may_leave_dynamic(const struct twins *twins)
{
    return twins->generator.has_dynamic &&
           (filter_has_rules(&twins->filter) || twins->twin[GENERAL].error.view.code == TA_ELIMIT);
}

/*
 * The tree's way has refused the text. The direct way reports a wrong token before any fault in
 * what it leaves for the tree, and follows no reference that it skips. Otherwise they agree.
 */
static inline void require_same_refusal(struct twins *twins, ta_bytes text, int direct_status)
{
    struct twin *by_tree = &twins->twin[GENERAL];
    bool are_sound;
    bool has_paths = has_references(by_tree, text, &are_sound);
    if (direct_status == TA_OK)
        require(!are_sound ||
                strstr(by_tree->error.view.message, "a reference has the wrong type"));
    else if (!has_paths && (by_tree->error.view.code == TA_EFORMAT || !may_leave_dynamic(twins)))
        require_same_error(&twins->twin[PLANNED].error, &by_tree->error);
}

/* Says whether both ways took the text. A tree needs more memory, so only the depth is limited. */
static inline bool twins_read_by_tree(struct twins *twins, ta_bytes text, bool is_limited)
{
    const ta_type *type = twins->type;
    struct twin *direct = &twins->twin[PLANNED];
    struct twin *by_tree = &twins->twin[GENERAL];
    size_t max_depth = is_limited ? 1 + below(&twins->generator, 5) : SIZE_MAX;
    uint8_t *bytes = twins_copy_input(twins, text);
    void *value = begin_reading(direct, type, max_depth, 16 * MIB);
    void *expected = begin_reading(by_tree, type, max_depth, 16 * MIB);
    int status = tai_decode(&direct->decoder, bytes, text.size, type, value);
    bool is_taken =
        tai_decode_by_tree(&by_tree->decoder, bytes, text.size, type, expected) == TA_OK;
    if (is_taken && status != TA_OK)
        fprintf(stderr, "direct: %s\n", direct->error.view.message);
    if (is_taken)
        require(status == TA_OK && ta_raw_equal(type, value, expected));
    else
        require_same_refusal(twins, text, status);
    free(value);
    free(expected);
    free(bytes);
    return is_taken;
}

/* With plans, without them, and by a tree. */
static inline bool twins_read_json(struct twins *twins, ta_bytes text, bool is_limited)
{
    twins_read(twins, text, is_limited);
    return twins_read_by_tree(twins, text, is_limited);
}

#endif
