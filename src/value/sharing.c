/*
 * The two sharing analyses, as callbacks for the traversal.
 */
#include "value/sharing.h"

#include "value/traverse.h"

struct sharing_analysis {
    struct traversal traversal;
    struct identities *identities;
    bool shares;

    /*
     * For expansion. A closed identity's value is its size. An open one's is the total before it.
     */
    size_t total;
    size_t added;
    size_t limit;
    const char *limit_name;
};

static enum traverse_action count(struct traversal *traversal, const struct visited_block *visited)
{
    struct sharing_analysis *analysis = container_of(traversal, struct sharing_analysis, traversal);
    if (!visited->identity.address)
        return TRAVERSE_ENTER;
    size_t index = tai_identities_add(analysis->identities, &visited->identity);
    if (index == SIZE_MAX)
        return !tai_error_no_memory(traversal->walk.error);
    bool repeated = identities_at(analysis->identities, index)->repeated;
    analysis->shares |= repeated;
    return repeated ? TRAVERSE_SKIP : TRAVERSE_ENTER;
}

static bool close_identity(struct traversal *traversal, const struct level *level)
{
    struct sharing_analysis *analysis = container_of(traversal, struct sharing_analysis, traversal);
    if (level->mark > 0) {
        struct identity *identity = identities_at(analysis->identities, (size_t)level->mark - 1);
        identity->open = false;
        identity->value = analysis->total - identity->value;
    }
    return true;
}

static enum traverse_action weigh_again(struct sharing_analysis *analysis,
                                        const struct identity *identity)
{
    struct error *error = analysis->traversal.walk.error;
    if (identity->open)
        return !tai_error_set(error, TA_ETYPE,
                              "this leads back to a value that holds it, and a cycle cannot be "
                              "sent with reference tracking off");
    analysis->total = size_add(analysis->total, identity->value);
    analysis->added = size_add(analysis->added, identity->value);
    if (analysis->added > analysis->limit)
        return !tai_error_set(error, TA_ELIMIT,
                              "expanding what is shared would add over %s (limit %s); keep the "
                              "references instead",
                              tai_size_phrase(analysis->limit).text, analysis->limit_name);
    return TRAVERSE_SKIP;
}

static enum traverse_action weigh(struct traversal *traversal, const struct visited_block *visited)
{
    struct sharing_analysis *analysis = container_of(traversal, struct sharing_analysis, traversal);
    if (visited->identity.address) {
        size_t index = tai_identities_add(analysis->identities, &visited->identity);
        if (index == SIZE_MAX)
            return !tai_error_no_memory(traversal->walk.error);
        struct identity *identity = identities_at(analysis->identities, index);
        if (identity->repeated)
            return weigh_again(analysis, identity);
        struct level *after = walk_push_after(&traversal->walk, ta_typeof(void), NULL, NULL);
        if (!after)
            return TRAVERSE_FAIL;
        after->mark = index + 1;
        identity->open = true;
        identity->value = analysis->total;
    }
    analysis->total = size_add(analysis->total, visited->min);
    return TRAVERSE_ENTER;
}

static int take(struct sharing_analysis *analysis, const ta_type *type, const void *value,
                struct error *error)
{
    struct identity top = identity_of_target(value, type);
    top.open = true;
    if (type->kind == TA_KIND_STRUCT)
        tai_identities_add(analysis->identities, &top);
    analysis->traversal.after = close_identity;
    return tai_traverse(&analysis->traversal, type, (void *)value, error);
}

int tai_sharing_analyze(const ta_type *type, const void *value, struct identities *identities,
                        bool *shares, struct arena *scratch, struct error *error)
{
    struct sharing_analysis analysis = {.traversal = {.on_block = count, .scratch = scratch},
                                        .identities = identities};
    int status = take(&analysis, type, value, error);
    *shares = analysis.shares;
    return status;
}

int tai_sharing_check_expansion(const ta_type *type, const void *value, size_t limit,
                                const char *limit_name, struct error *error)
{
    struct arena scratch = {0};
    struct identities identities = {0};
    struct sharing_analysis analysis = {.traversal = {.on_block = weigh, .scratch = &scratch},
                                        .identities = &identities,
                                        .limit = size_min(limit, SIZE_MAX / 2 + 1),
                                        .limit_name = limit_name};
    int status = take(&analysis, type, value, error);
    tai_identities_free(&identities);
    tai_arena_free(&scratch);
    return status;
}
