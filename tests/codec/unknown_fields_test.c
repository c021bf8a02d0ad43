/*
 * What a newer program has stored must survive a save by an older one, and stay with its own item.
 *
 * Values are written as JSON with single quotes. The old types know no field "x".
 */
#include "durable/unknown_fields.h"

#include "old_state.h"
#include "support.h"

static struct span span_in(const struct buffer *buffer)
{
    return (struct span){buffer->bytes, buffer->size};
}

/* Decodes in one format, and encodes in the other. A NUL follows the result. */
static struct buffer convert(const ta_type *type, ta_format from, ta_bytes input)
{
    ta_codec *reader = open_codec(from);
    ta_codec *writer = open_codec(from == TA_JSON ? TA_MSGPACK : TA_JSON);
    void *value = malloc(type->size);
    ta_bytes bytes;
    struct buffer result = {0};
    assert_coded(reader, ta_raw_decode(reader, type, input, value));
    assert_coded(writer, ta_raw_encode(writer, type, value, &bytes));
    assert_true(tai_buffer_append(&result, bytes.data, bytes.size + 1));
    result.size--;
    free(value);
    ta_codec_close(reader);
    ta_codec_close(writer);
    return result;
}

static char *replace(char *text, char from, char to)
{
    for (char *at = text; (at = strchr(at, from));)
        *at = to;
    return text;
}

static struct buffer pack(const ta_type *type, const char *text)
{
    char *json = replace(strdup(text), '\'', '"');
    struct buffer packed = convert(type, TA_JSON, text_of(json));
    free(json);
    return packed;
}

static bool has_unknown(const ta_type *type, struct span bytes)
{
    struct error error;
    bool has_any;
    assert_ok(tai_unknown_fields_find(type, bytes, &has_any, &error));
    return has_any;
}

/* Merges, frees both inputs, and returns the result. */
static struct buffer merge(const ta_type *type, struct buffer stored, struct buffer current)
{
    struct buffer merged = {0};
    struct error error;
    assert_false(has_unknown(type, span_in(&current)));
    assert_ok(tai_unknown_fields_merge(type, span_in(&stored), span_in(&current), &merged, &error));
    if (!has_unknown(type, span_in(&stored))) {
        assert_int_equal(merged.size, current.size);
        assert_memory_equal(merged.bytes, current.bytes, current.size);
    }
    tai_buffer_free(&stored);
    tai_buffer_free(&current);
    return merged;
}

static void assert_packed(struct buffer packed, const char *expected)
{
    struct buffer json =
        convert(ta_typeof(ta_value), TA_MSGPACK, (ta_bytes){packed.bytes, packed.size});
    assert_string_equal(replace((char *)json.bytes, '"', '\''), expected);
    tai_buffer_free(&json);
    tai_buffer_free(&packed);
}

#define assert_saved(T, stored, current, expected)                                           \
    assert_packed(                                                                           \
        merge(ta_typeof(T), pack(ta_typeof(ta_value), stored), pack(ta_typeof(T), current)), \
        expected)

static bool finds(const char *text)
{
    struct buffer stored = pack(ta_typeof(ta_value), text);
    bool has_any = has_unknown(ta_typeof(old_state), span_in(&stored));
    tai_buffer_free(&stored);
    return has_any;
}

TEST(unknown_fields_are_found_at_any_depth)
{
    assert_true(finds("{'x':null}"));
    assert_true(finds("{'maybe':{'x':1}}"));
    assert_true(finds("{'maybe':{'@type':'record'}}"));
    assert_true(finds("{'choice':{'@type':'record','x':1}}"));
    assert_true(finds("{'choice':{'@type':'other'}}"));
    assert_true(finds("{'feeling':'sad'}"));
    assert_true(finds("{'feeling':2}"));
    assert_true(finds("{'named':{'a':{},'b':{'x':1}}}"));
    assert_true(finds("{'keyed':[{'key':{'x':1},'value':{}}]}"));
    assert_true(finds("{'both':[{},{'x':1}]}"));
    assert_true(finds("{'inner':[{},{'bags':[{'any':[[1]],'cells':[{'x':1}]}]}]}"));
}

