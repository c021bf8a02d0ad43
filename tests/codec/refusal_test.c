/*
 * What could not be read back with the same meaning is not written.
 */
#include "support.h"
#include "zoo.h"

#include <math.h>
#include <stdlib.h>

/* The writer's error; or "", once the value has been read back. */
static const char *refusal(ta_format format, const ta_type *type, const void *value)
{
    static char message[512];
    ta_codec *codec = open_codec(format);
    ta_bytes bytes;
    park room;
    int status = ta_raw_encode(codec, type, value, &bytes);
    snprintf(message, sizeof message, "%s", status ? ta_codec_error(codec)->message : "");

    /* A plan may exist only the second time. */
    assert_int_equal(ta_raw_encode(codec, type, value, &bytes), *message ? TA_ETYPE : TA_OK);
    if (status == TA_OK)
        assert_coded(codec, ta_raw_decode(codec, type, bytes, &room));
    ta_codec_close(codec);
    return message;
}

static void check_in_both_formats(const ta_type *type, const void *value, const char *wanted)
{
    for_each_format(format)
    {
        if (*wanted)
            assert_contains(refusal(format, type, value), wanted);
        else
            assert_string_equal(refusal(format, type, value), "");
    }
}

#define assert_unwritten(T, wanted, ...) \
    check_in_both_formats(ta_typeof(T), &(T){__VA_ARGS__}, wanted)
#define assert_written(T, ...) assert_unwritten(T, "", __VA_ARGS__)

TA_MAP(scores, ta_str, int32_t);
TA_SET(numbers, int32_t);
TA_SET(reals, double);
TA_SET(values, ta_value);
TA_SET(kennel, ta_pointer(dog));
TA_STRUCT(match, (int32_t, round), (scores, points));

TEST(a_duplicate_is_refused_with_its_place)
{
    scores_entry entries[] = {{"ann", 1}, {"al", 2}, {"ann", 3}};
    assert_unwritten(match, "points: key 2 repeats key 0, \"ann\"", 1, {entries, 3});
    assert_written(match, 1, {entries, 2});
    assert_unwritten(tags, "item 1 repeats item 0", (ta_str[]){NULL, ""}, 2);
    assert_unwritten(reals, "item 2 repeats item 0", (double[]){NAN, 0, -NAN}, 3);
}

TEST(a_duplicate_is_found_among_any_number)
{
    enum { MOST = 3000 };
    static int32_t integers[MOST];
    static char texts[MOST][32];
    static ta_str names[MOST];
    for (int count = 2; count <= MOST; count += 1 + count / 4) {
        for (int i = 0; i < count; i++) {
            integers[i] = i << 12;
            snprintf(texts[i], sizeof texts[i], "%0*d", i % 20, i);
            names[i] = texts[i];
        }
        assert_written(numbers, integers, (size_t)count);
        assert_written(tags, names, (size_t)count);
        integers[count - 1] = integers[count / 3];
        memcpy(texts[count - 1], texts[count / 3], sizeof texts[0]);
        assert_unwritten(numbers, "repeats", integers, (size_t)count);
        assert_unwritten(tags, "repeats", names, (size_t)count);
    }
}

TEST(keys_with_parts_are_compared_as_their_reader_will)
{
    ages_entry entries[] = {{{"Tom"}, 1}, {{"Kit"}, 2}, {{"Tom"}, 3}};
    assert_unwritten(ages, "key 2 repeats key 0", entries, 3);
    assert_written(ages, entries, 2);

    dog twins[] = {{"Rex", NULL}, {"Rex", NULL}};
    dog *dogs[] = {&twins[0], &twins[1], &twins[0]};
    assert_unwritten(kennel, "item 2 repeats item 0", dogs, 3);
    assert_written(kennel, dogs, 2);

    ta_value ones[] = {ta_int(1), ta_int(1)};
    ta_value lists[] = {ta_array(&ones[0], 1), ta_array(&ones[1], 1)};
    lists[0].is_shared = true;
    assert_unwritten(values, "item 1 repeats item 0", lists, 2);

    ta_value rings[2];
    rings[0] = ta_array(&rings[0], 1);
    rings[1] = ta_array(&rings[1], 1);
    assert_written(values, (ta_value[]){rings[0], rings[1]}, 2);
}

