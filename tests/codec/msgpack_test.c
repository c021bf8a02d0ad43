#include "support.h"

#include <inttypes.h>

static bool is_integer_form(const char *hex)
{
    uint8_t tag = *(const uint8_t *)unhex(hex).data;
    return tag != 0xca && tag != 0xcb;
}

static void assert_payload(ta_value value, ta_value_kind kind, const ta_value *hex)
{
    ta_bytes expected = unhex(hex->as.string);
    assert_int_equal(value.kind, kind);
    assert_int_equal(value.count, expected.size);
    assert_memory_equal(value.as.bytes, expected.data, expected.size);
}

static double real_of(ta_value number)
{
    if (number.kind == TA_FLOAT)
        return number.as.real;
    return number.kind == TA_INT ? (double)number.as.integer : (double)number.as.uinteger;
}

/* The suite gives each value under a key that names its kind. */
static void assert_is_vector(ta_value value, const ta_value *vector)
{
    const ta_value *expected = &vector->as.pairs[0].value;
    if (ta_find(vector, "binary")) {
        assert_payload(value, TA_BYTES, expected);
    } else if (ta_find(vector, "ext")) {
        assert_payload(value, TA_EXT, &expected->as.items[1]);
        assert_int_equal(value.ext_type, expected->as.items[0].as.integer);
    } else if (ta_find(vector, "timestamp")) {
        assert_int_equal(value.kind, TA_TIME);
        assert_int_equal(value.as.seconds, expected->as.items[0].as.integer);
        assert_int_equal(value.count, expected->as.items[1].as.integer);
    } else if (value.kind == TA_FLOAT) {
        assert_true(value.as.real == real_of(*ta_find(vector, "number")));
    } else if (ta_find(vector, "bignum")) {
        assert_string_equal(json_of(ta_value, value), ta_find(vector, "bignum")->as.string);
    } else {
        char *text = strdup(json_of(ta_value, *expected));
        assert_string_equal(json_of(ta_value, value), text);
        free(text);
    }
}

/* An integer stays an integer and a float a float, so the shortest form is among its own. */
static void assert_shortest(ta_bytes encoded, const ta_value *forms, bool as_integer)
{
    bool listed = false;
    for (size_t i = 0; i < forms->count; i++) {
        const char *hex = forms->as.items[i].as.string;
        if (is_integer_form(hex) != as_integer)
            continue;
        ta_bytes form = unhex(hex);
        assert_true(encoded.size <= form.size);
        listed |= encoded.size == form.size && memcmp(encoded.data, form.data, form.size) == 0;
    }
    assert_true(listed || (!as_integer && encoded.size == 5));
}

TEST(every_public_vector_decodes_and_encodes_to_its_shortest_form)
{
    ta_bytes file = test_data("msgpack/msgpack-test-suite.json");
    ta_codec *json = ta_codec_open(&(ta_codec_options){.format = TA_JSON});
    ta_codec *codec = ta_codec_open(NULL);
    ta_value suite;
    assert_ok(ta_decode(json, ta_value, file, &suite));

    size_t checked = 0;
    for (size_t g = 0; g < suite.count; g++) {
        const ta_value *group = &suite.as.pairs[g].value;
        for (const ta_value *vector = group->as.items; vector < group->as.items + group->count;
             vector++) {
            const ta_value *forms = ta_find(vector, "msgpack");
            for (size_t i = 0; i < forms->count; i++, checked++) {
                const char *hex = forms->as.items[i].as.string;
                ta_value value;
                ta_bytes encoded;
                assert_ok(ta_decode(codec, ta_value, unhex(hex), &value));
                assert_is_vector(value, vector);
                assert_ok(ta_encode(codec, ta_value, &value, &encoded));
                assert_shortest(encoded, forms, is_integer_form(hex));
            }
        }
    }
    assert_int_equal(checked, 233);
    ta_codec_close(codec);
    ta_codec_close(json);
    free((void *)file.data);
}

static void assert_round_trip(const char *hex, const char *json)
{
    ta_codec *codec = ta_codec_open(NULL);
    ta_value value;
    ta_bytes encoded;
    assert_ok(ta_decode(codec, ta_value, unhex(hex), &value));
    assert_string_equal(json_of(ta_value, value), json);
    assert_ok(ta_encode(codec, ta_value, &value, &encoded));
    assert_int_equal(encoded.size, unhex(hex).size);
    assert_memory_equal(encoded.data, unhex(hex).data, encoded.size);
    ta_codec_close(codec);
}

