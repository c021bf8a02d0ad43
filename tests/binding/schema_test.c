/*
 * Tables that are built at run time: what they say, and what is refused.
 */
#include "binding/cafe.h"
#include "support.h"

static void assert_same_text(const char *built, const char *declared)
{
    assert_string_equal(built ? built : "(none)", declared ? declared : "(none)");
}

/* The declared tables that have been compared, which ends the recursion. */
static const void *compared[256];
static size_t compared_count;

static bool is_new(const void *built, const void *declared)
{
    assert_int_equal(!built, !declared);
    for (size_t i = 0; i < compared_count; i++)
        if (compared[i] == declared)
            return false;
    assert_true(compared_count < COUNT(compared));
    compared[compared_count++] = declared;
    return declared != NULL;
}

static void assert_same_type(const ta_type *built, const ta_type *declared);

static void assert_same_interface(const ta_interface *built, const ta_interface *declared)
{
    if (!is_new(built, declared))
        return;
    assert_string_equal(built->name, declared->name);
    assert_int_equal(built->count, declared->count);
    for (size_t i = 0; i < declared->count; i++) {
        const ta_method *one = built->methods[i];
        const ta_method *other = declared->methods[i];
        assert_string_equal(one->name, other->name);
        assert_same_text(one->alias, other->alias);
        assert_int_equal(one->kind, other->kind);
        assert_int_equal(one->flags, other->flags);
        assert_int_equal(one->index, other->index);
        assert_int_equal(one->name_size, other->name_size);
        assert_ptr_equal(one->interface, built);
        assert_same_type(one->arguments, other->arguments);
        assert_same_type(one->result, other->result);
    }
    assert_null(built->methods[built->count]);
}

static void assert_same_field(const ta_field *built, const ta_field *declared)
{
    assert_int_equal(built->name_size, declared->name_size);
    assert_memory_equal(built->name, declared->name, declared->name_size + 16);
    assert_same_text(built->alias, declared->alias);
    assert_int_equal(built->offset, declared->offset);
    assert_int_equal(built->flags, declared->flags);
    assert_same_type(built->type, declared->type);
    assert_int_equal(!built->fallback, !declared->fallback);
    assert_true(!built->fallback || ta_raw_equal(built->type, built->fallback, declared->fallback));
}

static void assert_same_type(const ta_type *built, const ta_type *declared)
{
    if (!is_new(built, declared))
        return;

    /* A map's entry is named after a C typedef, which never travels. */
    assert_string_equal(built->name,
                        strcmp(declared->name, "prices_entry") == 0 ? "entry" : declared->name);
    assert_same_text(built->alias, declared->alias);
    assert_int_equal(built->kind, declared->kind);
    assert_int_equal(built->flags, declared->flags);
    assert_int_equal(built->size, declared->size);
    assert_int_equal(built->count, declared->count);
    assert_int_equal(!built->fields, !declared->fields);
    assert_ptr_equal(built->packing, declared->packing);
    for (size_t i = 0; built->fields && declared->fields && i < declared->count; i++)
        assert_same_field(&built->fields[i], &declared->fields[i]);
    assert_same_type(built->item, declared->item);
    assert_same_interface(built->interface, declared->interface);
}

TEST(the_tables_say_what_the_macros_say)
{
    struct cafe_tables built = build_cafe();
    assert_ok(ta_schema_finish(built.schema));
    assert_same_type(built.reference, ta_typeof(ta_ref(cafe)));
    assert_same_interface(built.admin, ta_typeof(ta_ref(admin))->interface);
    assert_true(compared_count > 50);
    assert_ok(ta_schema_close(built.schema));
}

/* What is refused. Each case starts with a new schema that has these few things in it. */

static ta_schema *s;
static const ta_type *number;
static const ta_type *box;
static const ta_interface *door;
static const ta_method *knock;

static void begin(void)
{
    s = ta_schema_open();
    number = ta_schema_builtin(s, "int32");
    box = ta_schema_struct(s, "box", "crate", 0);
    assert_ok(ta_schema_field(s, box, "size", "width", number, 0, NULL));
    door = ta_schema_interface(s, "door");
    knock = ta_schema_method(s, door, TA_METHOD_TELL, "knock", "tap", NULL, 0);
    assert_non_null(knock);
}

