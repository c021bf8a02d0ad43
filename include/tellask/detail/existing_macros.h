/*
 * The machinery that describes types which exist already: structs, enums and custom types. Not part
 * of the API. It checks at compile time that each member is what its table will say.
 */
#ifndef TELLASK_DETAIL_EXISTING_MACROS_H
#define TELLASK_DETAIL_EXISTING_MACROS_H

#include <tellask/detail/type_macros.h>

/* clang-format off */

/*
 * Questions about the types of expressions, which are never evaluated. TA_INTEGER_ gives an
 * integer's ta_kind, or 0. TA_TARGET_ is what a pointer points to; for anything else it is void.
 */
#ifdef __cplusplus
#define TA_IS_(x, T) ta_is_<__typeof__(x), T>
#define TA_IS_POINTER_(x) std::is_pointer<__typeof__(x)>::value
#define TA_IS_ENUM_(x) std::is_enum<__typeof__(x)>::value
#define TA_HAS_ELEMENTS_(x) std::is_array<__typeof__(x)>::value
#define TA_TARGET_(x) ta_target_<std::remove_cv_t<__typeof__(x)>>::type
#define TA_SAME_(A, B) ta_is_<A, B>
#define TA_INTEGER_(T) ta_integer_<std::remove_cv_t<T>>()
#define TA_ENUMERATOR_(E, name) ta_same_<E>::type::name
#else
#define TA_IS_(x, T) __builtin_types_compatible_p(__typeof__(x), T)
#define TA_IS_POINTER_(x)                                                                         \
    (__builtin_classify_type(x) == __builtin_classify_type("") && !TA_IS_ARRAY_(x))
#define TA_HAS_ELEMENTS_(x) TA_IS_ARRAY_(x)
#define TA_TARGET_(x) __typeof__(*__builtin_choose_expr(TA_IS_POINTER_(x), x, (void *)0))
#define TA_SAME_(A, B) __builtin_types_compatible_p(A, B)
#define TA_INTEGER_(T)                                                                            \
    (TA_WIDTH_(T, char, 0) + TA_WIDTH_(T, short, 1) + TA_WIDTH_(T, int, 2) +                      \
     TA_WIDTH_(T, long, 2 + (sizeof(long) == 8)) + TA_WIDTH_(T, long long, 3) +                   \
     TA_SAME_(T, char) * ((char)-1 < 1 ? TA_KIND_INT8 : TA_KIND_UINT8))
#define TA_WIDTH_(T, base, log)                                                                   \
    TA_SAME_(T, signed base) * (TA_KIND_INT8 + log) +                                             \
    TA_SAME_(T, unsigned base) * (TA_KIND_UINT8 + log)
#define TA_ENUMERATOR_(E, name) name

/* An enum is compatible with its integer type, but with no other enum. */
enum ta_signed_enum_ { ta_signed_enum_ = -INT32_MAX };
enum ta_unsigned_enum_ { ta_unsigned_enum_ = INT32_MAX };
#define TA_IS_ENUM_(x)                                                                            \
    ((TA_IS_(x, int) && !TA_IS_(x, enum ta_signed_enum_)) ||                                      \
     (TA_IS_(x, unsigned) && !TA_IS_(x, enum ta_unsigned_enum_)))
#endif

#define TA_VALUE_OF_(T) (*(T *)0)
#define TA_MEMBER_IN_(S, member) (((S *)0)->member)
#define TA_CLASS_(T) __builtin_classify_type(TA_VALUE_OF_(T))
#define TA_IS_RECORD_(x) (__builtin_classify_type(x) == TA_CLASS_(ta_time))
#define TA_INTEGER_OF_(x) TA_INTEGER_(__typeof__(x))
#define TA_IS_BYTE_(T) (TA_INTEGER_(T) == TA_KIND_INT8 || TA_INTEGER_(T) == TA_KIND_UINT8)

/*
 * Whether the table for the type of `given` describes `actual` too. An integer may stand for an
 * enum, a char for any byte, and a void pointer for any pointer.
 */