TEST(aliases_and_dynamic_values_are_not_unknown)
{
    assert_false(finds("{}"));
    assert_false(finds("{'maybe':{'count':1},'feeling':1,'choice':null}"));
    assert_false(finds("{'choice':{'n':1,'@type':'box'},'feeling':'glad'}"));
    assert_false(finds("{'bags':[{'any':{'x':[{'x':1}]}}]}"));
    assert_saved(bag, "{'any':{'a':1,'b':2},'x':1}", "{'any':{'a':1}}",
                 "{'cells':[],'any':{'a':1},'x':1}");
}

TEST(a_struct_keeps_unknown_fields_and_writes_an_alias_once)
{
    assert_saved(record, "{'x':[{'a':1}],'count':2,'y':null,'id':1}", "{'id':1,'n':3}",
                 "{'id':1,'n':3,'x':[{'a':1}],'y':null}");
}

TEST(an_optional_or_a_variant_keeps_them_while_it_holds_the_same)
{
    assert_saved(ta_optional(cell), "{'n':1,'x':1}", "{'n':2}", "{'n':2,'x':1}");
    assert_saved(ta_optional(cell), "{'n':1,'x':1}", "null", "null");
    const char *stored = "{'x':1,'@type':'box'}";
    assert_saved(either, stored, "{'@type':'cell','n':2}", "{'@type':'cell','n':2,'x':1}");
    assert_saved(either, stored, "{'@type':'record'}", "{'@type':'record','id':0,'n':1}");
    assert_saved(either, stored, "null", "null");
}

TEST(an_unknown_name_is_kept_while_its_value_stays_zero)
{
    assert_saved(mood, "'sad'", "'calm'", "'sad'");
    assert_saved(mood, "'sad'", "'glad'", "'glad'");
    assert_saved(ta_optional(mood), "'sad'", "null", "null");
    assert_saved(ta_list(mood), "['sad','glad']", "['calm','glad','calm']",
                 "['sad','glad','calm']");
    assert_saved(either, "{'@type':'new','a':1}", "null", "{'@type':'new','a':1}");
    assert_saved(either, "{'@type':'new','a':1}", "{'@type':'cell'}", "{'@type':'cell','n':0}");
}

TEST(maps_and_sets_are_matched_by_key)
{
    assert_saved(record_by_name, "{'a':{'x':1},'b':{'x':2}}", "{'c':{},'a':{'id':5,'n':5}}",
                 "{'c':{'id':0,'n':1},'a':{'id':5,'n':5,'x':1}}");
    assert_saved(record_by_name, "{'a':{'x':1}}", "{}", "{}");
    assert_saved(cell_set, "[{'n':1,'x':1},{'x':2}]", "[{'n':0},{'n':2}]",
                 "[{'n':0,'x':2},{'n':2}]");
}

TA_STRUCT(new_cell, (int32_t, n), (int32_t, x));
TA_MAP(new_cell_by_cell, new_cell, new_cell);

TEST(a_key_that_is_a_struct_keeps_its_own_unknown_fields)
{
    const ta_type *forms[] = {ta_typeof(new_cell_by_cell), ta_typeof(ta_value)};
    for (size_t i = 0; i < COUNT(forms); i++) {
        struct buffer merged =
            merge(ta_typeof(cell_by_cell),
                  pack(forms[i], "[{'key':{'n':1,'x':2},'value':{'n':3,'x':4}}]"),
                  pack(ta_typeof(cell_by_cell), "[{'key':{'n':9}},{'key':{'n':1}}]"));
        struct buffer json = convert(forms[0], TA_MSGPACK, (ta_bytes){merged.bytes, merged.size});
        assert_string_equal(replace((char *)json.bytes, '"', '\''),
                            "[{'key':{'n':9,'x':0},'value':{'n':0,'x':0}},"
                            "{'key':{'n':1,'x':2},'value':{'n':0,'x':4}}]");
        tai_buffer_free(&json);
        tai_buffer_free(&merged);
    }
}