static void end_refused(int expected, const char *message)
{
    int status = ta_schema_finish(s);
    assert_contains(ta_ffi_error_message(ta_schema_error(s)), message);
    assert_int_equal(status, expected);
    assert_int_equal(ta_ffi_error_code(ta_schema_error(s)), expected);
    assert_null(ta_schema_builtin(s, "bool"));
    assert_contains(ta_schema_error(s)->message, message);
    assert_ok(ta_schema_close(s));
}

/* The call fails at once, with NULL or with a code, and the error lasts. */
#define FAILED(result) _Generic((result), int: (result) != 0, default: !(result))
#define REFUSED(call, message) (begin(), assert_true(FAILED(call)), end_refused(TA_EINVAL, message))

static const char *numbered(size_t index)
{
    static char name[24];
    snprintf(name, sizeof name, "n%zu", index);
    return name;
}

TEST(bad_names_are_refused)
{
    char long_name[257] = "";
    memset(long_name, 'x', 256);
    REFUSED(ta_schema_struct(s, NULL, NULL, 0), "the struct without a name: its name has 0 bytes");
    REFUSED(ta_schema_enum(s, "", 0), "the enum \"\": its name has 0 bytes, but needs 1 to 255");
    REFUSED(ta_schema_interface(s, long_name), "xxx...\": its name has 256 bytes");
    REFUSED(ta_schema_variant(s, "a\xff", 0), "its name is not UTF-8");
    REFUSED(ta_schema_field(s, box, "a\nb", NULL, number, 0, NULL),
            "the struct \"box\": the field \"a\\x0ab\": its name has a control character");
    REFUSED(ta_schema_parameter(s, knock, "a", "", number, NULL),
            "the interface \"door\": the method \"knock\": the parameter \"a\": its alias has 0");
    REFUSED(ta_schema_struct(s, "a", "a", 0), "its alias is the same as its name");
    REFUSED(ta_schema_method(s, door, TA_METHOD_TELL, "a", "rpc.stop", NULL, 0), "are reserved");
    REFUSED(ta_schema_builtin(s, "int"), "the type \"int\": it is not built in; those are bool,");
    REFUSED(ta_schema_builtin(s, NULL), "it is not built in");
}

TEST(a_name_is_taken_once)
{
    REFUSED(ta_schema_enum(s, "crate", 0), "its name is taken by the earlier type \"box\"");
    REFUSED(ta_schema_interface(s, "door"), "its name is taken by the earlier interface");
    REFUSED(ta_schema_field(s, box, "a", "size", number, 0, NULL),
            "the field \"a\": its alias is taken by the earlier field \"size\"");
    REFUSED(ta_schema_method(s, door, TA_METHOD_TELL, "tap", NULL, NULL, 0),
            "the interface \"door\": the method \"tap\": its name is taken by the earlier method");

    begin();
    const ta_type *level = ta_schema_enum(s, "level", 0);
    assert_ok(ta_schema_enum_value(s, level, "low", NULL, 4));
    ta_schema_enum_value(s, level, "high", NULL, 4);
    end_refused(TA_EINVAL, "the value \"high\": its number 4 is taken by the value \"low\"");

    begin();
    const ta_type *shape = ta_schema_variant(s, "shape", 0);
    assert_ok(ta_schema_alternative(s, shape, "a", box));
    ta_schema_alternative(s, shape, "b", ta_schema_pointer(s, box));
    end_refused(TA_EINVAL, "the alternative \"b\": its struct is taken by the alternative \"a\"");
}

