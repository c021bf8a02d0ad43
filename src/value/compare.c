/*
 * A total order on values, which ta_equal and the check for duplicate keys both use.
 *
 * - It uses an explicit stack, so a deep value cannot overflow the C stack.
 */
#include "value/compare.h"

#include "base/sort.h"
#include "base/text.h"
#include "value/custom.h"
#include "value/distinct.h"
#include "value/type.h"
#include "value/walk.h"

#include <math.h>
#include <tellask/heap.h>

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

/* How two objects with identity are compared. */
enum identity_mode {
    BY_SHAPE,   /* by content, and by where each was visited before */
    BY_ADDRESS, /* by address; for a dynamic container only if it is shared */
    AS_EQUAL,   /* they always count as equal */
};

/* A level's base is in the left value, and its source is the same place in the right. */
struct comparer {
    enum identity_mode mode;
    bool failed;
    const ta_type *key; /* the type of the keys being sorted */
    struct walk walk;
    struct arena scratch;
    struct identities met[2];
    struct comparer *sorter;   /* for BY_SHAPE: sorts sets and maps */
    struct identities *shared; /* for BY_ADDRESS while encoding: what is shared */
    normalize_fn *normalize;   /* or NULL */
};

static int visit(struct comparer *comparer, const ta_type *type, const char *a, const char *b);
static int compare(struct comparer *comparer, const ta_type *type, const void *a, const void *b);

static int fail(struct comparer *comparer)
{
    comparer->failed = true;
    return 1;
}

static int order_keys(void *context, const void *a, const void *b)
{
    struct comparer *comparer = context;
    return comparer->failed ? 0 : compare(comparer, comparer->key, a, b);
}

static const void *in_order(struct comparer *comparer, const void *items, size_t count, size_t size)
{
    const void **sorted = tai_sort(items, count, size, order_keys, comparer->sorter);
    char *copy = sorted ? arena_alloc(&comparer->scratch, count * size) : NULL;
    for (size_t i = 0; copy && i < count; i++)
        memcpy(copy + i * size, sorted[i], size);
    ta_free((void *)sorted);
    return comparer->sorter->failed ? NULL : copy;
}

static int enter(struct comparer *comparer, enum form form, const ta_type *type, const void *a,
                 const void *b, size_t count)
{
    struct level *level = walk_push(&comparer->walk, form, type, a, count);
    if (!level)
        return fail(comparer);
    level->source = b;
    return 0;
}

/* Each of the `count` entries has `size` bytes, and begins with its key. */
static int enter_unordered(struct comparer *comparer, enum form form, const ta_type *type,
                           const ta_type *key, struct sequence a, const void *b, size_t size)
{
    if (comparer->sorter && a.count > 1) {
        comparer->sorter->key = key;
        a.items = in_order(comparer, a.items, a.count, size);
        b = in_order(comparer, b, a.count, size);
        if (!a.items || !b)
            return fail(comparer);
    }
    return enter(comparer, form, type, a.items, b, form == FORM_LIST ? a.count : a.count * 2);
}

/* Returns whether the contents must be compared too. If not, `*order` is the result. */
static bool visit_identities(struct comparer *comparer, struct identity a, struct identity b,
                             int *order)
{
    *order = 0;
    if (comparer->mode == BY_ADDRESS)
        *order = ORDER((uintptr_t)a.address, (uintptr_t)b.address);
    if (comparer->mode != BY_SHAPE)
        return false;
    size_t left = tai_identities_add(&comparer->met[0], &a);
    size_t right = tai_identities_add(&comparer->met[1], &b);
    *order = left == SIZE_MAX || right == SIZE_MAX ? fail(comparer) : ORDER(left, right);
    return *order == 0 && !identities_at(&comparer->met[0], left)->repeated;
}

static int visit_target(struct comparer *comparer, const ta_type *type, const void *a,
                        const void *b)
{
    int order = ORDER(a != NULL, b != NULL);
    if (a && b &&
        visit_identities(comparer, identity_of_target(a, type), identity_of_target(b, type),
                         &order))
        return visit(comparer, type, a, b);
    return order;
}

/* While encoding, a value counts as shared if its reader will see it as shared. */
static bool is_shared(const struct comparer *comparer, const ta_value *value)
{
    if (!comparer->shared)
        return value->is_shared;
    struct identity key = identity_of_container(value);
    size_t index = key.address ? tai_identities_find(comparer->shared, &key) : SIZE_MAX;
    return index != SIZE_MAX && identities_at(comparer->shared, index)->repeated;
}