#define TA_MATCHES_(given, actual)                                                                \
    (sizeof(given) == sizeof(actual) &&                                                           \
     (TA_IS_(given, __typeof__(actual)) || TA_INTEGERS_MATCH_(given, actual) ||                   \
      (TA_IS_POINTER_(given) && TA_IS_POINTER_(actual) &&                                         \
       TA_TARGETS_MATCH_(TA_TARGET_(given), TA_TARGET_(actual)))))
#define TA_INTEGERS_MATCH_(given, actual)                                                         \
    (TA_INTEGER_OF_(given) != 0 && TA_INTEGER_OF_(actual) != 0 &&                                 \
     (TA_IS_ENUM_(given) ? !TA_IS_ENUM_(actual) :                                                 \
      TA_INTEGER_OF_(given) == TA_INTEGER_OF_(actual) || TA_IS_(actual, char)))
#define TA_TARGETS_MATCH_(A, B)                                                                   \
    (TA_SAME_(A, B) || TA_SAME_(A, void) || TA_SAME_(B, void) || (TA_IS_BYTE_(A) && TA_IS_BYTE_(B)))

/* The library copies a value's bytes, into memory that is aligned to 8. */
#define TA_STORABLE_(T)                                                                           \
    TA_ASSERT_(TA_IS_COPIED_AS_BYTES_(T),                                                         \
               "a type that tellask sends must be trivially copyable; "                           \
               "use ta_str for a std::string, and ta_list for a std::vector");                    \
    TA_ASSERT_(__alignof__(T) <= 8, "a type may need an alignment of 8 at most");

/* Structs. */

#ifdef __arm__
#define TA_IS_ALIGNED_(S, member, T)                                                              \
    (__alignof__(S) >= __alignof__(T) && offsetof(S, member) % __alignof__(T) == 0)
#else
#define TA_IS_ALIGNED_(S, member, T) 1
#endif

/* A type that is not exact needs only the member's layout. So TA_ARRAY describes a bare array. */
#define TA_FITS_(T, member)                                                                       \
    (TA_IS_EXACT_(T) ? TA_MATCHES_(TA_VALUE_OF_(T), member) :                                     \
     sizeof(T) == sizeof(member) &&                                                               \
     (TA_CLASS_(T) == TA_CLASS_(ta_time) ||                                                       \
      (TA_CLASS_(T) == __builtin_classify_type(member) && !TA_IS_ARRAY_(member))))

#define TA_PLAIN_MEMBER_(c, T, member, count, item)                                               \
    TA_ASSERT_(TA_FITS_(T, TA_MEMBER_IN_(TA_FIRST_ c, member)),                                   \
               "the member " TA_TEXT_(member) " is not of the type given for it");                \
    TA_ASSERT_(TA_IS_ALIGNED_(TA_FIRST_ c, member, T),                                            \
               "the member " TA_TEXT_(member) " is packed, and this processor needs it aligned");

/* A pointer with a separate count. */

#define TA_IS_bytes_ta_bytes TA_YES_
#define TA_PICK_COUNT_(c, option) TA_IF_OPTION_(count, option)(TA_SECOND_ option)
#define TA_COUNT_OF_(item) TA_EACH_C_(TA_PICK_COUNT_, ~, TA_AFTER_ONE_ item)
#define TA_NO_FALLBACK_(c, option) TA_IF_OPTION_(fallback, option)(0 &&)

#define TA_POINTS_TO_(T, pointer)                                                                 \
    TA_WHEN_(bytes, T)(TA_TARGETS_MATCH_(char, TA_TARGET_(pointer)))                              \
    TA_UNLESS_(bytes, T)(TA_ITEMS_MATCH_(*TA_MEMBER_IN_(T, items), *pointer) &&                   \
                         sizeof TA_MEMBER_IN_(T, count) == sizeof(size_t))
#define TA_ITEMS_MATCH_(given, actual)                                                            \
    (TA_MATCHES_(given, actual) ||                                                                \
     (TA_IS_RECORD_(given) && TA_HAS_ELEMENTS_(actual) && sizeof(given) == sizeof(actual)))

