/*
 * Pairs the items of a collection before a change with those after it.
 *
 * - Items have no identity, so a list is matched in passes, from the strongest evidence to the
 *   weakest. No pass undoes a pair. Losing a field is better than giving it to another item.
 * - A *gap* is a run of unpaired items that lies between the same two pairs, or ends, in both
 *   lists. An edited item is paired only within its gap. So what a queue drops at one end is never
 *   paired with a different item at the other end.
 * - Each pass takes O(n log n) time at most.
 */
#include "durable/unknown_match.h"

#include "base/buffer.h"
#include "base/sort.h"

#include <tellask/heap.h>

static void pair(struct unknown_item *one, struct unknown_item *other)
{
    one->partner = other;
    other->partner = one;
}

static bool are_equal(const struct unknown_item *one, const struct unknown_item *other)
{
    return unknown_order(one->node, other->node) == 0;
}

static bool pair_if_equal(struct unknown_item *one, struct unknown_item *other)
{
    bool is_pair = !one->partner && !other->partner && are_equal(one, other);
    if (is_pair)
        pair(one, other);
    return is_pair;
}

/* The fields of items that are structs. */

static size_t count_fields(const struct unknown_item *item)
{
    const struct unknown_node *node = item->node;
    bool is_struct = node->type && node->type->kind == TA_KIND_STRUCT;
    return is_struct ? size_min(node->type->count, node->count) : 0;
}

/* The encoder writes every field in the order declared, after a variant's "@type". */
static const struct unknown_node *field_at(const struct unknown_item *item, size_t index)
{
    return &item->node->children[item->node->count - count_fields(item) + index];
}

static size_t count_equal_fields(const struct unknown_item *one, const struct unknown_item *other)
{
    size_t fields = size_min(count_fields(one), count_fields(other));
    size_t equal = 0;
    for (size_t i = 0; one->node->type == other->node->type && i < fields; i++)
        equal += unknown_order(field_at(one, i), field_at(other, i)) == 0;
    return equal;
}

/* Joins: they pair the unpaired items that have the same key. */

enum join_rule {
    JOIN_EQUAL,    /* the key is the item; equal items are paired in order */
    JOIN_BALANCED, /* the same, but only if both sides have as many of them */
    JOIN_FIELD,    /* the key is one field, whose value must occur once on each side */
};

struct unknown_join {
    struct unknown_run before;
    struct unknown_run after;
    enum join_rule rule;
    size_t field;
};

/* Returns NULL for an item that takes no part. */
static const struct unknown_node *key_of(const struct unknown_join *join,
                                         const struct unknown_item *item)
{
    if (item->partner)
        return NULL;
    if (join->rule != JOIN_FIELD)
        return item->node;
    return join->field < count_fields(item) ? field_at(item, join->field) : NULL;
}

struct unknown_key {
    const struct unknown_node *node;
    struct unknown_item *item;
    bool is_before;
};

static int order_keys(void *context, const void *one, const void *other)
{
    (void)context;
    return unknown_order(((const struct unknown_key *)one)->node,
                         ((const struct unknown_key *)other)->node);
}

static bool add_keys(const struct unknown_join *join, bool is_before, struct buffer *keys)
{
    struct unknown_run run = is_before ? join->before : join->after;
    for (size_t i = 0; i < run.count; i++) {
        struct unknown_key key = {key_of(join, &run.items[i]), &run.items[i], is_before};
        if (key.node && !tai_buffer_append(keys, &key, sizeof key))
            return false;
    }
    return true;
}

/*
 * Whether two items that alone share a field's value are one item. The first field is usually an
 * id, so it is enough. Either way, they must be more alike than the items in each other's places.
 */
static bool is_edit(const struct unknown_join *join, const struct unknown_item *old,
                    const struct unknown_item *new)
{
    size_t equal = count_equal_fields(old, new);
    size_t from = (size_t)(old - join->before.items);
    size_t to = (size_t)(new - join->after.items);
    if (equal == 0 || (join->field > 0 && 2 * equal <= count_fields(old)))
        return false;
    if (from == to)
        return true;
    return (from >= join->after.count ||
            count_equal_fields(old, &join->after.items[from]) < equal) &&
           (to >= join->before.count || count_equal_fields(&join->before.items[to], new) < equal);
}

/* The sort is stable, so a group of equal keys has those from before first, and all in order. */
static void join_group(const struct unknown_join *join, const void **group, size_t count)
{
    size_t olds = 0;
    while (olds < count && ((const struct unknown_key *)group[olds])->is_before)
        olds++;
    if (join->rule != JOIN_EQUAL && 2 * olds != count)
        return;
    for (size_t i = 0; i < olds && olds + i < count; i++) {
        const struct unknown_key *old = group[i];
        const struct unknown_key *new = group[olds + i];
        if (join->rule != JOIN_FIELD || (olds == 1 && is_edit(join, old->item, new->item)))
            pair(old->item, new->item);
    }
}