TEST(json_refuses_keys_that_would_become_one)
{
    ta_value one = ta_int(1);
    ta_value shared = ta_array(&one, 1);
    const ta_pair clashes[][2] = {
        {{ta_int(1), shared}, {ta_string("1"), shared}},
        {{ta_string("1"), ta_nil()}, {ta_int(1), one}},
        {{ta_nil(), one}, {ta_string("null"), one}},
        {{ta_binary("a", 1), one}, {ta_string("YQ=="), one}},
        {{ta_string("a"), shared}, {ta_string("a"), shared}},
    };
    for (size_t i = 0; i < sizeof clashes / sizeof *clashes; i++) {
        ta_value dict = ta_dict(clashes[i], 2);
        assert_contains(refusal(TA_JSON, ta_typeof(ta_value), &dict), "would come twice");
        assert_string_equal(refusal(TA_MSGPACK, ta_typeof(ta_value), &dict), "");
    }
    ta_value apart = ta_dict((ta_pair[]){{ta_int(1), shared}, {ta_string("2"), shared}}, 2);
    assert_string_equal(json_of(ta_value, apart), "{\"1\":[1],\"2\":{\"$ref\":\"$.1\"}}");
}

TA_SET(value_set, ta_value);

TEST(json_refuses_a_set_or_a_map_whose_dynamic_keys_would_become_one)
{
    ta_value bytes = ta_binary("a", 1);
    ta_value text = ta_string("YQ==");
    const ta_pair extension[] = {{ta_string("ext"), ta_int(5)}, {ta_string("data"), text}};
    const ta_value clashes[][2] = {
        {bytes, text},
        {ta_float(NAN), ta_string("NaN")},
        {ta_timestamp(0, 0), ta_string("1970-01-01T00:00:00Z")},
        {ta_ext(5, "a", 1), ta_dict(extension, 2)},
        {ta_array(&bytes, 1), ta_array(&text, 1)},
        {ta_dict(&(ta_pair){ta_int(1), text}, 1), ta_dict(&(ta_pair){ta_string("1"), text}, 1)},
    };
    for (size_t i = 0; i < COUNT(clashes); i++) {
        value_set set = {clashes[i], 2};
        assert_contains(refusal(TA_JSON, ta_typeof(value_set), &set), "repeats item");
        assert_string_equal(refusal(TA_MSGPACK, ta_typeof(value_set), &set), "");
    }
    const ta_value apart[] = {bytes, ta_string("a"), ta_int(1), ta_float(1), ta_string("1")};
    assert_written(value_set, apart, COUNT(apart));
}

TA_STRUCT(labelled, (ta_str, label, TA_NAME("@type")));
TA_VARIANT(thing, (cat, tame), (labelled, held), (ta_pointer(cat), stray));

TEST(a_field_named_as_the_class_key_is_refused_only_beside_that_key)
{
    labelled value = {"zoo.pets.Cat"};
    thing held = ta_case(thing, held, value);
    check_in_both_formats(ta_typeof(thing), &held, "labelled has a field named \"@type\"");
    assert_unwritten(ta_object, "labelled has a field named \"@type\"", ta_typeof(labelled),
                     &value);
    assert_written(labelled, "zoo.pets.Cat");
}

TEST(an_alternative_that_would_be_read_as_another_is_refused)
{
    cat tom = {"Tom"};
    thing stray = ta_case(thing, stray, &tom);
    thing tame = ta_case(thing, tame, tom);
    check_in_both_formats(ta_typeof(thing), &stray, "the alternative stray of thing");
    check_in_both_formats(ta_typeof(thing), &tame, "");
}

TEST(what_is_refused_can_still_be_printed)
{
    char *text = NULL;
    size_t size = 0;
    FILE *file = open_memstream(&text, &size);
    tags twice = {(ta_str[]){"a", "a"}, 2};
    assert_ok(ta_raw_print(ta_typeof(tags), &twice, file));
    fclose(file);
    assert_string_equal(text, "[\n  \"a\",\n  \"a\"\n]\n");
    free(text);
}