TEST(keys_that_differ_only_in_unknown_fields_do_not_decode)
{
    ta_codec *codec = open_codec(TA_MSGPACK);
    struct buffer set = pack(ta_typeof(ta_value), "[{'x':1},{'x':2}]");
    struct buffer map = pack(ta_typeof(new_cell_by_cell), "[{'key':{'x':1}},{'key':{'x':2}}]");
    cell_set items;
    cell_by_cell entries;
    assert_refused(codec, ta_decode(codec, cell_set, ((ta_bytes){set.bytes, set.size}), &items),
                   TA_ETYPE, "repeats");
    assert_refused(codec,
                   ta_decode(codec, cell_by_cell, ((ta_bytes){map.bytes, map.size}), &entries),
                   TA_ETYPE, "repeats");
    tai_buffer_free(&set);
    tai_buffer_free(&map);
    ta_codec_close(codec);
}

TEST(items_are_compared_as_typed_values)
{
    assert_saved(ta_list(record), "[{'id':1,'x':1},{'x':2,'count':2.0,'id':2},{'id':3,'x':3}]",
                 "[{'id':3},{'id':2,'n':2},{'id':1}]",
                 "[{'id':3,'n':1,'x':3},{'id':2,'n':2,'x':2},{'id':1,'n':1,'x':1}]");
    assert_saved(ta_list(bag), "[{'cells':[{'n':1},{'n':2}],'any':{'a':1,'b':2},'x':1},{}]",
                 "[{},{'cells':[{'n':2},{'n':1}],'any':{'b':2,'a':1}}]",
                 "[{'cells':[],'any':null},"
                 "{'cells':[{'n':2},{'n':1}],'any':{'b':2,'a':1},'x':1}]");
    assert_saved(two_cells, "[{'n':1,'x':1},{'n':2,'x':2}]", "[{'n':1},{'n':7}]",
                 "[{'n':1,'x':1},{'n':7,'x':2}]");
}

/* Lists, through an old and a new declaration. */

TA_STRUCT(new_record, (int32_t, x), (int32_t, n), (int32_t, id));

static struct buffer encode(const ta_type *type, const void *value)
{
    ta_codec *codec = open_codec(TA_MSGPACK);
    ta_bytes bytes;
    struct buffer result = {0};
    assert_coded(codec, ta_raw_encode(codec, type, value, &bytes));
    assert_true(tai_buffer_append(&result, bytes.data, bytes.size));
    ta_codec_close(codec);
    return result;
}

/* Saves the known fields of `after` over `before`. The new program must then read `after`. */
static void check_records(uint64_t tried, ta_list(new_record) before, ta_list(new_record) after)
{
    record *records = calloc(after.count + 1, sizeof *records);
    for (size_t i = 0; i < after.count; i++)
        records[i] = (record){after.items[i].id, after.items[i].n};
    struct buffer merged =
        merge(ta_typeof(ta_list(record)), encode(ta_typeof(ta_list(new_record)), &before),
              encode(ta_typeof(ta_list(record)), &(ta_list(record)){records, after.count}));
    free(records);

    ta_codec *codec = open_codec(TA_MSGPACK);
    ta_list(new_record) got;
    assert_coded(codec, ta_decode(codec, ta_list(new_record),
                                  ((ta_bytes){merged.bytes, merged.size}), &got));
    if (!ta_equal(ta_list(new_record), &got, &after))
        fail_msg("case or seed %llu gave %.999s", (unsigned long long)tried,
                 json_of(ta_list(new_record), got));
    ta_codec_close(codec);
    tai_buffer_free(&merged);
}

