/*
 * Plans give the answers of the general writer, reader and copier, for generated types and values.
 * TELLASK_SEEDS sets how many types each test tries.
 */
#include "support.h"
#include "value/copy.h"

/* It must come before the twins. */
#include "codec/seeded.h"

#include "codec/twins.h"

static struct twins twins;
static struct generator *const g = &twins.generator;

static void for_each_type(void (*check)(void))
{
    const char *wanted = getenv("TELLASK_SEEDS");
    uint64_t seeds = wanted ? strtoull(wanted, NULL, 10) : 1000;
    for (tried = 0; tried < seeds; tried++) {
        twins_open(&twins, tried, TA_MSGPACK);
        for (int round = 0; round < 3; round++)
            check();
        twins_close(&twins);
    }
}

static void check_writing(void)
{
    g->flaws = one_in(g, 2) ? 20 : 0;
    const void *value = make_top_value(g, twins.type);
    twins_write(&twins, value, false);
    twins_write(&twins, value, true);
}

TEST(plans_write_the_same_bytes_and_errors)
{
    for_each_type(check_writing);
}

static size_t accepted;

static void check_reading(void)
{
    ta_bytes good = twins_write_input(&twins, make_top_value(g, twins.type));
    accepted += twins_read(&twins, good, false);
    for (int i = 0; i < 4; i++)
        twins_read(&twins, good, true);
}

TEST(plans_read_good_input_alike_within_any_limits)
{
    for_each_type(check_reading);
    assert_true(accepted > tried);
}

static void check_mutations(void)
{
    ta_bytes good = twins_write_input(&twins, make_top_value(g, twins.type));
    for (int i = 0; i < 8; i++) {
        struct buffer input = {0};
        require(tai_buffer_append(&input, good.data, good.size));
        for (size_t edits = 1 + below(g, 2); edits > 0 && input.size > 0; edits--) {
            size_t at = below(g, input.size);
            uint64_t bits = random_bits(g);
            mutate(&input, at, (unsigned)(bits >> 8), (uint8_t)bits);
        }
        twins_read(&twins, (ta_bytes){input.bytes, input.size}, one_in(g, 4));
        tai_buffer_free(&input);
    }
}

TEST(plans_read_mutated_input_alike)
{
    for_each_type(check_mutations);
}

/* The same table as another release would have it: fields swapped, renamed and dropped. */
static const ta_type *make_other_version(const ta_type *type, unsigned depth)
{
    if (!type || depth == 0 || type->kind < TA_KIND_OPTIONAL || type->kind > TA_KIND_VARIANT ||
        type->kind == TA_KIND_MAP)
        return type;
    ta_type *other = memcpy(zeroed(g, sizeof *other), type, sizeof *other);
    ta_field *fields = zeroed(g, type->count * sizeof *fields);
    for (size_t i = 0; i < type->count; i++) {
        fields[i] = type->fields[i];
        fields[i].type = make_other_version(fields[i].type, depth - 1);
    }
    other->fields = fields;
    other->item = make_other_version(type->item, depth - 1);
    if (type->kind != TA_KIND_STRUCT || type->count == 0 || one_in(g, 2))
        return other;
    ta_field *chosen = &fields[below(g, type->count)];
    ta_field last = fields[type->count - 1];
    fields[type->count - 1] = *chosen;
    *chosen = last;
    other->count -= one_in(g, 3);
    if (one_in(g, 3)) {
        chosen->name = make_name(g, "");
        chosen->name_size = (uint32_t)strlen(chosen->name);
    }
    other->flags &= ~(uint32_t)TA_FLAG_SPORE;
    return other;
}

static void check_versions(void)
{
    const ta_type *ours = twins.type;
    const void *value = make_top_value(g, ours);
    twins.type = make_other_version(ours, 4);
    ta_bytes theirs = twins_write_input(&twins, value);
    twins.type = ours;
    for (int i = 0; theirs.data && i < 2; i++)
        twins_read(&twins, theirs, i == 1);
}

TEST(plans_read_other_versions_of_a_type_alike)
{
    for_each_type(check_versions);
}

static ta_handle sum_of_holds(const char *block, const struct copy *copy)
{
    ta_handle sum = 0;
    for (size_t at = copy->size - copy_size_of_holds(copy->holds); at < copy->size; at += 8)
        sum = sum * 31 + load_le64(block + at);
    return sum;
}

/* Each block has no more room than it is said to have. NULL if the copy is refused. */
static char *copy_by(struct plans *plans, const void *value, size_t room, struct copy *copy,
                     struct error *error)
{
    copy_init(copy, plans, copy->limit, copy->expands);
    char *block = malloc(room + (room == 0));
    if (copy_try(twins.type, block, room, value, copy))
        return block;
    free(block);
    if (copy_measure(twins.type, value, copy, error) != TA_OK)
        return NULL;
    block = malloc(copy->size);
    require(copy_into(twins.type, block, value, copy, error) == TA_OK);
    return block;
}