/* How often an item writes the count. A second writer would let a peer set it past the items. */
#define TA_WRITES_(c, item) TA_IF_FIELD_(item)(                                                   \
    (offsetof(TA_FIRST_ c, TA_SECOND_ c) - offsetof(TA_FIRST_ c, TA_SECOND_ item) <               \
     sizeof TA_MEMBER_IN_(TA_FIRST_ c, TA_SECOND_ item)) +                                        \
    TA_EACH_C_(TA_SHARES_COUNT_, c, TA_AFTER_ONE_ item))
#define TA_SHARES_COUNT_(c, option) TA_IF_OPTION_(count, option)(                                 \
    (offsetof(TA_FIRST_ c, TA_SECOND_ c) == offsetof(TA_FIRST_ c, TA_SECOND_ option)) +)

#define TA_INTEGER_TABLE_(kind)                                                                   \
    (kind == TA_KIND_INT8 ? ta_typeof(int8_t) : kind == TA_KIND_UINT8 ? ta_typeof(uint8_t) :      \
     kind == TA_KIND_INT16 ? ta_typeof(int16_t) : kind == TA_KIND_UINT16 ? ta_typeof(uint16_t) :  \
     kind == TA_KIND_INT32 ? ta_typeof(int32_t) : kind == TA_KIND_UINT32 ? ta_typeof(uint32_t) :  \
     kind == TA_KIND_INT64 ? ta_typeof(int64_t) : ta_typeof(uint64_t))

#define TA_COUNTED_MEMBER_(c, T, member, count, item)                                             \
    TA_COUNTED_NOW_(TA_FIRST_ c, TA_JOIN_(TA_FIRST_ c, member), T, member, count)                 \
    TA_ASSERT_(TA_EACH_C_(TA_NO_FALLBACK_, ~, TA_AFTER_ONE_ item) 1,                              \
               "the member " TA_TEXT_(member) " has a count, and so cannot have a TA_DEFAULT");   \
    TA_ASSERT_(TA_EACH_B_(TA_WRITES_, (TA_FIRST_ c, count), TA_KEEP_ c) 0 == 1,                   \
               "the count " TA_TEXT_(count) " must serve one pointer, and be no field itself");

#define TA_COUNTED_NOW_(S, name, T, member, count)                                                \
    TA_ASSERT_(TA_IS_POINTER_(TA_MEMBER_IN_(S, member)),                                          \
               "the member " TA_TEXT_(member) " has a count, and so must be a pointer");          \
    TA_ASSERT_(TA_POINTS_TO_(T, TA_MEMBER_IN_(S, member)),                                        \
               "the member " TA_TEXT_(member) " does not point to the items given for it");       \
    enum { TA_GEN_(count_kind, name) = TA_INTEGER_OF_(TA_MEMBER_IN_(S, count)) };                 \
    TA_ASSERT_(TA_GEN_(count_kind, name) != 0,                                                    \
               "the count " TA_TEXT_(count) " must be an integer");                               \
    TA_TABLE_(ta_field, TA_GEN_(count_field, name), TA_PADDED_(TA_TEXT_(count)),                  \
              sizeof(TA_TEXT_(count)) - 1,                                                        \
              (int32_t)offsetof(S, count) - (int32_t)offsetof(S, member),                         \
              TA_INTEGER_TABLE_((int)TA_GEN_(count_kind, name)), 0, NULL, NULL)                   \
    TA_TABLE_(ta_type, TA_COUNTED_TABLE_(name), TA_KIND_CUSTOM, TA_FLAG_DEEP | TA_FLAG_COUNTED,   \
              sizeof(void *), 1, "list", ta_typeof(T), &TA_GEN_(count_field, name), NULL, NULL,   \
              NULL)

/* The context `c` is (struct, items...). */
#define TA_PICK_COUNTED_MEMBER_(c, option) TA_IF_OPTION_(count, option)(, TA_COUNTED_MEMBER_)
#define TA_EXISTING_MEMBER_(c, item) TA_IF_FIELD_(item)(                                          \
    TA_SECOND_(~ TA_EACH_C_(TA_PICK_COUNTED_MEMBER_, ~, TA_AFTER_ONE_ item), TA_PLAIN_MEMBER_)(   \
        c, TA_FIRST_ item, TA_SECOND_ item, TA_COUNT_OF_(item), item))

