/*
 * Keys that are chosen to collide. Work is counted in the index itself, as the slots that searches
 * for all keys would pass.
 */
#include "support.h"

#include "actor/owned/place.h"

enum { KEYS = 4096 };

TA_STRUCT(path, (ta_list(int64_t), steps));
TA_SET(number_set, uint64_t);
TA_SET(name_set, ta_str);
TA_SET(path_set, path);

static size_t probes_in(ta_ctx *cx, const void *items)
{
    const struct key_index *index = &tai_container_at(cx, items)->index;
    size_t probes = 0;
    for (size_t at = 0; at <= index->mask; at++)
        if (index->slots[at].hash)
            probes += 1 + index_steps(index, index->slots[at].hash, at);
    return probes;
}

static ta_sim *sim;

static ta_ctx *open_host(uint64_t seed)
{
    sim = ta_sim_open(&(ta_sim_options){.seed = seed});
    return ta_sim_host(sim, "host", NULL);
}

static void close_host(ta_ctx *cx)
{
    ta_close(cx);
    assert_ok(ta_sim_close(sim));
}

/* A table that is half full takes 1.5 probes a key. */
#define assert_fast(cx, set) assert_in_range(probes_in(cx, (set).items), KEYS, 2 * KEYS)

TEST(keys_that_break_the_usual_hashes_are_spread)
{
    ta_ctx *cx = open_host(1);
    number_set high_bits = {0}, golden = {0};
    name_set names = {0};
    path_set paths = {0};
    for (uint64_t i = 0; i < KEYS; i++) {
        assert_ok(ta_set_add(cx, number_set, &high_bits, i << 52));

        /* The inverse of the multiplier of Fibonacci hashing. */
        assert_ok(ta_set_add(cx, number_set, &golden, i * 0xf1de83e19937733dU));

        /* "Ez" and "FY" are the same to the hash that multiplies by 33. */
        char name[25] = "";
        for (size_t bit = 0; bit < 12; bit++)
            memcpy(name + 2 * bit, i >> bit & 1 ? "Ez" : "FY", 2);
        assert_ok(ta_set_add(cx, name_set, &names, name));

        /* These differ only deep inside, and have the same sum. */
        path deep = {ta_list_of(int64_t, 0, 0, 0, 0, 0, 0, 0, 0, (int64_t)i, -(int64_t)i)};
        assert_ok(ta_set_add(cx, path_set, &paths, deep));
    }
    assert_fast(cx, high_bits);
    assert_fast(cx, golden);
    assert_fast(cx, names);
    assert_fast(cx, paths);
    close_host(cx);
}

static size_t probes_under(uint64_t seed, const uint64_t *keys, size_t count)
{
    ta_ctx *cx = open_host(seed);
    number_set set = {0};
    assert_ok(ta_assign(cx, number_set, &set, (number_set){keys, count}));
    size_t probes = probes_in(cx, set.items);
    close_host(cx);
    return probes;
}

/* Consecutive numbers have consecutive hashes. Whole runs of them, and parts, must not cluster. */
TEST(runs_of_numbers_are_spread_under_any_secret)
{
    static uint64_t keys[8 * KEYS];
    for (uint64_t seed = 1; seed <= 16; seed++) {
        uint64_t length = (uint64_t)2 << seed % 8;
        for (uint64_t i = 0; i < COUNT(keys); i++)
            keys[i] = (i / length << 32) + i % length;
        assert_in_range(probes_under(seed, keys, COUNT(keys)), COUNT(keys), 2 * COUNT(keys));
    }
}

TEST(keys_that_collide_under_one_secret_do_not_under_another)
{
    uint64_t keys[256];
    ta_ctx *cx = open_host(1);
    number_set set = {0};
    assert_ok(ta_set_add(cx, number_set, &set, 0));
    for (uint64_t run = 0, found = 0; found < COUNT(keys); run++)
        if (siphash_number(store_of(cx)->secret, run + 1) % 512 == 0)
            keys[found++] = run * INDEX_RUN;
    close_host(cx);
    assert_int_equal(probes_under(1, keys, 256), 256 * 257 / 2);
    assert_in_range(probes_under(2, keys, 256), 256, 2 * 256);
}

/* These are CPython 3.11's hashes of the same bytes, with PYTHONHASHSEED=0. */
TEST(the_hash_is_siphash_1_3)
{
    static const char text[] = "abcdefghijklmnopqrstuvwxyz";
    struct siphash zero = siphash_keyed(0, 0);
    assert_int_equal(siphash_bytes(zero, text, 1), 0x407448d2b89b1813U);
    assert_int_equal(siphash_bytes(zero, text, 7), 0x6db12aae9070f506U);
    assert_int_equal(siphash_bytes(zero, text, 8), 0x3f7b849c0b8e35eaU);
    assert_int_equal(siphash_bytes(zero, text, 9), 0xf89b34a3d11eb6e5U);
    assert_int_equal(siphash_bytes(zero, text, 16), 0x94f60d3d29e6a312U);
    assert_int_equal(siphash_bytes(zero, text, 23), 0xd9c26100b33ee39cU);
    assert_int_equal(siphash_number(zero, load_le64(text)), siphash_bytes(zero, text, 8));
    assert_int_equal(siphash_number(zero, load_le64("abcdefg")), siphash_bytes(zero, text, 7));
}
