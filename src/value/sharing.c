/*
 * The two sharing analyses, as callbacks for the traversal.
 */
#include "value/sharing.h"

#include "value/traverse.h"

struct census {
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

static enum verdict count(struct traversal *traversal, const struct reach *reach)
{
    struct census *census = container_of(traversal, struct census, traversal);
    if (!reach->identity.address)
        return VERDICT_ENTER;
    size_t index = tai_identities_meet(census->identities, &reach->identity);
    if (index == SIZE_MAX)
        return !tai_error_no_memory(traversal->walk.error);
    bool repeated = identities_at(census->identities, index)->repeated;
    census->shares |= repeated;
    return repeated ? VERDICT_PASS : VERDICT_ENTER;
}

static bool close_identity(struct traversal *traversal, const struct level *level)
{
    struct census *census = container_of(traversal, struct census, traversal);
    if (level->mark > 0) {
        struct identity *identity = identities_at(census->identities, level->mark - 1);
        identity->open = false;
        identity->value = census->total - identity->value;
    }
    return true;
}

static enum verdict weigh_again(struct census *census, const struct identity *identity)
{
    struct error *error = census->traversal.walk.error;
    if (identity->open)
        return !tai_error_set(error, TA_ETYPE,
                              "this leads back to a value that holds it, and a cycle cannot be "
                              "sent with reference tracking off");
    census->total = size_add(census->total, identity->value);
    census->added = size_add(census->added, identity->value);
    if (census->added > census->limit)
        return !tai_error_set(error, TA_ELIMIT,
                              "expanding what is shared would add over %s (limit %s); keep the "
                              "references instead",
                              tai_size_phrase(census->limit).text, census->limit_name);
    return VERDICT_PASS;
}

static enum verdict weigh(struct traversal *traversal, const struct reach *reach)
{
    struct census *census = container_of(traversal, struct census, traversal);
    if (reach->identity.address) {
        size_t index = tai_identities_meet(census->identities, &reach->identity);
        if (index == SIZE_MAX)
            return !tai_error_no_memory(traversal->walk.error);
        struct identity *identity = identities_at(census->identities, index);
        if (identity->repeated)
            return weigh_again(census, identity);
        struct level *after = walk_push_after(&traversal->walk, ta_typeof(void), NULL, NULL);
        if (!after)
            return VERDICT_FAIL;
        after->mark = index + 1;
        identity->open = true;
        identity->value = census->total;
    }
    census->total = size_add(census->total, reach->least);
    return VERDICT_ENTER;
}

static int take(struct census *census, const ta_type *type, const void *value, struct error *error)
{
    struct identity top = identity_of_target(value, type);
    top.open = true;
    if (type->kind == TA_KIND_STRUCT)
        tai_identities_meet(census->identities, &top);
    census->traversal.after = close_identity;
    return tai_traverse(&census->traversal, type, (void *)value, error);
}

int tai_sharing_analyze(const ta_type *type, const void *value, struct identities *identities,
                        bool *shares, struct arena *scratch, struct error *error)
{
    struct census census = {.traversal = {.reach = count, .scratch = scratch},
                            .identities = identities};
    int status = take(&census, type, value, error);
    *shares = census.shares;
    return status;
}

int tai_sharing_check_expansion(const ta_type *type, const void *value, size_t limit,
                                const char *limit_name, struct error *error)
{
    struct arena scratch = {0};
    struct identities identities = {0};
    struct census census = {.traversal = {.reach = weigh, .scratch = &scratch},
                            .identities = &identities,
                            .limit = size_min(limit, SIZE_MAX / 4),
                            .limit_name = limit_name};
    int status = take(&census, type, value, error);
    tai_identities_free(&identities);
    tai_arena_free(&scratch);
    return status;
}