static int visit_container(struct comparer *comparer, const ta_type *type, const ta_value *a,
                           const ta_value *b)
{
    struct identity left = identity_of_container(a);
    struct identity right = identity_of_container(b);
    bool by_address = comparer->mode == BY_ADDRESS;
    bool shared[] = {is_shared(comparer, a), is_shared(comparer, b)};
    if (by_address && shared[0] != shared[1])
        return ORDER(shared[0], shared[1]);

    /* An empty container without identity matches no other visit. */
    if (comparer->mode == BY_SHAPE && !(left.address && right.address)) {
        left.address = left.address ? left.address : a;
        right.address = right.address ? right.address : b;
    }
    int order;
    if ((!by_address || shared[0]) && !visit_identities(comparer, left, right, &order))
        return order;
    if (a->kind == TA_LIST)
        return enter(comparer, FORM_ITEMS, type, a->as.items, b->as.items, a->count);
    return enter_unordered(comparer, FORM_PAIRS, type, type,
                           (struct sequence){a->as.pairs, a->count}, b->as.pairs, sizeof(ta_pair));
}

static int order_reals(double a, double b)
{
    return isnan(a) || isnan(b) ? ORDER(!isnan(a), !isnan(b)) : ORDER(load_le64(&a), load_le64(&b));
}

static int visit_dynamic(struct comparer *comparer, const ta_type *type, const ta_value *a,
                         const ta_value *b)
{
    if (a->kind != b->kind || a->kind == TA_NIL)
        return ORDER(a->kind, b->kind);
    if (a->kind == TA_BOOL)
        return ORDER(a->as.boolean, b->as.boolean);
    if (a->kind == TA_FLOAT)
        return order_reals(a->as.real, b->as.real);
    if (a->kind >= TA_TIME && a->count != b->count)
        return ORDER(a->count, b->count);
    if (a->kind <= TA_TIME)
        return ORDER(a->as.uinteger, b->as.uinteger);
    if (a->kind > TA_DICT || a->count == UINT32_MAX)
        return fail(comparer);
    if (a->kind >= TA_LIST)
        return visit_container(comparer, type, a, b);
    if (a->kind == TA_EXT && a->ext_type != b->ext_type)
        return ORDER(a->ext_type, b->ext_type);
    return bytes_order(a->as.bytes, a->count, b->as.bytes, b->count);
}

static int visit_normalized(struct comparer *comparer, const ta_type *type, const ta_value *a,
                            const ta_value *b)
{
    const struct level *top = comparer->walk.depth > 0 ? walk_top(&comparer->walk) : NULL;
    bool is_key = top && top->form == FORM_PAIRS && top->index % 2 == 1;
    ta_value both[] = {*a, *b};
    for (size_t i = 0; i < count_of(both); i++)
        if (both[i].kind < TA_LIST && !comparer->normalize(&both[i], is_key, &comparer->scratch)) {
            tai_error_no_memory(comparer->walk.error);
            return fail(comparer);
        }
    return visit_dynamic(comparer, type, a->kind < TA_LIST ? &both[0] : a,
                         b->kind < TA_LIST ? &both[1] : b);
}

static int visit_sequence(struct comparer *comparer, const ta_type *type, struct sequence a,
                          struct sequence b)
{
    const ta_type *item = type->item;
    if (a.count != b.count)
        return ORDER(a.count, b.count);
    if (type->kind == TA_KIND_MAP)
        return enter_unordered(comparer, FORM_MAP, type, item->fields[0].type, a, b.items,
                               item->size);
    if (type->kind == TA_KIND_SET)
        return enter_unordered(comparer, FORM_LIST, type, item, a, b.items, item->size);
    return enter(comparer, FORM_LIST, type, a.items, b.items, a.count);
}

static int visit_variant(struct comparer *comparer, const ta_type *type, const char *a,
                         const char *b)
{
    const ta_field *held;
    if (!tai_type_alternative(type, a, &held, comparer->walk.error))
        return fail(comparer);
    if (!held || load_le32(a) != load_le32(b))
        return ORDER(load_le32(a), load_le32(b));
    if (!tai_type_check_class(type_behind(held->type), comparer->walk.error))
        return fail(comparer);
    return visit(comparer, held->type, a + held->offset, b + held->offset);
}

