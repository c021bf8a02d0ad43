/*
 * The same declarations twice: by the macros, and by a schema. They use every kind of type that a
 * schema has, and put members of different alignments side by side.
 */
#ifndef TESTS_BINDING_CAFE_H
#define TESTS_BINDING_CAFE_H

#include <tellask/binding.h>
#include <tellask/tellask.h>

TA_ENUM(cup, small, (large, 10, TA_ALIAS("big")), (none, -1), TA_TOLERANT);
TA_STRUCT(line, (ta_str, item, TA_REQUIRED), (int32_t, quantity, TA_DEFAULT(1), TA_ALIAS("n")),
          (cup, size, TA_DEFAULT(cup_large)), TA_NAME("cafe.Line"), TA_ALIAS("Line"), TA_STRICT);
/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the padding is what is tested */
TA_STRUCT(scalars, (bool, a), (int64_t, b), (int8_t, c), (double, d), (uint8_t, e), (int16_t, f),
          (uint16_t, g), (ta_time, h), (int32_t, i), (ta_value, j), (uint32_t, k), (uint64_t, l),
          (float, m), (ta_bytes, n), (ta_object, o), (bool, a_name_of_over_sixteen_bytes));
TA_STRUCT(tiny, (int8_t, only));
TA_CHARS(code, 3);
TA_ARRAY(triple, int16_t, 3);
TA_ARRAY(names, ta_str, 2);
TA_SET(tags, ta_str);
TA_MAP(prices, int8_t, double);
TA_DECLARE_INTERFACE(cafe);
TA_ARRAY(branches, ta_ref(cafe), 2);
TA_VARIANT(narrow, (tiny, one));
TA_DECLARE(order);
TA_VARIANT(choice, (tiny, one), (scalars, all), (ta_pointer(order), more), TA_TOLERANT);
TA_DEFINE(order, (code, till), (ta_optional(bool), paid), (triple, place), (ta_list(order), parts),
          (ta_optional(int64_t), tip), (ta_pointer(order), next), (ta_optional(code), voucher),
          (tags, labels), (prices, by_size), (narrow, least), (choice, extra), (names, who),
          (ta_optional(ta_ref(void)), courier), (branches, from), (ta_optional(line), first),
          (ta_str, note, TA_DEFAULT("none")));

#define cafe_METHODS                                                                              \
    TA_ASK(int64_t, total, (ta_list(line), lines), (int8_t, price, TA_DEFAULT(3)), TA_IDEMPOTENT, \
           TA_ALIAS("sum"))                                                                       \
    TA_ASK(order, echo, (order, given, TA_ALIAS("it")))                                           \
    TA_TELL(ring, (ta_str, text))                                                                 \
    TA_ASK(ta_str, await)                                                                         \
    TA_ASK(void, refuse)                                                                          \
    TA_STREAM(int32_t, count, (int32_t, to))                                                      \
    TA_ASK(int64_t, add, (ta_stream(int32_t), numbers))                                           \
    TA_ASK(ta_ref(cafe), branch)
TA_DEFINE_INTERFACE(cafe);

#define admin_METHODS TA_ASK(void, shut)
TA_INTERFACE(admin);

enum { TOTAL, ECHO, RING, AWAIT, REFUSE, COUNT_TO, ADD, BRANCH, SHUT, METHODS };

struct cafe_tables {
    ta_schema *schema;
    const ta_interface *cafe;
    const ta_interface *admin;
    const ta_type *reference;
    const ta_type *string;
    const ta_method *methods[METHODS];
};

static inline void add_field(ta_schema *schema, const ta_type *owner, const char *name,
                             const ta_type *type)
{
    ta_schema_field(schema, owner, name, NULL, type, 0, NULL);
}

static inline const ta_type *build_line(ta_schema *s)
{
    const ta_type *size = ta_schema_enum(s, "cup", TA_FLAG_TOLERANT);
    const ta_type *type = ta_schema_struct(s, "cafe.Line", "Line", TA_FLAG_STRICT);
    ta_schema_field(s, type, "item", NULL, ta_schema_builtin(s, "string"), TA_FLAG_REQUIRED, NULL);
    ta_schema_field(s, type, "quantity", "n", ta_schema_builtin(s, "int32"), 0, "1");
    ta_schema_field(s, type, "size", NULL, size, 0, "\"large\"");
    ta_schema_enum_value(s, size, "small", NULL, 0);
    ta_schema_enum_value(s, size, "large", "big", 10);
    ta_schema_enum_value(s, size, "none", NULL, -1);
    return type;
}

static inline const ta_type *build_scalars(ta_schema *s)
{
    static const char *const builtins[] = {"bool",   "int64",  "int8",      "double", "uint8",
                                           "int16",  "uint16", "timestamp", "int32",  "any",
                                           "uint32", "uint64", "float",     "bytes",  "object"};
    const ta_type *type = ta_schema_struct(s, "scalars", NULL, 0);
    for (size_t i = 0; i < sizeof builtins / sizeof *builtins; i++)
        add_field(s, type, (char[]){(char)('a' + i), 0}, ta_schema_builtin(s, builtins[i]));
    add_field(s, type, "a_name_of_over_sixteen_bytes", ta_schema_builtin(s, "bool"));
    return type;
}