/* A record is three characters and a space: its id, its n and its x. An x of '-' is none. */
static ta_list(new_record) parse_records(const char *text, new_record *records)
{
    size_t count = (strlen(text) + 1) / 4;
    for (size_t i = 0; i < count; i++) {
        const char *at = text + 4 * i;
        records[i] = (new_record){.id = at[0], .n = at[1], .x = at[2] == '-' ? 0 : at[2]};
    }
    return (ta_list(new_record)){records, count};
}

TEST(an_item_of_a_list_keeps_its_own_fields)
{
    static const char *const cases[][2] = {
        {"a1P b1Q c1R", "c1R a1P b1Q"},         /* moved */
        {"c1P a1Q b1R a1S", "a1Q a1S b1R c1P"}, /* sorted, with equal items */
        {"a1P b1Q c1R", "a1P b2Q c1R"},         /* edited */
        {"a1P b1Q c1R", "a1P z1Q c1R"},         /* renamed */
        {"a1P b2Q", "a2P b3Q"},                 /* all edited */
        {"1aP 2bQ", "2aP 3bQ"},                 /* the same, and the id is not first */
        {"a1P b1Q c1R", "a1P z2- c1R"},         /* replaced */
        {"a1P b1Q c1R", "b1Q c1R d1-"},         /* a queue */
        {"a1P", "b2-"},                         /* a queue of one */
        {"a1P b1Q", "a2P b1Q c1-"},             /* edited, and another appended */
        {"a1P b1Q", "a1P b2Q c1-"},             /* the same at the end */
        {"a1P b1Q", "a1P c3- b2Q"},             /* edited, and another inserted */
        {"a1P b1Q", "a1P c1- b2-"},             /* either could be the edited one */
        {"a1P b2Q c3R", "a1P c4R"},             /* edited, and another removed */
        {"a1P", "b1- c2-"},                     /* removed, and two added */
        {"a1P b2Q c3R", "b2Q c4R d3-"},         /* a history whose last item was edited */
        {"a1P b2Q c3R", "b5Q c6R d7-"},         /* one whose items all were */
        {"a1P b1Q a1R b1S", "b1Q a1R b1S c1-"}, /* one that repeats itself */
        {"a1P b1Q a1R b1S", "c1- a1P b1Q a1R"}, /* one with its newest item first */
        {"a1P a1Q a1R", "a2P a1Q a1R"},         /* one of several equal items edited */
        {"a1P a1Q a1R a1S", "a2P a1Q a1R a3S"}, /* two of them */
        {"a1P a1Q", "a1P a1Q a1-"},             /* one more of them */
        {"a1P b1Q", ""},
    };
    for (uint64_t tried = 0; tried < COUNT(cases); tried++) {
        new_record records[2][8];
        check_records(tried, parse_records(cases[tried][0], records[0]),
                      parse_records(cases[tried][1], records[1]));
    }
}

/* Records have distinct ids. They are removed and added, and either edited or shuffled. */
TEST(random_changes_leave_each_field_with_its_item)
{
    enum { MOST = 12 };
    for (uint64_t tried = 1; tried <= 1000; tried++) {
        uint64_t seed = tried;
        new_record before[MOST];
        new_record after[2 * MOST];
        size_t olds = next_random(&seed) % (MOST + 1);
        size_t news = 0;
        bool shuffles = tried % 2;
        for (int32_t i = 0; i < (int32_t)olds; i++) {
            before[i] = (new_record){.id = i, .n = i, .x = i + 1};
            if (next_random(&seed) % 4 == 0)
                after[news++] = (new_record){.id = 100 + i, .n = 100 + i};
            if (next_random(&seed) % 4 == 0)
                continue;
            after[news] = before[i];
            after[news++].n += !shuffles && next_random(&seed) % 3 == 0 ? 200 : 0;
        }
        for (size_t i = news; shuffles && i > 1; i--) {
            size_t other = next_random(&seed) % i;
            new_record last = after[i - 1];
            after[i - 1] = after[other];
            after[other] = last;
        }
        check_records(tried, (ta_list(new_record)){before, olds},
                      (ta_list(new_record)){after, news});
    }
}

