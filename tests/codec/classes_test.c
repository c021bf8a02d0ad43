/*
 * Variants, open polymorphism, the class filter, and types that are described from outside.
 */
#include "support.h"
#include "zoo.h"

#define CAT "{\"@type\":\"zoo.pets.Cat\",\"name\":\"Tom\"}"
#define LION "{\"teeth\":3,\"@type\":\"zoo.wild.big.Lion\"}"
#define FISH "{\"@type\":\"sea.Fish\",\"fins\":[1,{}]}"

TA_STRUCT(fish, (int32_t, depth), TA_NAME("sea.Fish"));
TA_VARIANT(lenient, (cat, tame), TA_TOLERANT);
TA_ENUM(mood, unknown, calm, TA_TOLERANT);
TA_ENUM(diet, meat, grass);

/* Decodes the text as it is and as MessagePack, and gives the JSON or the error that both make. */
static const char *outcome(ta_filter filter, const ta_type *type, const char *text)
{
    static char results[2][1024];
    ta_codec *json = open_codec(TA_JSON);
    ta_value dynamic;
    assert_coded(json, ta_decode(json, ta_value, text_of(text), &dynamic));
    for_each_format(format)
    {
        ta_codec *codec = ta_codec_open(&(ta_codec_options){.format = format, .filter = filter});
        ta_bytes bytes;
        park room;
        assert_ok(ta_encode(codec, ta_value, &dynamic, &bytes));
        const ta_error *error = ta_codec_error(codec);
        if (ta_raw_decode(codec, type, bytes, &room) == TA_OK)
            snprintf(results[format], sizeof results[0], "%s", raw_json_of(type, &room));
        else
            snprintf(results[format], sizeof results[0], "%s: %s", error->name, error->message);
        ta_codec_close(codec);
    }
    ta_codec_close(json);
    assert_string_equal(results[0], results[1]);
    return results[0];
}

#define read_as(T, text) outcome((ta_filter){0}, ta_typeof(T), text)
#define filtered(T, text, ...) outcome((ta_filter){__VA_ARGS__}, ta_typeof(T), text)

TEST(a_variant_is_chosen_by_name_wherever_that_stands)
{
    assert_string_equal(read_as(animal, CAT), CAT);
    assert_string_equal(read_as(animal, LION), "{\"@type\":\"zoo.wild.big.Lion\",\"teeth\":3}");
    assert_string_equal(read_as(animal, "{\"@type\":\"old.Kitten\",\"name\":\"Tom\"}"), CAT);
    assert_string_equal(read_as(animal, "null"), "null");
    assert_string_equal(read_as(cat, CAT), "{\"name\":\"Tom\"}");
    assert_contains(read_as(animal, "{}"), "tellask.type: expected the name of a type");
    assert_contains(read_as(animal, "[]"), "tellask.type: expected");
    assert_string_equal(json_of(animal, ta_case(animal, tame, {"Tom"})), CAT);
}

TEST(an_unknown_name_is_an_error_unless_the_type_is_tolerant)
{
    assert_contains(read_as(animal, FISH), "the variant animal has no alternative \"sea.Fish\"");
    assert_string_equal(read_as(ta_list(lenient), "[" FISH "," CAT "]"), "[null," CAT "]");
    assert_contains(read_as(diet, "\"fish\""), "tellask.type");
    assert_string_equal(read_as(ta_list(mood), "[\"calm\",\"wild\"]"), "[\"calm\",\"unknown\"]");
}

TEST(an_object_may_by_default_be_only_what_the_declarations_reach)
{
    assert_contains(read_as(park, "{\"guest\":" CAT "}"), "\"guest\":" CAT);
    assert_contains(read_as(park, "{\"guest\":" FISH "}"),
                    "tellask.denied: guest: the type \"sea.Fish\" is refused by the default rule");
    assert_contains(read_as(ta_object, CAT), "tellask.denied");
    const ta_type *more[] = {ta_typeof(fish), NULL};
    assert_string_equal(filtered(ta_object, FISH, .types = more),
                        "{\"@type\":\"sea.Fish\",\"depth\":0}");
    assert_contains(filtered(ta_object, FISH, .types = more, .allow = "zoo.**"),
                    "\"allow zoo.**\"");
}