static inline const ta_type *build_order(const struct cafe_tables *t, const ta_type *line_type)
{
    ta_schema *s = t->schema;
    const ta_type *type = ta_schema_struct(s, "order", NULL, 0);
    const ta_type *least = ta_schema_variant(s, "narrow", 0);
    const ta_type *extra = ta_schema_variant(s, "choice", TA_FLAG_TOLERANT);
    const ta_type *one = ta_schema_struct(s, "tiny", NULL, 0);
    const ta_type *int8 = ta_schema_builtin(s, "int8");
    add_field(s, type, "till", ta_schema_chars(s, 3));
    add_field(s, type, "paid", ta_schema_optional(s, ta_schema_builtin(s, "bool")));
    add_field(s, type, "place", ta_schema_array(s, ta_schema_builtin(s, "int16"), 3));
    add_field(s, type, "parts", ta_schema_list(s, type));
    add_field(s, type, "tip", ta_schema_optional(s, ta_schema_builtin(s, "int64")));
    add_field(s, type, "next", ta_schema_pointer(s, type));
    add_field(s, type, "voucher", ta_schema_optional(s, ta_schema_chars(s, 3)));
    add_field(s, type, "labels", ta_schema_set(s, t->string));
    add_field(s, type, "by_size", ta_schema_map(s, int8, ta_schema_builtin(s, "double")));
    add_field(s, type, "least", least);
    add_field(s, type, "extra", extra);
    add_field(s, type, "who", ta_schema_array(s, t->string, 2));
    add_field(s, type, "courier", ta_schema_optional(s, ta_schema_ref(s, NULL)));
    add_field(s, type, "from", ta_schema_array(s, t->reference, 2));
    add_field(s, type, "first", ta_schema_optional(s, line_type));
    ta_schema_field(s, type, "note", NULL, t->string, 0, "\"none\"");
    ta_schema_alternative(s, least, "one", one);
    ta_schema_alternative(s, extra, "one", one);
    ta_schema_alternative(s, extra, "all", build_scalars(s));
    ta_schema_alternative(s, extra, "more", ta_schema_pointer(s, type));
    add_field(s, one, "only", int8);
    return type;
}

/* The schema is not finished, and may have failed. */
static inline struct cafe_tables build_cafe(void)
{
    ta_schema *s = ta_schema_open();
    struct cafe_tables t = {.schema = s};
    t.cafe = ta_schema_interface(s, "cafe");
    t.admin = ta_schema_interface(s, "admin");
    t.reference = ta_schema_ref(s, t.cafe);
    t.string = ta_schema_builtin(s, "string");
    const ta_type *int32 = ta_schema_builtin(s, "int32");
    const ta_type *int64 = ta_schema_builtin(s, "int64");
    const ta_type *nothing = ta_schema_builtin(s, "void");
    const ta_type *line_type = build_line(s);
    const ta_type *order_type = build_order(&t, line_type);
    const ta_method **m = t.methods;
    m[TOTAL] =
        ta_schema_method(s, t.cafe, TA_METHOD_ASK, "total", "sum", int64, TA_FLAG_IDEMPOTENT);
    m[ECHO] = ta_schema_method(s, t.cafe, TA_METHOD_ASK, "echo", NULL, order_type, 0);
    m[RING] = ta_schema_method(s, t.cafe, TA_METHOD_TELL, "ring", NULL, NULL, 0);
    m[AWAIT] = ta_schema_method(s, t.cafe, TA_METHOD_ASK, "await", NULL, t.string, 0);
    m[REFUSE] = ta_schema_method(s, t.cafe, TA_METHOD_ASK, "refuse", NULL, nothing, 0);
    m[COUNT_TO] = ta_schema_method(s, t.cafe, TA_METHOD_STREAM, "count", NULL, int32, 0);
    m[ADD] = ta_schema_method(s, t.cafe, TA_METHOD_ASK, "add", NULL, int64, 0);
    m[BRANCH] = ta_schema_method(s, t.cafe, TA_METHOD_ASK, "branch", NULL, t.reference, 0);
    m[SHUT] = ta_schema_method(s, t.admin, TA_METHOD_ASK, "shut", NULL, nothing, 0);
    ta_schema_parameter(s, m[TOTAL], "lines", NULL, ta_schema_list(s, line_type), NULL);
    ta_schema_parameter(s, m[TOTAL], "price", NULL, ta_schema_builtin(s, "int8"), "3");
    ta_schema_parameter(s, m[ECHO], "given", "it", order_type, NULL);
    ta_schema_parameter(s, m[RING], "text", NULL, t.string, NULL);
    ta_schema_parameter(s, m[COUNT_TO], "to", NULL, int32, NULL);
    ta_schema_parameter(s, m[ADD], "numbers", NULL, ta_schema_stream(s, int32), NULL);
    return t;
}

#endif