static int visit_object(struct comparer *comparer, const ta_object *a, const ta_object *b)
{
    if (!a->type || !a->value || !b->type || !b->value)
        return ORDER(a->type && a->value, b->type && b->value);
    if (!tai_type_check_class(a->type, comparer->walk.error))
        return fail(comparer);
    if (tai_type_same(a->type, b->type))
        return visit_target(comparer, a->type, a->value, b->value);
    int order = strcmp(a->type->name, b->type->name);
    return order ? order : ORDER((uintptr_t)a->type, (uintptr_t)b->type);
}

static int visit_custom(struct comparer *comparer, const ta_type *type, const char *a,
                        const char *b)
{
    a = tai_custom_pack(type, a, &comparer->scratch, comparer->walk.error);
    b = a ? tai_custom_pack(type, b, &comparer->scratch, comparer->walk.error) : NULL;
    return b ? visit(comparer, type->item, a, b) : fail(comparer);
}

static int order_leaves(const ta_type *type, const void *a, const void *b)
{
    const ta_bytes *bytes[] = {a, b};
    const ta_time *times[] = {a, b};
    switch (type->kind) {
    case TA_KIND_FLOAT:
        return order_reals(*(const float *)a, *(const float *)b);
    case TA_KIND_DOUBLE:
        return order_reals(*(const double *)a, *(const double *)b);
    case TA_KIND_STRING:
        return strcmp(load_pointer(a) ? load_pointer(a) : "",
                      load_pointer(b) ? load_pointer(b) : "");
    case TA_KIND_CHARS:
        return strncmp(a, b, type->size);
    case TA_KIND_BYTES:
        return bytes_order(bytes[0]->data, bytes[0]->size, bytes[1]->data, bytes[1]->size);
    case TA_KIND_TIME:
        if (times[0]->seconds != times[1]->seconds)
            return ORDER(times[0]->seconds, times[1]->seconds);
        return ORDER(times[0]->nanoseconds, times[1]->nanoseconds);
    default:
        return bytes_order(a, type->size, b, type->size);
    }
}

/* Compares two leaves. Two containers are pushed on the walk, unless they already differ. */
static int visit(struct comparer *comparer, const ta_type *type, const char *a, const char *b)
{
    switch (type->kind) {
    case TA_KIND_OPTIONAL:
        if (!*optional_flag(type, a) || !*optional_flag(type, b))
            return ORDER(*optional_flag(type, a), *optional_flag(type, b));
        return visit(comparer, type->item, a, b);
    case TA_KIND_LIST:
    case TA_KIND_SET:
    case TA_KIND_MAP:
        return visit_sequence(comparer, type, sequence_of(a), sequence_of(b));
    case TA_KIND_ARRAY:
        return enter(comparer, FORM_LIST, type, a, b, array_length(type));
    case TA_KIND_STRUCT:
        return enter(comparer, FORM_FIELDS, type, a, b, type->count);
    case TA_KIND_POINTER:
        return visit_target(comparer, type->item, load_pointer(a), load_pointer(b));
    case TA_KIND_VARIANT:
        return visit_variant(comparer, type, a, b);
    case TA_KIND_OBJECT:
        return visit_object(comparer, (const void *)a, (const void *)b);
    case TA_KIND_CUSTOM:
        return visit_custom(comparer, type, a, b);
    case TA_KIND_ANY:
        return (comparer->normalize ? visit_normalized : visit_dynamic)(
            comparer, type, (const void *)a, (const void *)b);
    default:
        return order_leaves(type, a, b);
    }
}

static int compare(struct comparer *comparer, const ta_type *type, const void *a, const void *b)
{
    struct walk *walk = &comparer->walk;
    int order = visit(comparer, type, a, b);
    while (order == 0 && walk->depth > 0) {
        struct level *level = walk_top(walk);
        if (level->index == level->count) {
            walk->depth--;
            continue;
        }
        const char *child = level_next(level, &type);
        order = visit(comparer, type, child, (const char *)level->source + (child - level->base));
    }
    walk_finish(walk);
    arena_sweep(&comparer->scratch);
    return order;
}

static void begin(struct comparer *comparer, enum identity_mode mode, struct error *error)
{
    comparer->mode = mode;
    comparer->failed = false;
    comparer->scratch = (struct arena){0};
    comparer->sorter = NULL;
    comparer->shared = NULL;
    comparer->normalize = NULL;
    walk_init(&comparer->walk, SIZE_MAX, error);
    identities_init(&comparer->met[0]);
    identities_init(&comparer->met[1]);
}

static void end(struct comparer *comparer)
{
    tai_arena_free(&comparer->scratch);
    tai_identities_free(&comparer->met[0]);
    tai_identities_free(&comparer->met[1]);
}

