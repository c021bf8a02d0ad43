/*
 * JSON's plans give the answers of the general writer and reader, and reading straight into a type
 * gives those of a tree. TELLASK_SEEDS sets how many types each generated test tries.
 */
#include "codec/common/number.h"
#include "support.h"

#include <math.h>

/* It must come before the twins. */
#include "codec/seeded.h"

#include "codec/json_twins.h"
#include "codec/rewrite.h"

static struct twins twins;
static struct generator *const g = &twins.generator;
static size_t accepted;
static size_t refused;

static void for_each_type(uint64_t seeds, void (*check)(void))
{
    const char *wanted = getenv("TELLASK_SEEDS");
    seeds = wanted ? strtoull(wanted, NULL, 10) : seeds;
    accepted = refused = 0;
    for (tried = 0; tried < seeds; tried++) {
        twins_open(&twins, tried, TA_JSON);
        check();
        twins_close(&twins);
    }
}

/* Writing. */

static void check_writing(void)
{
    g->flaws = one_in(g, 2) ? 20 : 0;
    const void *value = make_top_value(g, twins.type);
    ++*(twins_write(&twins, value, false).data ? &accepted : &refused);
    twins_write(&twins, value, true);
}

TEST(plans_write_the_same_text_and_errors)
{
    for_each_type(1000, check_writing);
    assert_true(accepted > tried / 2 && refused > 0);
}

/* Says whether the short way took the number. */
static bool check_few_decimals(double number)
{
    uint8_t quick[NUMBER_ROOM + 1];
    uint8_t general[NUMBER_ROOM + 1];
    uint8_t *end = number_put_few_decimals(quick, number);
    if (!end)
        return false;
    *end = *tai_number_put_double(general, number) = '\0';
    assert_string_equal((const char *)quick, (const char *)general);
    return true;
}

TEST(a_number_with_few_decimals_is_written_as_any_other)
{
    uint64_t seed = 1;
    for (size_t i = 0; i < 50000; i++) {
        uint64_t decimals = next_random(&seed) % 9;
        uint64_t bound = tai_number_small_powers[decimals] * tai_number_small_powers[i % 8];
        double number = (double)(next_random(&seed) % bound) / tai_number_exact_powers[decimals];
        assert_int_equal(check_few_decimals(i % 3 ? number : -number), number >= 1e-6);
        check_few_decimals(nextafter(number, 0));
        check_few_decimals(nextafter(number, INFINITY));
    }
    assert_true(check_few_decimals(1e-6) && check_few_decimals(9999999.99999999));
    const double others[] = {0, -0.0, 9.9e-7, 1e7, 0.123456789, 0.1 + 0.2, NAN, INFINITY};
    for (size_t i = 0; i < COUNT(others); i++)
        assert_false(check_few_decimals(others[i]));
}

/* Reading. */

static ta_bytes make_input(void)
{
    ta_bytes text = twins_write_input(&twins, make_top_value(g, twins.type));
    return text.data ? text : text_of("null");
}

static void read_all_ways(const struct buffer *text, size_t size, bool is_limited)
{
    ++*(twins_read_json(&twins, (ta_bytes){text->bytes, size}, is_limited) ? &accepted : &refused);
}

static void read_in_style(ta_bytes good, struct style style, bool is_limited)
{
    struct buffer text = rewrite(g, good, style);
    read_all_ways(&text, text.size, is_limited);
    tai_buffer_free(&text);
}

static void check_spellings(void)
{
    static const struct style styles[] = {{0}, {.spaces = 1}, {.swaps = 1}, {.escapes = 6}};
    ta_bytes good = make_input();
    for (size_t i = 0; i < COUNT(styles); i++)
        read_in_style(good, styles[i], false);
}

TEST(compact_indented_reordered_and_escaped_text_is_read_alike)
{
    for_each_type(400, check_spellings);
    assert_true(accepted > refused);
}

static void check_members(void)
{
    static const struct style styles[] = {
        {.unknowns = 4}, {.repeats = 6, .swaps = 4}, {.drops = 6}, {.strays = 10}, {.links = 10}};
    ta_bytes good = make_input();
    for (size_t i = 0; i < COUNT(styles); i++)
        read_in_style(good, styles[i], false);
}

TEST(unknown_repeated_missing_wrong_and_linked_members_are_read_alike)
{
    for_each_type(400, check_members);
    assert_true(accepted > tried && refused > tried);
}

static void check_limits(void)
{
    ta_bytes good = make_input();
    for (int i = 0; i < 4; i++)
        read_in_style(good, i < 2 ? (struct style){0} : make_style(g), true);
}

TEST(text_is_read_alike_within_any_limits)
{
    for_each_type(400, check_limits);
    assert_true(accepted > tried / 2 && refused > tried / 2);
}

static void check_damage(void)
{
    static const uint8_t marks[] = "\"\\{}[],:0-.eu \n";
    ta_bytes good = make_input();
    for (int i = 0; i < 4; i++) {
        struct buffer text = rewrite(g, good, i < 2 ? (struct style){0} : make_style(g));
        size_t at = below(g, text.size);
        uint8_t byte = one_in(g, 4) ? (uint8_t)below(g, 256) : marks[below(g, sizeof marks)];
        mutate(&text, at, below(g, 8), byte);
        read_all_ways(&text, text.size, false);
        tai_buffer_free(&text);
    }
}

TEST(damaged_text_is_read_alike)
{
    for_each_type(400, check_damage);
    assert_true(accepted > 0 && refused > tried);
}

static void check_truncations(void)
{
    struct buffer text = rewrite(g, make_input(), (struct style){.spaces = below(g, 2) * 6});
    for (size_t size = 0; text.size < 300 && size < text.size; size++)
        read_all_ways(&text, size, false);
    tai_buffer_free(&text);
}

TEST(every_truncation_is_read_alike)
{
    for_each_type(60, check_truncations);
    assert_true(refused > 10 * tried);
}

/* A long text without slack is read in place, and plans stop DECODER_OVERREAD before its end. */
static void check_long_text(void)
{
    enum { INDENT = 4100 };
    twins.twin[PLANNED].decoder.has_slack = twins.twin[GENERAL].decoder.has_slack = false;
    struct buffer value =
        rewrite(g, make_input(), one_in(g, 2) ? make_style(g) : (struct style){0});
    size_t size = INDENT + value.size + DECODER_OVERREAD;
    struct buffer text = {memset(zeroed(g, size), ' ', size), size, size};
    memcpy(text.bytes + INDENT, value.bytes, value.size);
    read_all_ways(&text, text.size - below(g, DECODER_OVERREAD + 1), false);
    read_all_ways(&text, INDENT + below(g, value.size), false);
    tai_buffer_free(&value);
}

TEST(the_end_of_a_long_text_is_read_alike)
{
    for_each_type(300, check_long_text);
    assert_true(accepted > tried / 4 && refused > tried / 2);
}