TEST(many_equal_items_keep_their_fields_in_order)
{
    enum { MANY = 100000 };
    new_record *before = calloc(MANY, sizeof *before);
    new_record *after = calloc(MANY, sizeof *after);
    for (int32_t i = 0; i < MANY; i++) {
        before[i] = (new_record){.x = i + 1};
        after[i] = (new_record){.x = i + 1, .n = i % 1000 == 7};
    }
    check_records(0, (ta_list(new_record)){before, MANY}, (ta_list(new_record)){after, MANY});
    free(before);
    free(after);
}

/* Depth and memory. */

TA_STRUCT(nest, (ta_list(nest), in));

static struct buffer nested(size_t depth, const char *innermost)
{
    struct buffer bytes = {0};
    for (size_t i = 0; i < depth; i++)
        assert_true(tai_buffer_append(&bytes, "\x81\xa2in\x91", 5));
    assert_true(tai_buffer_append(&bytes, innermost, strlen(innermost)));
    return bytes;
}

TEST(depth_takes_no_stack)
{
    enum { DEPTH = 20000 };
    struct buffer merged =
        merge(ta_typeof(nest), nested(DEPTH, "\x81\xa1x\x01"), nested(DEPTH + 1, "\x81\xa2in\x90"));
    struct buffer expected = nested(DEPTH, "\x82\xa2in\x91\x81\xa2in\x90\xa1x\x01");
    assert_int_equal(merged.size, expected.size);
    assert_memory_equal(merged.bytes, expected.bytes, expected.size);
    tai_buffer_free(&merged);
    tai_buffer_free(&expected);
}

/* Returns how many of the allocations made the call fail. */
static size_t fail_each_allocation(const ta_type *type, struct buffer stored, struct buffer current)
{
    struct buffer expected = {0};
    struct error error;
    size_t failures = 0;
    assert_true(tai_buffer_append(&expected, "!", 1));
    assert_ok(
        tai_unknown_fields_merge(type, span_in(&stored), span_in(&current), &expected, &error));
    for (size_t nth = 1, made = 1; nth <= made + 1; nth++) {
        struct buffer merged = {0};
        bool has_any = false;
        assert_true(tai_buffer_append(&merged, "!", 1));
        size_t first = memory.allocations;
        memory.fail_at = first + nth;
        int status = tai_unknown_fields_find(type, span_in(&stored), &has_any, &error);
        if (status == TA_OK)
            status = tai_unknown_fields_merge(type, span_in(&stored), span_in(&current), &merged,
                                              &error);
        memory.fail_at = 0;
        made = size_max(made, memory.allocations - first);
        failures += status != TA_OK;
        assert_true(status == TA_OK ? has_any : status == TA_ENOMEM && error.view.code == status);
        assert_int_equal(merged.size, status == TA_OK ? expected.size : 1);
        assert_memory_equal(merged.bytes, expected.bytes, merged.size);
        tai_buffer_free(&merged);
    }
    tai_buffer_free(&expected);
    tai_buffer_free(&stored);
    tai_buffer_free(&current);
    return failures;
}

TEST(each_allocation_may_fail)
{
    const ta_type *type = ta_typeof(old_state);
    struct buffer stored =
        pack(ta_typeof(ta_value),
             "{'x':1,'feeling':'sad','named':{'a':{'x':1}},'bags':[{'cells':[{'x':1},{'n':1}]}],"
             "'records':[{'id':1,'x':1},{'id':2,'x':2}]}");
    struct buffer current = pack(type, "{'named':{'a':{}},'bags':[{'cells':[{}]}],"
                                       "'records':[{'id':1},{'id':2,'n':2},{'id':3}]}");
    assert_true(fail_each_allocation(type, stored, current) > 10);
    assert_true(fail_each_allocation(ta_typeof(nest), nested(20, "\x81\xa1x\x01"),
                                     nested(20, "\x81\xa2in\x90")) > 10);
}
