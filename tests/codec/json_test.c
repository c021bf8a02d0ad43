#include "codec/codec.h"
#include "codec/json/read.h"
#include "json_tree.h"
#include "support.h"

#include <dirent.h>
#include <math.h>

/* The parser that this processor does not choose. The padding brings its vectors into play. */
static void assert_both_parsers_agree(ta_bytes file)
{
    size_t size = file.size + (size_t)2 * DECODER_OVERREAD;
    uint8_t *text = memset(malloc(size), ' ', size);
    memcpy(text, file.data, file.size);
    ta_codec *json = open_codec(TA_JSON);
    struct decoder *decoder = &json->decoder;
    struct tree chosen;
    bool is_good = parse_json_tree(decoder, text, size, &chosen) == TA_OK;

    ta_value top;
    decoder->safe = decoder->end - DECODER_OVERREAD;
    if (memcmp(text, "\xef\xbb\xbf", 3) != 0) {
        assert_int_equal(tai_json_parse_portable(decoder, text, &(struct tree){.top = &top}),
                         is_good);
        assert_true(!is_good || ta_equal(ta_value, &top, chosen.top));
    }
    ta_value unpadded;
    assert_int_equal(ta_decode(json, ta_value, file, &unpadded) == TA_OK, is_good);
    ta_codec_close(json);
    free(text);
}

TEST(the_public_suite_is_accepted_and_refused_as_it_says)
{
    free((void *)test_data("json/y_object.json").data);
    char path[4096];
    snprintf(path, sizeof path, "%s/json", getenv("TELLASK_TEST_DATA"));
    DIR *folder = opendir(path);
    ta_codec *json = open_codec(TA_JSON);
    size_t accepted = 0;
    size_t refused = 0;
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        if (entry->d_name[0] == '.')
            continue;
        snprintf(path, sizeof path, "json/%s", entry->d_name);
        ta_bytes file = test_data(path);
        ta_value value;
        int status = ta_decode(json, ta_value, file, &value);
        if (entry->d_name[0] != 'i' && (status == TA_OK) != (entry->d_name[0] == 'y'))
            fail_msg("%s: %s", path, status == TA_OK ? "accepted" : ta_codec_error(json)->message);
        assert_both_parsers_agree(file);
        accepted += entry->d_name[0] == 'y';
        refused += entry->d_name[0] == 'n';
        free((void *)file.data);
    }
    assert_int_equal(accepted, 95);
    assert_int_equal(refused, 188);
    if (folder)
        closedir(folder);
    ta_codec_close(json);
}

TEST(numbers_are_exact_and_as_short_as_can_be)
{
    static const char *const cases[][2] = {
        {"18446744073709551615", NULL},
        {"-9223372036854775808", NULL},
        {"18446744073709551616", "18446744073709552000.0"},
        {"0.1", NULL},
        {"-0", "-0.0"},
        {"1E2", "100.0"},
        {"1e21", NULL},
        {"0.000001", NULL},
        {"1e-7", NULL},
        {"5e-324", NULL},
        {"1.7976931348623157e308", NULL},
        {"1e-999", "0.0"},
        {"9007199254740993.0", "9007199254740992.0"},
        {"9007199254740993.00000000000000000000000001", "9007199254740994.0"},
    };
    ta_codec *json = open_codec(TA_JSON);
    for (size_t i = 0; i < COUNT(cases); i++) {
        ta_value value;
        assert_ok(ta_decode(json, ta_value, text_of(cases[i][0]), &value));
        assert_string_equal(json_of(ta_value, value), cases[i][cases[i][1] != NULL]);
    }
    assert_string_equal(json_of(float, 0.1F), "0.1");
    ta_codec_close(json);
}

static int digits_of(const char *text)
{
    int count = 0;
    for (int zeros = 0; *text && *text != 'e'; text++) {
        zeros += *text == '0' && count > 0;
        if (*text >= '1' && *text <= '9') {
            count += zeros + 1;
            zeros = 0;
        }
    }
    return count;
}