TEST(unusual_values_come_through_unchanged)
{
    assert_round_trip("cf ff ff 02 04 00 00 d8 2c", "18446464814936021036");
    assert_round_trip("82 01 a161 c0 a162", "{\"1\":\"a\",\"null\":\"b\"}");
    assert_round_trip("81 a9 5f5f70726f746f5f5f 01", "{\"__proto__\":1}");
    assert_round_trip("a3 610062", "\"a\\u0000b\"");
    assert_round_trip("92 d5 54 0000 01", "[{\"ext\":84,\"data\":\"AAA=\"},1]");
    assert_round_trip("ca 80000000", "-0.0");
    assert_round_trip("cb 7ff8000000000001", "\"NaN\"");
}

static void assert_malformed(const char *hex, int code, const char *part)
{
    ta_codec *codec = ta_codec_open(NULL);
    ta_value value;
    size_t before = memory.allocations;
    assert_int_equal(ta_decode(codec, ta_value, unhex(hex), &value), code);
    assert_contains(ta_codec_error(codec)->message, part);
    assert_true(memory.allocations - before <= (unhex(hex).size > 5 || *hex != 'd'));
    ta_codec_close(codec);
}

TEST(malformed_bytes_are_refused_with_their_place)
{
    assert_malformed("", TA_EFORMAT, "cut off in the value at byte 0");
    assert_malformed("92 01 cd 00", TA_EFORMAT,
                     "[1]: the message is cut off in the value at byte 2");
    assert_malformed("91 c1", TA_EFORMAT, "0xc1");
    assert_malformed("01 02", TA_EFORMAT, "more bytes follow the value at byte 1");
    assert_malformed("81 a161 a2 c328", TA_EFORMAT,
                     "[\"a\"]: at byte 3: the string \"\\xc3(\" is not UTF-8");
    assert_malformed("a3 eda080", TA_EFORMAT, "not UTF-8");
    assert_malformed("d7 ff ffffffff 00000000", TA_EFORMAT, "timestamp");
}

TEST(a_false_length_allocates_nothing)
{
    assert_malformed("dd ffffffff", TA_EFORMAT, "claims 4294967295 items");
    assert_malformed("df ffffffff", TA_EFORMAT, "claims 4294967295 items");
    assert_malformed("db ffffffff", TA_EFORMAT, "cut off");
}

TEST(nested_lengths_cannot_each_claim_the_whole_input)
{
    enum { LEVELS = 20000 };
    static uint8_t bytes[LEVELS * 3];
    for (size_t i = 0; i < LEVELS; i++)
        memcpy(bytes + i * 3, "\xdc\x80\x00", 3);
    ta_codec *codec = ta_codec_open(NULL);
    ta_value value;
    assert_int_equal(ta_decode(codec, ta_value, ((ta_bytes){bytes, sizeof bytes}), &value),
                     TA_EFORMAT);
    assert_true(memory.peak_bytes < sizeof bytes * 20);
    ta_codec_close(codec);
}

static int decode_nested(size_t depth, size_t max_depth)
{
    uint8_t *bytes = memset(malloc(depth + 1), 0x91, depth);
    bytes[depth] = 1;
    ta_codec *codec = ta_codec_open(&(ta_codec_options){.max_depth = max_depth});
    ta_value value;
    ta_bytes encoded;
    int status = ta_decode(codec, ta_value, ((ta_bytes){bytes, depth + 1}), &value);
    if (status == TA_OK) {
        ta_value *kept = ta_keep(NULL, ta_value, value);
        assert_ok(ta_encode(codec, ta_value, kept, &encoded));
        assert_memory_equal(encoded.data, bytes, depth + 1);
        ta_drop(NULL, kept);
    } else {
        assert_contains(ta_codec_error(codec)->message, "(limit max_depth)");
    }
    ta_codec_close(codec);
    free(bytes);
    return status;
}

TEST(nesting_is_bounded_by_its_limit_and_not_by_the_stack)
{
    assert_ok(decode_nested(1024, 1024));
    assert_int_equal(decode_nested(1025, 1024), TA_ELIMIT);
    assert_ok(decode_nested(1000000, 0));
}

TEST(size_limits_hold_to_the_byte)
{
    ta_codec *codec =
        ta_codec_open(&(ta_codec_options){.max_message_bytes = 10, .max_decoded_bytes = 32});
    ta_bytes encoded;
    ta_value value;
    assert_ok(ta_encode(codec, ta_str, &(ta_str){"123456789"}, &encoded));
    assert_int_equal(ta_encode(codec, ta_str, &(ta_str){"1234567890"}, &encoded), TA_ELIMIT);
    assert_contains(ta_codec_error(codec)->message, "over 10 bytes (limit max_message_bytes)");
    assert_ok(ta_decode(codec, ta_value, unhex("92 01 02"), &value));
    assert_int_equal(ta_decode(codec, ta_value, unhex("93 01 02 03"), &value), TA_ELIMIT);
    assert_contains(ta_codec_error(codec)->message, "(limit max_decoded_bytes)");
    ta_codec_close(codec);
}