TEST(wrong_arguments_are_refused)
{
    REFUSED(ta_schema_list(s, NULL),
            "ta_schema_list: `item` must be a type of this schema, but is NULL");
    REFUSED(ta_schema_set(s, ta_typeof(line)), "but is from elsewhere");
    REFUSED(ta_schema_map(s, number, (const ta_type *)door),
            "`value` must be a type of this schema, but is an interface");
    REFUSED(ta_schema_ref(s, (const ta_interface *)box), "`interface` must be an interface");
    REFUSED(ta_schema_parameter(s, NULL, "a", NULL, number, NULL), "`method` must be a method");
    REFUSED(ta_schema_method(s, NULL, TA_METHOD_TELL, "a", NULL, NULL, 0), "`interface` must be");
    REFUSED(ta_schema_field(s, number, "a", NULL, number, 0, NULL), "`owner` must be a struct");
    REFUSED(ta_schema_enum_value(s, box, "a", NULL, 0), "`owner` must be an enum");
    REFUSED(ta_schema_optional(s, ta_schema_builtin(s, "void")), "`item` is void");
    REFUSED(ta_schema_field(s, box, "a", NULL, ta_schema_stream(s, number), 0, NULL),
            "`type` is a stream, which only a parameter can be");
    REFUSED(ta_schema_alternative(s, ta_schema_variant(s, "v", 0), "a", number),
            "it must be a struct or a pointer to one, not int32");
    REFUSED(ta_schema_array(s, number, 0), "`length` must be 1 to");
    REFUSED(ta_schema_chars(s, 0), "`size` must be 1 to");
    REFUSED(ta_schema_struct(s, "a", NULL, 1), "`flags` must be 0 or TA_FLAG_STRICT (2), not 1");
    REFUSED(ta_schema_field(s, box, "a", NULL, number, TA_FLAG_REQUIRED, "1"),
            "cannot have a default");
    REFUSED(ta_schema_method(s, door, (ta_method_kind)3, "a", NULL, NULL, 0), "`kind` must be 0");
    REFUSED(ta_schema_method(s, door, TA_METHOD_TELL, "a", NULL, number, 0), "NULL for a tell");
    REFUSED(ta_schema_method(s, door, TA_METHOD_ASK, "a", NULL, NULL, 0),
            "`result` must be a type");
    REFUSED(ta_schema_method(s, door, TA_METHOD_STREAM, "a", NULL, ta_schema_builtin(s, "void"), 0),
            "`result` is void");
    assert_null(ta_schema_interface(NULL, "a"));
    assert_int_equal(ta_schema_finish(NULL), TA_ENOMEM);
    assert_ok(ta_schema_close(NULL));
}

TEST(an_empty_or_endless_type_is_refused)
{
    begin();
    ta_schema_list(s, ta_schema_struct(s, "later", NULL, 0));
    end_refused(TA_EINVAL, "the struct \"later\": it has no field");

    begin();
    const ta_type *lid = ta_schema_struct(s, "lid", NULL, 0);
    add_field(s, box, "top", ta_schema_optional(s, lid));
    add_field(s, lid, "under", ta_schema_array(s, box, 2));
    end_refused(TA_EINVAL, "the struct \"box\": the field \"top\": the field \"under\": it leads "
                           "back to the type \"box\", which would have no finite size");
}

TEST(limits_hold_exactly)
{
    begin();
    for (size_t i = 1; i < TA_MAX_FIELDS; i++)
        assert_ok(ta_schema_field(s, box, numbered(i), NULL, number, 0, NULL));
    add_field(s, box, "over", number);
    end_refused(TA_ELIMIT, "the field \"over\": there is room for 64 fields (TA_MAX_FIELDS)");

    begin();
    for (size_t i = 1; i < TA_MAX_METHODS; i++)
        assert_non_null(ta_schema_method(s, door, TA_METHOD_TELL, numbered(i), NULL, NULL, 0));
    ta_schema_method(s, door, TA_METHOD_TELL, "over", NULL, NULL, 0);
    end_refused(TA_ELIMIT, "the method \"over\": there is room for 64 methods (TA_MAX_METHODS)");

    begin();
    size_t count = 3;
    while (ta_schema_chars(s, count))
        count++;
    assert_int_equal(count, 4096);
    end_refused(TA_ELIMIT, "ta_schema_chars: a schema has room for 4096 types");

    begin();
    add_field(s, box, "all", ta_schema_array(s, ta_schema_chars(s, 16 << 20), 16 << 20));
    end_refused(TA_ELIMIT, "the struct \"box\": the field \"all\": it would take over 16 MiB");

    for (size_t levels = 64; levels <= 65; levels++) {
        begin();
        const ta_type *type = number;
        for (size_t i = 2; i < levels; i++)
            type = ta_schema_array(s, type, 1);
        add_field(s, box, "deep", type);
        if (levels == 64)
            assert_true(ta_schema_finish(s) == TA_OK && ta_schema_close(s) == TA_OK);
        else
            end_refused(TA_ELIMIT, "the struct \"box\": it nests over 64 levels deep");
    }
}