TEST(random_doubles_agree_with_the_c_library)
{
    ta_codec *json = open_codec(TA_JSON);
    for (uint64_t seed = 5, round = 0; round < 100000; round++) {
        uint64_t bits = next_random(&seed) & (round % 5 ? UINT64_MAX : UINT64_MAX << 52);
        double number;
        memcpy(&number, &bits, sizeof number);
        number = round % 2 ? number : (double)(bits >> round % 64) / pow(10, (double)(bits % 20));
        if (!isfinite(number))
            continue;
        ta_bytes text;
        char other[64];
        assert_ok(ta_encode(json, double, &number, &text));
        assert_true(strtod(text.data, NULL) == number);
        snprintf(other, sizeof other, "%.*e", abs(digits_of(text.data) - 2), number);
        assert_true(digits_of(text.data) < 2 || strtod(other, NULL) != number);

        double got;
        snprintf(other, sizeof other, round % 4 ? "%.*g" : "%.*f", (int)(bits % 24),
                 round % 4 ? number / 2 : fmod(number, 1e15));
        assert_coded(json, ta_decode(json, double, text_of(other), &got));
        assert_true(got == strtod(other, NULL));

        float narrow = (float)number;
        float narrow_got;
        assert_ok(ta_encode(json, float, &narrow, &text));
        assert_ok(ta_decode(json, float, text, &narrow_got));
        assert_true(narrow_got == narrow);
    }
    ta_codec_close(json);
}

TEST(what_json_lacks_is_spelled_as_the_manual_says)
{
    ta_pair pairs[] = {{ta_int(1), ta_float(NAN)},
                       {ta_nil(), ta_float(-INFINITY)},
                       {ta_bool(true), ta_binary("\xff", 1)},
                       {ta_float(0.5), ta_ext(7, "a", 1)}};
    assert_string_equal(json_of(ta_value, ta_dict(pairs, COUNT(pairs))),
                        "{\"1\":\"NaN\",\"null\":\"-Infinity\",\"true\":\"/w==\","
                        "\"0.5\":{\"ext\":7,\"data\":\"YQ==\"}}");
    ta_codec *json = open_codec(TA_JSON);
    ta_value bad = ta_dict(&(ta_pair){ta_array(NULL, 0), ta_nil()}, 1);
    ta_bytes text;
    assert_refused(json, ta_encode(json, ta_value, &bad, &text), TA_ETYPE, "as a key");
    ta_codec_close(json);
}

TEST(timestamps_survive_at_any_date)
{
    assert_string_equal(json_of(ta_time, {951782400, 120000}), "\"2000-02-29T00:00:00.000120Z\"");
    assert_string_equal(json_of(ta_time, {-1, 999999999}), "\"1969-12-31T23:59:59.999999999Z\"");
    ta_codec *json = open_codec(TA_JSON);
    ta_time got;
    assert_ok(ta_decode(json, ta_time, text_of("\"1970-01-01T01:30:00.5+01:30\""), &got));
    assert_true(got.seconds == 0 && got.nanoseconds == 500000000);
    assert_int_equal(ta_decode(json, ta_time, text_of("\"1900-02-29T00:00:00Z\""), &got), TA_ETYPE);

    for (uint64_t seed = 3, round = 0; round < 5000; round++) {
        int64_t seconds = (int64_t)next_random(&seed) >> round % 64;
        ta_time time = {round < 2 ? (round ? INT64_MIN : INT64_MAX) : seconds,
                        (uint32_t)(round * 1000)};
        assert_ok(ta_decode(json, ta_time, text_of(json_of(ta_time, time)), &got));
        assert_true(got.seconds == time.seconds && got.nanoseconds == time.nanoseconds);
    }
    ta_codec_close(json);
}

TEST(an_error_gives_the_line_and_column)
{
    ta_codec *json = open_codec(TA_JSON);
    ta_value value;
    assert_int_equal(ta_decode(json, ta_value, text_of("{\"\xc3\xa9\": [1,\r\n  2 3]}"), &value),
                     TA_EFORMAT);
    assert_contains(ta_codec_error(json)->message,
                    "expected a comma or ] at line 2, column 5, got \"3]}\"");
    ta_codec_close(json);
}

TEST(a_dense_list_is_refused_before_it_takes_much_more_than_the_limit)
{
    enum { LIMIT = 1 << 20 };
    static char text[LIMIT];
    for (size_t count = LIMIT / 40; count < LIMIT / 4; count += count / 3) {
        for (size_t i = 0; i < count; i++)
            memcpy(text + 2 * i, i ? ",0" : "[0", 2);
        text[2 * count] = ']';
        ta_codec *codec =
            ta_codec_open(&(ta_codec_options){.format = TA_JSON, .max_decoded_bytes = LIMIT});
        ta_value value;
        size_t before = memory.peak_bytes = memory.live_bytes;
        int status = ta_decode(codec, ta_value, ((ta_bytes){text, 2 * count + 1}), &value);
        assert_int_equal(status, count < LIMIT / 32 ? TA_OK : TA_ELIMIT);
        assert_in_range(memory.peak_bytes - before, 0, LIMIT * 5 / 3);
        ta_codec_close(codec);
    }
}