static void check_copying(void)
{
    struct plans plans = {0};
    struct error errors[TWINS];
    struct copy copies[TWINS];
    g->flaws = one_in(g, 4) ? 20 : 0;
    const void *value = make_top_value(g, twins.type);
    copies[0].limit = copies[1].limit = one_in(g, 3) ? below(g, 1000) : MIB;
    copies[0].expands = copies[1].expands = one_in(g, 4);
    char *general = copy_by(NULL, value, 0, &copies[GENERAL], &errors[GENERAL]);
    size_t room =
        general && one_in(g, 2) ? copies[GENERAL].size - (size_t)8 * below(g, 2) : below(g, 4000);
    char *planned = copy_by(&plans, value, room, &copies[PLANNED], &errors[PLANNED]);

    require(!planned == !general);
    if (!planned || !general) {
        require_same_error(&errors[PLANNED], &errors[GENERAL]);
    } else {
        require(copies[PLANNED].size == copies[GENERAL].size);
        require(copies[PLANNED].holds == copies[GENERAL].holds);
        require(sum_of_holds(planned, &copies[PLANNED]) == sum_of_holds(general, &copies[GENERAL]));
        require(g->flaws || ta_raw_equal(twins.type, planned, general));
    }
    free(planned);
    free(general);
    tai_plans_free(&plans);
}

TEST(plans_make_the_same_copies)
{
    for_each_type(check_copying);
}

TA_STRUCT(branch, (ta_str, name), (ta_list(branch), children));

TEST(a_copy_by_plan_points_only_into_itself)
{
    struct plans plans = {0};
    struct copy copy;
    _Alignas(8) char block[256];
    branch leaf = {"a leaf with a name that is not a short one", {NULL, 0}};
    copy_init(&copy, &plans, SIZE_MAX, false);
    assert_true(
        copy_try(ta_typeof(branch), block, sizeof block, &(branch){"root", {&leaf, 1}}, &copy));
    const branch *root = (const void *)block;
    const void *pointers[] = {root->name, root->children.items, root->children.items[0].name};
    for (size_t i = 0; i < COUNT(pointers); i++)
        assert_in_range((uintptr_t)pointers[i], (uintptr_t)block, (uintptr_t)block + copy.size - 1);
    tai_plans_free(&plans);
}

TEST(nesting_beyond_a_plans_depth_goes_on_in_the_walk)
{
    enum { LEVELS = 20000 };
    branch *chain = calloc(LEVELS, sizeof *chain);
    for (size_t i = 0; i + 1 < LEVELS; i++)
        chain[i] = (branch){"link", {&chain[i + 1], 1}};
    ta_codec *codec = open_codec(TA_MSGPACK);
    ta_bytes bytes;
    branch got;
    assert_coded(codec, ta_encode(codec, branch, chain, &bytes));
    assert_coded(codec, ta_decode(codec, branch, bytes, &got));
    assert_true(ta_equal(branch, chain, &got));
    ta_codec_close(codec);
    free(chain);
}

TEST(a_temporary_table_is_not_known_by_its_address)
{
    ta_codec *codec = open_codec(TA_MSGPACK);
    ta_bytes bytes;
    ta_type list = list_type_of(ta_typeof(int8_t));
    assert_ok(ta_raw_encode(codec, &list, &(struct sequence){(int8_t[]){1, 2}, 2}, &bytes));
    assert_memory_equal(bytes.data, "\x92\1\2", 4);
    list = list_type_of(ta_typeof(ta_str));
    assert_ok(ta_raw_encode(codec, &list, &(struct sequence){(ta_str[]){"x"}, 1}, &bytes));
    assert_memory_equal(bytes.data, "\x91\xa1x", 4);
    ta_codec_close(codec);
}

TEST(a_value_is_written_without_a_plan_when_there_is_no_memory_for_one)
{
    branch leaf = {"leaf", {NULL, 0}};
    branch root = {"root", {&leaf, 1}};
    ta_bytes bytes;
    for (size_t nth = 1; nth <= 4; nth++) {
        ta_codec *codec = open_codec(TA_MSGPACK);
        assert_ok(ta_encode(codec, ta_pointer(int), &(int *){NULL}, &bytes));
        memory.fail_at = memory.allocations + nth;
        assert_coded(codec, ta_encode(codec, branch, &root, &bytes));
        memory.fail_at = 0;
        branch got;
        assert_coded(codec, ta_decode(codec, branch, bytes, &got));
        assert_true(ta_equal(branch, &root, &got));
        ta_codec_close(codec);
    }
}