static int ignore_call(void *user, void *closure, ta_ctx *cx, ta_handle reply, const void *data,
                       size_t size, const ta_handle *handles)
{
    (void)user, (void)closure, (void)cx, (void)reply, (void)data, (void)size, (void)handles;
    return TA_OK;
}

static const ta_ffi_behavior *doorman(void)
{
    return ta_schema_behavior(s, "doorman", door, TA_JSON, NULL);
}

TEST(each_method_of_a_behavior_has_one_handler)
{
    REFUSED(ta_schema_behavior(s, "a", door, (ta_format)2, NULL), "`format` must be 0");
    REFUSED(ta_schema_also(s, doorman(), door), "it has the interface \"door\" already");
    REFUSED(ta_schema_handler(s, doorman(), knock, NULL, NULL), "`handler` is NULL");
    REFUSED(ta_schema_handler(s, NULL, knock, ignore_call, NULL), "`behavior` must be a behavior");

    begin();
    doorman();
    end_refused(TA_EINVAL, "the behavior \"doorman\": the interface \"door\": the method "
                           "\"knock\": it has no handler");

    begin();
    const ta_ffi_behavior *behavior = doorman();
    assert_ok(ta_schema_handler(s, behavior, knock, ignore_call, NULL));
    ta_schema_handler(s, behavior, knock, ignore_call, NULL);
    end_refused(TA_EINVAL, "the method \"knock\": it has a handler already");

    for (int has_both = 0; has_both < 2; has_both++) {
        begin();
        behavior = doorman();
        const ta_interface *gate = ta_schema_interface(s, "gate");
        const ta_method *tap = ta_schema_method(s, gate, TA_METHOD_TELL, "tap", NULL, NULL, 0);
        if (has_both)
            assert_ok(ta_schema_also(s, behavior, gate));
        ta_schema_handler(s, behavior, knock, ignore_call, NULL);
        ta_schema_handler(s, behavior, tap, ignore_call, NULL);
        end_refused(TA_EINVAL, has_both ? "its name is taken by the earlier method \"knock\""
                                        : "the behavior lacks its interface \"gate\"");
    }
}

TEST(a_bad_default_is_refused)
{
    begin();
    ta_schema_parameter(s, knock, "on", NULL, box, "{\"size\": \"two\"}");
    end_refused(TA_ETYPE, "the method \"knock\": the parameter \"on\": its default: size: expected "
                          "an integer, got the string \"two\"");
    begin();
    ta_schema_field(s, box, "a", NULL, number, 0, "");
    end_refused(TA_EFORMAT, "the field \"a\": its default: ");

    begin();
    ta_schema_field(s, box, "inner", NULL, ta_schema_list(s, box), 0, "[{}]");
    end_refused(TA_EINVAL, "the field \"inner\": its default: it would hold itself without end");
}

TEST(a_default_takes_the_defaults_that_were_declared_after_it)
{
    begin();
    const ta_type *shelf = ta_schema_struct(s, "shelf", NULL, 0);
    ta_schema_field(s, shelf, "boxes", NULL, ta_schema_set(s, box), 0, "[{}, {\"depth\": 0}]");
    ta_schema_field(s, box, "depth", NULL, number, 0, "7");
    assert_ok(ta_schema_finish(s));
    ta_codec *codec = open_codec(TA_JSON);
    uint64_t value[2];
    assert_coded(codec, ta_raw_decode(codec, shelf, text_of("{}"), value));
    assert_string_equal(raw_json_of(shelf, value),
                        "{\"boxes\":[{\"size\":0,\"depth\":7},{\"size\":0,\"depth\":0}]}");
    ta_codec_close(codec);
    assert_ok(ta_schema_close(s));
}

TEST(a_finished_schema_refuses_a_change_and_stays_whole)
{
    begin();
    assert_ok(ta_schema_finish(s));
    assert_int_equal(ta_schema_field(s, box, "more", NULL, number, 0, NULL), TA_EINVAL);
    assert_string_equal(ta_schema_error(s)->message,
                        "ta_schema_field: the schema is finished, and cannot change; open another");
    assert_null(ta_schema_method(s, door, TA_METHOD_TELL, "more", NULL, NULL, 0));
    assert_int_equal(ta_schema_finish(s), TA_EINVAL);
    assert_string_equal(raw_json_of(box, &(int32_t){5}), "{\"size\":5}");
    assert_int_equal(door->count, 1);
    assert_ok(ta_schema_close(s));
}