TEST(rules_name_a_class_a_package_or_a_tree)
{
    static const struct {
        const char *rule;
        bool has_cat;
        bool has_lion;
    } cases[] = {
        {"zoo.pets.Cat", true, false},
        {"zoo.pets.*", true, false},
        {"zoo.*", false, false},
        {"zoo.**", true, true},
        {"zoo.wild.*", false, false},
        {"zoo.wild.**", false, true},
        {"zoo.pets.Ca", false, false},
        {"zo.**", false, false},
        {"**", true, true},
        {"a.B, zoo.wild.big.Lion", false, true},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        assert_int_equal(*filtered(animal, CAT, .allow = cases[i].rule) == '{', cases[i].has_cat);
        assert_int_equal(*filtered(animal, LION, .allow = cases[i].rule) == '{', cases[i].has_lion);
        assert_int_equal(*filtered(animal, CAT, .deny = cases[i].rule) != '{', cases[i].has_cat);
        assert_int_equal(*filtered(animal, LION, .deny = cases[i].rule) != '{', cases[i].has_lion);
    }
    assert_contains(filtered(animal, CAT, .allow = "zoo.pets.Cat", .deny = "x.Y zoo.**"),
                    "the type \"zoo.pets.Cat\" is refused by the rule \"deny zoo.**\"");
    assert_contains(filtered(animal, CAT, .deny = "zoo.p*"), "tellask.invalid: bad filter rule");
}

TEST(a_denial_holds_at_any_depth_under_an_alias_and_inside_any)
{
    static const char *const texts[] = {
        "{\"animals\":[null," CAT "]}",
        "{\"animals\":[{\"@type\":\"old.Kitten\"}]}",
        "{\"guest\":{\"@type\":\"old.Kitten\"}}",
        "{\"years\":[{\"key\":{},\"value\":1}]}",
        "{\"extra\":[[{\"k\":" CAT "}]]}",
        "{\"unknown\":" CAT ",\"extra\":{\"$ref\":\"$.unknown\"}}",
    };
    for (size_t i = 0; i < COUNT(texts); i++) {
        assert_int_equal(*read_as(park, texts[i]), '{');
        assert_contains(filtered(park, texts[i], .deny = "zoo.pets.*"),
                        "\"zoo.pets.Cat\" is refused by the rule \"deny zoo.pets.*\"");
    }
    assert_contains(filtered(ta_value, "[" FISH "]", .allow = "zoo.**"), "tellask.denied");
    assert_string_equal(filtered(ta_value, "[" CAT "]", .allow = "zoo.**"), "[" CAT "]");
}

TEST(sets_and_maps_refuse_what_comes_twice)
{
    assert_string_equal(read_as(tags, "[\"b\",\"a\"]"), "[\"b\",\"a\"]");
    assert_contains(read_as(tags, "[\"b\",\"a\",\"b\"]"), "tellask.type");
    assert_contains(read_as(herd, "[" CAT "," LION "," CAT "]"), "tellask.type");
    assert_contains(read_as(directory, "{\"a\":null,\"b\":null,\"a\":{}}"), "tellask.type");
}

TEST(an_existing_struct_is_described_in_part)
{
    reading sample = {42, {1, 2, 3}, "seven77"};
    reading *kept = ta_keep(NULL, reading, sample);
    assert_int_equal(kept->secret, 42);
    ta_drop(NULL, kept);
    ta_codec *json = open_codec(TA_JSON);
    assert_ok(ta_decode(json, reading, text_of(json_of(reading, sample)), &sample));
    assert_true(sample.secret == 0 && sample.at[2] == 3 && strcmp(sample.name, "seven77") == 0);
    ta_codec_close(json);
    assert_contains(read_as(reading, "{\"at\":[1,2]}"), "at: expected a list of 3 items, got 2");
    assert_contains(read_as(reading, "{\"name\":\"eight888\"}"), "tellask.type: name: ");
}

TEST(a_custom_encoding_says_what_is_wrong)
{
    assert_string_equal(read_as(ta_list(colour), "[\"#00ff7f\"]"), "[\"#00ff7f\"]");
    assert_contains(read_as(park, "{\"paint\":\"red\"}"), "a colour is like #00ff7f");
    assert_contains(read_as(park, "{\"paint\":\"red\"}"), "tellask.type: paint: ");
}

TA_STRUCT(before, (ta_str, name), (int32_t, gone), (ta_str, town, TA_ALIAS("city")));
TA_STRUCT(after, (ta_str, city, TA_ALIAS("town")), (ta_list(animal), added),
          (int64_t, rank, TA_DEFAULT(9)), (ta_str, name));

TEST(fields_are_added_removed_reordered_and_renamed_in_both_directions)
{
    assert_string_equal(read_as(after, json_of(before, {"Ann", 1, "Rome"})),
                        "{\"city\":\"Rome\",\"added\":[],\"rank\":9,\"name\":\"Ann\"}");
    assert_string_equal(read_as(before, json_of(after, {"Rome", full_park().animals, 1, "Ann"})),
                        "{\"name\":\"Ann\",\"gone\":0,\"town\":\"Rome\"}");
}