#define TA_DEFINE_EXISTING_(S, ...)                                                               \
    TA_STORABLE_(S)                                                                               \
    TA_EACH_A_(TA_EXISTING_MEMBER_, (S, __VA_ARGS__), S, __VA_ARGS__)                             \
    TA_FIELDS_(S, TA_EACH_B_(TA_PICK_FLAG_, ~, S, __VA_ARGS__) TA_FLAG_PARTIAL, S, __VA_ARGS__)   \
    TA_WRAP_LATE_(S)

/* Enums. A value is (constant[, options...]), or a bare constant. */

#define TA_IN_RANGE_(E, x) TA_IN_RANGE_NOW_(E, TA_TUPLE_(x))
#define TA_IN_RANGE_NOW_(E, item) TA_IF_FIELD_(item)(                                             \
    TA_ASSERT_((int64_t)TA_ENUMERATOR_(E, TA_FIRST_ item) ==                                      \
               (int32_t)(E)TA_ENUMERATOR_(E, TA_FIRST_ item),                                     \
               "the constant " TA_TEXT_(TA_FIRST_ item) " must fit its enum, and an int32_t");)
#define TA_EXISTING_CHOICE_(E, x) TA_EXISTING_CHOICE_NOW_(E, TA_TUPLE_(x))
#define TA_EXISTING_CHOICE_NOW_(E, item) TA_IF_FIELD_(item)({                                     \
    TA_EACH_C_(TA_PICK_PADDED_, ~, TA_KEEP_ item) TA_PADDED_(TA_TEXT_(TA_FIRST_ item)),           \
    TA_EACH_C_(TA_PICK_NAME_SIZE_, ~, TA_KEEP_ item) sizeof(TA_TEXT_(TA_FIRST_ item)) - 1,        \
    (int32_t)TA_ENUMERATOR_(E, TA_FIRST_ item), NULL, 0,                                          \
    TA_EACH_C_(TA_PICK_ALIAS_, ~, TA_KEEP_ item) NULL, NULL},)

#define TA_EXISTING_ENUM_(E, ...)                                                                 \
    TA_ASSERT_(TA_INTEGER_(E) != 0, TA_TEXT_(E) " is not an enum");                               \
    TA_EACH_B_(TA_IN_RANGE_, E, ~, __VA_ARGS__)                                                   \
    TA_ENUM_TABLES_(E, TA_EXACT_, TA_EXISTING_CHOICE_, __VA_ARGS__)

/* Custom types. */

#define TA_CONVERT_(space, call)                                                                  \
    TA_TRY_(return call, return ta_raw_conversion_thrown(space, ta_what_()))

#define TA_CUSTOM_(T, W, to, from)                                                                \
    TA_STORABLE_(T)                                                                               \
    TA_INLINE_ const char *TA_GEN_(pack, T)(ta_space *ta_in_, const void *ta_from_, void *ta_to_) \
    {                                                                                             \
        TA_CONVERT_(ta_in_, to(ta_in_, (T const *)ta_from_, (W *)ta_to_))                         \
    }                                                                                             \
    TA_INLINE_ const char *TA_GEN_(unpack, T)(ta_space *ta_in_, const void *ta_from_,             \
                                              void *ta_to_)                                       \
    {                                                                                             \
        TA_CONVERT_(ta_in_, from(ta_in_, *(W const *)ta_from_, (T *)ta_to_))                      \
    }                                                                                             \
    TA_TABLE_(ta_packing, TA_GEN_(packing, T), TA_GEN_(pack, T), TA_GEN_(unpack, T))              \
    TA_DEPTH_(T, TA_FLAG_DEEP)                                                                    \
    TA_DESCRIBE_(T, TA_KIND_CUSTOM, 0, sizeof(T), 0, TA_TEXT_(TA_UNTAGGED_(T)), ta_typeof(W),     \
                 NULL, NULL, NULL, &TA_GEN_(packing, T))                                          \
    TA_WRAP_EARLY_(T) TA_WRAP_LATE_(T)

/* clang-format on */

#endif