bool ta_raw_equal(const ta_type *type, const void *one, const void *other)
{
    struct error unreported;
    struct comparer comparer;
    struct comparer sorter;
    begin(&comparer, BY_SHAPE, &unreported);
    begin(&sorter, AS_EQUAL, &unreported);
    comparer.sorter = &sorter;
    int order;
    if (type->kind == TA_KIND_STRUCT)
        visit_identities(&comparer, identity_of_target(one, type), identity_of_target(other, type),
                         &order);
    order = compare(&comparer, type, one, other);
    end(&comparer);
    end(&sorter);
    return order == 0;
}

static int order_leaf_keys(void *context, const void *a, const void *b)
{
    return order_leaves(((const struct comparer *)context)->key, a, b);
}

/* Up to this many keys are compared pairwise. */
enum { FEW_KEYS = 4 };

static ALWAYS_INLINE bool leaves_differ(const ta_type *key, const void *a, const void *b)
{
    const char *left = key->kind == TA_KIND_STRING ? load_pointer(a) : NULL;
    const char *right = left ? load_pointer(b) : NULL;
    return (right && *left != *right) || order_leaves(key, a, b) != 0;
}

static bool few_leaves_differ(const ta_type *key, struct sequence all, size_t size)
{
    const char *first = all.items;
    for (const char *one = first + size; one < first + all.count * size; one += size)
        for (const char *other = first; other < one; other += size)
            if (!leaves_differ(key, one, other))
                return false;
    return true;
}

static COLD bool refuse_repeat(const ta_type *type, struct sequence all, const char *first,
                               const char *again, struct error *error)
{
    const char *what = type->kind == TA_KIND_MAP ? "key" : "item";
    ta_str text = type_key(type)->kind == TA_KIND_STRING ? load_pointer(again) : NULL;
    tai_error_set(error, TA_ETYPE, "%s %zu repeats %s %zu%s%s", what,
                  (size_t)(again - (const char *)all.items) / type->item->size, what,
                  (size_t)(first - (const char *)all.items) / type->item->size, text ? ", " : "",
                  text ? tai_quote(text, strlen(text)).text : "");
    return false;
}

/* If hashing is inconclusive, a key is most likely a duplicate. That is found without sorting. */
static NOINLINE bool check_leaves(const ta_type *type, struct sequence all, struct error *error)
{
    const ta_type *key = type_key(type);
    size_t size = type->item->size;
    size_t distinct = tai_distinct_by_hashing(key, all, size);
    if (distinct == all.count)
        return true;
    const char *suspect = (const char *)all.items + distinct * size;
    for (const char *other = all.items; other < suspect; other += size)
        if (!leaves_differ(key, other, suspect))
            return refuse_repeat(type, all, other, suspect, error);
    return tai_compare_check_normalized(type, all, NULL, NULL, error);
}

NOINLINE bool tai_compare_check_normalized(const ta_type *type, struct sequence all,
                                           struct identities *shared, normalize_fn *normalize,
                                           struct error *error)
{
    size_t size = type->item->size;
    struct comparer comparer;
    begin(&comparer, BY_ADDRESS, error);
    comparer.key = type_key(type);
    comparer.shared = shared;
    comparer.normalize = normalize;
    order_fn *order = comparer.key->kind <= TA_KIND_ENUM ? order_leaf_keys : order_keys;

    const void **sorted = tai_sort(all.items, all.count, size, order, &comparer);
    bool unique = sorted || !tai_error_no_memory(error);
    for (size_t i = 1; sorted && unique && i < all.count; i++) {
        unique = order(&comparer, sorted[i - 1], sorted[i]) != 0;
        if (!unique && !comparer.failed)
            refuse_repeat(type, all, sorted[i - 1], sorted[i], error);
    }
    ta_free((void *)sorted);
    end(&comparer);
    return unique && !comparer.failed;
}

bool tai_compare_check_unique(const ta_type *type, struct sequence all, struct identities *shared,
                              struct error *error)
{
    const ta_type *key = type_key(type);
    size_t size = type->item->size;
    if (key->kind == TA_KIND_STRING && distinct_by_initials(all, size))
        return true;
    if (key->kind <= TA_KIND_ENUM)
        return (all.count <= FEW_KEYS && few_leaves_differ(key, all, size)) ||
               check_leaves(type, all, error);
    return tai_compare_check_normalized(type, all, shared, NULL, error);
}
