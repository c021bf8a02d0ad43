/*
 * Many values in a row: fed in pieces, and in files.
 */
#include "support.h"
#include "zoo.h"

/* What comes of feeding the input `step` bytes at a time: each value, or error, and a bar. */
static const char *fed(ta_format format, ta_bytes input, size_t step)
{
    static char text[4096];
    ta_codec *codec = open_codec(format);
    size_t used = 0;
    text[0] = '\0';
    for (size_t at = 0;;) {
        ta_value value;
        int status = ta_decode_next(codec, ta_value, &value);
        size_t size = input.size - at < step ? input.size - at : step;
        if (status == TA_LATER) {
            assert_ok(ta_feed(codec, (ta_bytes){(const char *)input.data + at, size}));
            at += size;
            continue;
        }
        if (status != TA_END)
            used += (size_t)snprintf(text + used, sizeof text - used, "%s|",
                                     status == TA_OK ? json_of(ta_value, value)
                                                     : ta_codec_error(codec)->message);
        if (status != TA_OK)
            break;
    }
    ta_codec_close(codec);
    return text;
}

TEST(input_may_be_cut_anywhere)
{
    ta_bytes text =
        text_of("\xef\xbb\xbf{\"a\\\"}\":\r\n[1]}\r\n\r\n12 \"\xc3\xa9\\\\\"[]true\n-0.5");
    for (size_t step = 1; step <= text.size; step++) {
        assert_string_equal(fed(TA_JSON, text, step),
                            "{\"a\\\"}\":[1]}|12|\"\xc3\xa9\\\\\"|[]|true|-0.5|");
        assert_string_equal(fed(TA_MSGPACK, unhex("92 01 a161 c0 cd0100 80"), step),
                            "[1,\"a\"]|null|256|{}|");
    }
}

TEST(an_error_counts_from_the_start_of_the_input)
{
    for (size_t step = 1; step < 20; step++) {
        assert_contains(fed(TA_JSON, text_of("1\n\n[2] {\"a\" 3}\n"), step),
                        "1|[2]|expected a colon at line 3, column 10");
        assert_contains(fed(TA_JSON, text_of("1\n[2,"), step),
                        "line 2, column 4, got the end of the text");
        assert_contains(fed(TA_MSGPACK, unhex("01 02 92 03 c1"), step), "at byte 4");
        assert_contains(fed(TA_MSGPACK, unhex("01 92 03 a5 61"), step),
                        "cut off in the value at byte 3");
    }
}

TEST(a_broken_line_costs_only_itself)
{
    static char text[] = "{\"id\":1}\n{\"id\":0\n{\"id\":2}\n{\"id:0}\n{\"id\":3}\noh no\n"
                         "{\"id\":4}\n{\"id\":[}, 0\n{\"id\":\"a\"}\n{\"id\":5}\n{";
    ta_codec *codec = open_codec(TA_JSON);
    FILE *file = fmemopen(text, strlen(text), "r");
    assert_ok(ta_feed(codec, text_of(text)));
    assert_ok(ta_feed(codec, text_of("")));
    for (int from_file = 0; from_file < 2; from_file++) {
        char seen[32] = "";
        for (size_t i = 0; i < sizeof seen - 1; i++) {
            node got;
            int status = from_file ? ta_decode_file(codec, node, file, &got)
                                   : ta_decode_next(codec, node, &got);
            if (status == TA_END)
                break;
            seen[i] = (char)(status == TA_OK ? '0' + got.id : '!');
        }
        assert_string_equal(seen, "1!2!3!4!!5!");
    }
    fclose(file);
    ta_codec_close(codec);
}

TEST(memory_follows_the_largest_value)
{
    ta_codec *codec = open_codec(TA_JSON);
    for (size_t i = 0; i < 20000; i++) {
        park got;
        assert_ok(ta_feed(codec, text_of(full_park_json)));
        assert_coded(codec, ta_decode_next(codec, park, &got));
    }
    assert_in_range(memory.peak_bytes, 1, 1 << 20);
    ta_codec_close(codec);
}

TEST(a_file_is_read_one_value_at_a_time_and_no_further)
{
    for_each_format(format)
    {
        ta_codec *codec = open_codec(format);
        FILE *file = tmpfile();
        park place = full_park();
        int64_t number = 1234;
        ta_opaque local = &number;
        assert_ok(ta_encode_file(codec, int64_t, &number, file));
        assert_int_equal(ta_encode_file(codec, ta_opaque, &local, file), TA_ETYPE);
        assert_ok(ta_encode_file(codec, park, &place, file));
        long end = ftell(file) - (format == TA_JSON);
        assert_int_equal(fseek(file, 0, SEEK_SET), 0);

        park got;
        assert_ok(ta_decode_file(codec, int64_t, file, &number));
        assert_coded(codec, ta_decode_file(codec, park, file, &got));
        assert_true(number == 1234 && ta_equal(park, &got, &place));
        assert_int_equal(ftell(file), end);
        assert_int_equal(ta_decode_file(codec, park, file, &got), TA_END);
        fclose(file);

        file = fopen("/dev/full", "w");
        assert_non_null(file);
        assert_refused(codec, ta_encode_file(codec, park, &place, file), TA_ESYSTEM,
                       "cannot write");
        assert_refused(codec, ta_decode_file(codec, park, file, &got), TA_ESYSTEM, "cannot read");
        fclose(file);
        ta_codec_close(codec);
    }
}
