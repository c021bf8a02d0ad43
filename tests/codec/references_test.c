/*
 * References in JSON.
 */
#include "support.h"
#include "zoo.h"

/* The text as it is written after being read; or the error. */
static const char *again(const char *text)
{
    static char result[8192];
    ta_codec *json = open_codec(TA_JSON);
    ta_value value;
    bool is_read = ta_decode(json, ta_value, text_of(text), &value) == TA_OK;
    snprintf(result, sizeof result, "%s",
             is_read ? json_of(ta_value, value) : ta_codec_error(json)->message);
    ta_codec_close(json);
    return result;
}

#define SHARED(key, path) "{\"" key "\":{\"a\":\"aaaaa\"},\"b\":{\"$ref\":\"" path "\"}}"

/* fastjson 1.2.83 wrote the first of each pair, and read the second as the same graph. */
TEST(fastjsons_texts_are_read_and_ours_are_those_that_it_reads)
{
    static const char *const cases[][2] = {
        {"{\"foos\":[{\"a\":\"aaaaa\"},{\"$ref\":\"$.foos[0]\"},{\"$ref\":\"$.foos[0]\"}]}", NULL},
        {"[{\"a\":\"aaaaa\"},[{\"$ref\":\"$[0]\"}]]", NULL},
        {"{\"id\":1,\"self\":{\"$ref\":\"@\"}}", "{\"id\":1,\"self\":{\"$ref\":\"$\"}}"},
        {"{\"in\":{\"id\":1,\"self\":{\"$ref\":\"@\"}}}",
         "{\"in\":{\"id\":1,\"self\":{\"$ref\":\"$.in\"}}}"},
        {"{\"id\":1,\"child\":{\"id\":2,\"parent\":{\"$ref\":\"..\"}}}",
         "{\"id\":1,\"child\":{\"id\":2,\"parent\":{\"$ref\":\"$\"}}}"},
        {"{\"top\":{\"id\":1,\"child\":{\"id\":2,\"parent\":{\"$ref\":\"..\"}}}}",
         "{\"top\":{\"id\":1,\"child\":{\"id\":2,\"parent\":{\"$ref\":\"$.top\"}}}}"},
        {SHARED("10.0.0.1:80", "$.10\\\\.0\\\\.0\\\\.1\\\\:80"),
         SHARED("10.0.0.1:80", "$['10.0.0.1:80']")},
        {SHARED("a b", "$.a\\\\ b"), SHARED("a b", "$['a b']")},
        {SHARED("it's", "$.it\\\\'s"), SHARED("it's", "$['it\\\\'s']")},
        {SHARED("@x", "$.\\\\@x"), SHARED("@x", "$['@x']")},
        {SHARED("a/b", "$.a\\\\/b"), NULL},
        {SHARED("a[0]", "$.a\\\\[0\\\\]"), NULL},
        {SHARED("7", "$.7"), NULL},
        {SHARED("\xc3\xa9t\xc3\xa9", "$.\xc3\xa9t\xc3\xa9"), NULL},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        const char *ours = cases[i][cases[i][1] != NULL];
        assert_string_equal(again(cases[i][0]), ours);
        assert_string_equal(again(ours), ours);
    }
}

TEST(a_path_may_lead_forward_and_through_references)
{
    assert_string_equal(again("[{\"$ref\":\"$[1].k\"},{\"$ref\":\"$[2]\"},{\"k\":[]}]"),
                        "[[],{\"k\":{\"$ref\":\"$[0]\"}},{\"$ref\":\"$[1]\"}]");
    assert_string_equal(again("[7,{\"$ref\":\"$[0]\"}]"), "[7,7]");
}

TEST(a_path_that_leads_nowhere_is_an_error)
{
    assert_contains(again("{\"a\":[],\n\"b\":{\"$ref\":\"$.a[0]\"}}"),
                    "the reference \"$.a[0]\", which ends at line 2, column 21, leads nowhere");
    assert_contains(again("{\"$ref\":\"$.a\"}"), "leads only to itself");
    assert_contains(again("[{\"$ref\":\"..\"}]"), "leads nowhere");
    assert_contains(again("[{\"$ref\":\"$[99999999999999999999]\"}]"), "leads nowhere");
    assert_contains(again("[{\"$ref\":\"$[1]\"},{\"$ref\":\"$[0]\"}]"), "leads only to itself");
    assert_contains(again("{\"a\":[],\"a\":[],\"b\":{\"$ref\":\"$.a\"}}"), "comes twice");
}

TA_STRUCT(lookalike, (ta_str, path, TA_NAME("$ref")));

TEST(data_that_looks_like_a_reference_comes_back_as_data)
{
    static const char *const untouched[] = {
        "{\"items\":{\"$ref\":\"#/definitions/a\"}}",
        "{\"$ref\":\"$\",\"more\":1}",
        "{\"$ref\":7}",
        "{\"$$ref\":\"no path\"}",
        "{\"$ref\":\"$x\"}",
        "{\"$actor\":1}",
        "{\"$$ref\":\"$.a\"}",
        "{\"$$$ref\":\"@\"}",
    };
    for (size_t i = 0; i < COUNT(untouched); i++)
        assert_string_equal(again(untouched[i]), untouched[i]);

    ta_pair pair = {ta_string("$ref"), ta_string("$.a")};
    assert_string_equal(json_of(ta_value, ta_dict(&pair, 1)), "{\"$$ref\":\"$.a\"}");
    assert_string_equal(json_of(lookalike, {".."}), "{\"$$ref\":\"..\"}");
    ta_codec *json = open_codec(TA_JSON);
    lookalike got;
    assert_ok(ta_decode(json, lookalike, text_of("{\"$$ref\":\"..\"}"), &got));
    assert_string_equal(got.path, "..");
    ta_codec_close(json);
}

/* Decoding hashes no key, so these collide as well as any: they differ only in their last bytes. */
TEST(many_alike_keys_and_a_reference_to_each_are_not_quadratic)
{
    enum { KEYS = 100000 };
    char *text;
    size_t size;
    FILE *file = open_memstream(&text, &size);
    for (int i = 0; i < KEYS; i++)
        fprintf(file, "%c\"AaAaAaAa%06d\":{\"id\":%d,\"next\":{\"$ref\":\"$.AaAaAaAa%06d\"}}",
                i ? ',' : '{', i, i, KEYS - 1 - i);
    fputc('}', file);
    fclose(file);
    ta_codec *json = open_codec(TA_JSON);
    directory got;
    assert_coded(json, ta_decode(json, directory, text_of(text), &got));
    for (size_t i = 0; i < KEYS; i++)
        assert_ptr_equal(got.items[i].value->next, got.items[KEYS - 1 - i].value);
    ta_codec_close(json);
    free(text);
}
