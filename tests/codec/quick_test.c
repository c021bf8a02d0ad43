/*
 * The quick path may decline, but where it answers, it answers as the general walk does.
 */
#include "codec/quick.h"
#include "shop.h"
#include "support.h"

enum { ROUNDS = 30000, ROOM = 2048 };

static uint64_t any_bits(uint64_t *seed)
{
    uint64_t bits = next_random(seed) >> next_random(seed) % 64;
    return next_random(seed) % 2 ? bits : ~bits;
}

static scalars any_scalars(uint64_t *seed, char text[40])
{
    size_t length = next_random(seed) % 36;
    for (size_t i = 0; i < length; i++)
        text[i] = (char)(next_random(seed) % 127 + 1);
    text[length] = '\0';
    if (length > 1 && next_random(seed) % 8 == 0)
        memcpy(text + next_random(seed) % (length - 1), "\xc3\xa9", 2);
    return (scalars){any_bits(seed) % 2,        (int8_t)any_bits(seed),     (int16_t)any_bits(seed),
                     (int32_t)any_bits(seed),   (int64_t)any_bits(seed),    (uint8_t)any_bits(seed),
                     (uint16_t)any_bits(seed),  (uint32_t)any_bits(seed),   any_bits(seed),
                     (float)any_bits(seed) / 3, (double)any_bits(seed) / 4, text};
}

static void assert_same(ta_codec *codec, const scalars *a, const scalars *b)
{
    uint8_t first[ROOM];
    ta_bytes encoded;
    assert_ok(ta_encode(codec, scalars, a, &encoded));
    size_t length = encoded.size;
    memcpy(first, encoded.data, length);
    assert_ok(ta_encode(codec, scalars, b, &encoded));
    assert_int_equal(encoded.size, length);
    assert_memory_equal(encoded.data, first, length);
}

TEST(quick_writing_gives_the_same_bytes)
{
    ta_codec *codec = ta_codec_open(NULL);
    size_t answered = 0;
    for (uint64_t seed = 1, round = 0; round < ROUNDS; round++) {
        char text[40];
        uint8_t out[ROOM];
        scalars value = any_scalars(&seed, text);
        const uint8_t *end = quick_put(out, out + ROOM, ta_typeof(scalars), &value, NULL);
        ta_bytes general;
        assert_ok(ta_encode(codec, scalars, &value, &general));
        answered += end != NULL;
        assert_true(!end || ((size_t)(end - out) == general.size &&
                             !memcmp(out, general.data, general.size)));
    }
    assert_in_range(answered, ROUNDS / 2, ROUNDS - 1);
    ta_codec_close(codec);
}

TEST(quick_reading_accepts_nothing_that_the_walk_refuses_or_reads_otherwise)
{
    ta_codec *codec = ta_codec_open(NULL);
    struct arena arena = {0};
    size_t answered = 0;
    for (uint64_t seed = 2, round = 0; round < ROUNDS; round++) {
        char text[40];
        scalars value = any_scalars(&seed, text);
        ta_bytes encoded;
        assert_ok(ta_encode(codec, scalars, &value, &encoded));
        size_t length = encoded.size - (next_random(&seed) % 16 == 0);
        uint8_t *in = memcpy(calloc(1, length + QUICK_OVERREAD), encoded.data, length);
        if (round % 2)
            in[next_random(&seed) % length] = (uint8_t)next_random(&seed);

        scalars quick;
        struct quick_reader reader = {in + length, &arena, NULL};
        if (quick_get(in, &reader, ta_typeof(scalars), &quick) == reader.end) {
            assert_ok(ta_decode(codec, scalars, ((ta_bytes){in, length}), &value));
            assert_same(codec, &quick, &value);
            answered++;
        }
        arena_sweep(&arena);
        free(in);
    }
    assert_in_range(answered, ROUNDS / 8, ROUNDS - 1);
    tai_arena_free(&arena);
    ta_codec_close(codec);
}

TEST(quick_dynamic_values_are_those_of_the_walk)
{
    ta_codec *codec = ta_codec_open(NULL);
    struct arena arena = {0};
    size_t answered = 0;
    for (uint64_t seed = 3, round = 0; round < ROUNDS; round++) {
        char text[40];
        any_scalars(&seed, text);
        ta_value values[] = {ta_nil(),
                             ta_bool(round % 4),
                             ta_uint(any_bits(&seed)),
                             ta_int((int64_t)any_bits(&seed)),
                             ta_float((double)any_bits(&seed) / 4),
                             ta_string(text)};
        ta_value value = values[next_random(&seed) % COUNT(values)];
        uint8_t bytes[ROOM] = {0};
        ta_bytes general;
        assert_ok(ta_encode(codec, ta_value, &value, &general));
        const uint8_t *end = quick_put(bytes, bytes + ROOM, ta_typeof(ta_value), &value, NULL);
        assert_true(!end || ((size_t)(end - bytes) == general.size &&
                             !memcmp(bytes, general.data, general.size)));

        memcpy(bytes, general.data, general.size);
        if (round % 2)
            bytes[next_random(&seed) % general.size] = (uint8_t)next_random(&seed);
        ta_value quick;
        struct quick_reader reader = {bytes + general.size, &arena, NULL};
        if (quick_get(bytes, &reader, ta_typeof(ta_value), &quick) == reader.end) {
            assert_ok(ta_decode(codec, ta_value, ((ta_bytes){bytes, general.size}), &value));
            assert_true(ta_equal(ta_value, &quick, &value));
            answered++;
        }
        arena_sweep(&arena);
    }
    assert_in_range(answered, ROUNDS / 3, ROUNDS - 1);
    tai_arena_free(&arena);
    ta_codec_close(codec);
}