static bool join_items(struct unknown_join join)
{
    struct buffer keys = {0};
    bool succeeded = add_keys(&join, true, &keys) && add_keys(&join, false, &keys);
    size_t count = buffer_count(&keys, struct unknown_key);
    const void **sorted = NULL;
    if (succeeded && count > 0) {
        sorted = tai_sort(keys.bytes, count, sizeof(struct unknown_key), order_keys, NULL);
        succeeded = sorted != NULL;
    }
    for (size_t first = 0, end = 0; sorted && first < count; first = end) {
        while (end < count && order_keys(NULL, sorted[first], sorted[end]) == 0)
            end++;
        join_group(&join, sorted + first, end - first);
    }
    ta_free((void *)sorted);
    tai_buffer_free(&keys);
    return succeeded;
}

/* Queues. */

/*
 * One step of the Knuth-Morris-Pratt search. The last `length` items seen are the first items of
 * `pattern`. Returns that length once `next` has been seen too.
 */
static size_t extend_overlap(struct unknown_run pattern, const size_t *borders, size_t length,
                             const struct unknown_item *next)
{
    while (length > 0 && (length == pattern.count || !are_equal(&pattern.items[length], next)))
        length = borders[length - 1];
    return length + are_equal(&pattern.items[length], next);
}

/* If the list has mostly slid toward its front, this tells its equal items apart. */
static bool pair_slid(struct unknown_run before, struct unknown_run after)
{
    size_t *borders = tai_alloc_zeroed(size_multiply(after.count, sizeof *borders));
    if (!borders)
        return false;
    for (size_t i = 1; i < after.count; i++)
        borders[i] = extend_overlap(after, borders, borders[i - 1], &after.items[i]);
    size_t overlap = 0;
    for (size_t i = 0; i < before.count; i++)
        overlap = extend_overlap(after, borders, overlap, &before.items[i]);
    ta_free(borders);

    size_t unmoved = 0;
    while (unmoved < overlap && are_equal(&before.items[unmoved], &after.items[unmoved]))
        unmoved++;
    if (unmoved < overlap && 2 * overlap > size_min(before.count, after.count))
        for (size_t i = 0; i < overlap; i++)
            pair(&before.items[before.count - overlap + i], &after.items[i]);
    return true;
}

/* Passes over a gap. They return false if memory runs out. */

typedef bool gap_fn(struct unknown_run before, struct unknown_run after);

/* Where the number of equal items has changed, their places tell which of them remain. */
static bool pair_equal_by_place(struct unknown_run before, struct unknown_run after)
{
    size_t shorter = size_min(before.count, after.count);
    for (size_t i = 0; i < shorter; i++)
        if (!pair_if_equal(&before.items[i], &after.items[i]))
            break;
    for (size_t i = 1; i <= shorter; i++)
        if (!pair_if_equal(&before.items[before.count - i], &after.items[after.count - i]))
            break;
    for (size_t i = 0; before.count <= after.count && i < before.count; i++)
        pair_if_equal(&before.items[i], &after.items[i]);
    return true;
}

static bool pair_edited_by_field(struct unknown_run before, struct unknown_run after)
{
    size_t fields = 0;
    for (size_t i = 0; i < before.count; i++)
        fields = size_max(fields, count_fields(&before.items[i]));
    for (size_t field = 0; field < fields; field++)
        if (!join_items((struct unknown_join){before, after, JOIN_FIELD, field}))
            return false;
    return true;
}

/* A struct of several fields that have all changed was replaced, and not edited. */
static bool pair_edited_by_place(struct unknown_run before, struct unknown_run after)
{
    for (size_t i = 0; before.count == after.count && i < before.count; i++)
        if (count_fields(&before.items[i]) < 2 ||
            count_equal_fields(&before.items[i], &after.items[i]) > 0)
            pair(&before.items[i], &after.items[i]);
    return true;
}

static struct unknown_run unpaired_from(struct unknown_run all, struct unknown_item *first)
{
    struct unknown_run run = {first, 0};
    while (first + run.count < all.items + all.count && !first[run.count].partner)
        run.count++;
    return run;
}

static bool each_gap(struct unknown_run before, struct unknown_run after, gap_fn *pass)
{
    for (size_t at = 0; at < after.count; at++) {
        struct unknown_run new = unpaired_from(after, after.items + at);
        struct unknown_run old =
            unpaired_from(before, at > 0 ? after.items[at - 1].partner + 1 : before.items);
        at += new.count;
        const struct unknown_item *end =
            at < after.count ? after.items[at].partner : before.items + before.count;
        if (old.count > 0 && new.count > 0 && old.items + old.count == end && !pass(old, new))
            return false;
    }
    return true;
}

bool tai_unknown_match_keys(struct unknown_run before, struct unknown_run after)
{
    return join_items((struct unknown_join){before, after, JOIN_EQUAL, 0});
}

bool tai_unknown_match_list(struct unknown_run before, struct unknown_run after)
{
    return after.count == 0 ||
           (pair_slid(before, after) &&
            join_items((struct unknown_join){before, after, JOIN_BALANCED, 0}) &&
            each_gap(before, after, pair_equal_by_place) && tai_unknown_match_keys(before, after) &&
            each_gap(before, after, pair_edited_by_field) &&
            each_gap(before, after, pair_edited_by_place));
}
