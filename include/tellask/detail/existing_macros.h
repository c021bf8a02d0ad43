/*
 * The machinery that describes types which exist already: structs, enums and custom types. Not part
 * of the API. It checks at compile time that each member is what its table will say.
 */
#ifndef TELLASK_DETAIL_EXISTING_MACROS_H
#define TELLASK_DETAIL_EXISTING_MACROS_H

#include <tellask/detail/type_macros.h>

#ifndef __clang__
#pragma GCC system_header
#endif

/* clang-format off */

/*
 * Questions about the types of expressions, which are never evaluated. TA_INTEGER_ gives an
 * integer's ta_kind, or 0. TA_TARGET_ is what a pointer points to; for anything else it is void.
 * TA_ELEMENT_ is an array's element; for anything else it is the type itself.
 */
#ifdef __cplusplus
#define TA_IS_POINTER_(x) std::is_pointer<__typeof__(x)>::value
#define TA_IS_ENUM_(T) std::is_enum<T>::value
#define TA_HAS_ELEMENTS_(x) std::is_array<__typeof__(x)>::value
#define TA_TARGET_(x) ta_target_<std::remove_cv_t<__typeof__(x)>>::type
#define TA_SAME_(A, B) ta_is_<A, B>
#define TA_INTEGER_(T) ta_integer_<std::remove_cv_t<T>>()
#define TA_CHOOSE_(which, A, B) std::conditional_t<(which), A, B>
#define TA_ELEMENT_(T) std::remove_extent_t<T>
#define TA_SCOPE_SIZE_(text) ta_scope_size_(text)
#else
#define TA_IS_POINTER_(x)                                                                         \
    (__builtin_classify_type(x) == __builtin_classify_type("") && !TA_IS_ARRAY_(x))
#define TA_HAS_ELEMENTS_(x)                                                                       \
    (__builtin_classify_type(x) == __builtin_classify_type("") && TA_IS_ARRAY_(x))
#define TA_TARGET_(x) __typeof__(*__builtin_choose_expr(TA_IS_POINTER_(x), x, (void *)0))
#define TA_SAME_(A, B) __builtin_types_compatible_p(A, B)
#define TA_INTEGER_(T)                                                                            \
    (TA_WIDTH_(T, char, 0) + TA_WIDTH_(T, short, 1) + TA_WIDTH_(T, int, 2) +                      \
     TA_WIDTH_(T, long, 2 + (sizeof(long) == 8)) + TA_WIDTH_(T, long long, 3) +                   \
     TA_SAME_(T, char) * ((char)-1 < 1 ? TA_KIND_INT8 : TA_KIND_UINT8))
#define TA_WIDTH_(T, base, log)                                                                   \
    TA_SAME_(T, signed base) * (TA_KIND_INT8 + log) +                                             \
    TA_SAME_(T, unsigned base) * (TA_KIND_UINT8 + log)
#define TA_CHOOSE_(which, A, B) __typeof__(*__builtin_choose_expr(which, (A *)0, (B *)0))
#define TA_ELEMENT_(T)                                                                            \
    __typeof__(*__builtin_choose_expr(TA_HAS_ELEMENTS_(*(T *)0), *(T *)0, (T *)0))
#define TA_SCOPE_SIZE_(text) 0

/* An enum is compatible with its integer type, but with no other enum. */
#define TA_PROBE_ENUM_(T, value)                                                                  \
    __extension__ enum __attribute__((packed)) ta_##T##_enum_ { ta_##T##_enum_ = value };
TA_PROBE_ENUM_(int8_t, INT8_MIN) TA_PROBE_ENUM_(uint8_t, UINT8_MAX)
TA_PROBE_ENUM_(int16_t, INT16_MIN) TA_PROBE_ENUM_(uint16_t, UINT16_MAX)
TA_PROBE_ENUM_(int32_t, INT32_MIN) TA_PROBE_ENUM_(uint32_t, INT32_MAX)
TA_PROBE_ENUM_(int64_t, INT64_MIN) TA_PROBE_ENUM_(uint64_t, INT64_MAX)
#define TA_IS_ENUM_OF_(T, base) (TA_SAME_(T, base) && !TA_SAME_(T, enum ta_##base##_enum_))
#define TA_IS_ENUM_(T)                                                                            \
    (TA_IS_ENUM_OF_(T, int8_t) || TA_IS_ENUM_OF_(T, uint8_t) || TA_IS_ENUM_OF_(T, int16_t) ||     \
     TA_IS_ENUM_OF_(T, uint16_t) || TA_IS_ENUM_OF_(T, int32_t) || TA_IS_ENUM_OF_(T, uint32_t) ||  \
     TA_IS_ENUM_OF_(T, int64_t) || TA_IS_ENUM_OF_(T, uint64_t))
#endif

#define TA_VALUE_OF_(T) (*(T *)0)
#define TA_MEMBER_IN_(S, member) (((S *)0)->member)
#define TA_CLASS_(T) __builtin_classify_type(TA_VALUE_OF_(T))
#define TA_IS_RECORD_(x) (__builtin_classify_type(x) == TA_CLASS_(ta_time))
#define TA_INTEGER_OF_(x) TA_INTEGER_(__typeof__(x))
#define TA_KIND_IS_(shape, kind) (sizeof TA_MEMBER_IN_(shape, ta_kind_) == kind + 1)
#define TA_TYPE_IN_(shape) __typeof__(*TA_MEMBER_IN_(shape, ta_value_))
#define TA_ITEM_IN_(shape) __typeof__(*TA_MEMBER_IN_(shape, ta_item_))
#define TA_IS_BYTE_(kind) ((int)(kind) == TA_KIND_INT8 || (int)(kind) == TA_KIND_UINT8)

/*
 * Compares a shape with the type of the expression `x`. It declares these names in its block:
 *
 * - ta_actual_ is the element of x, through up to six dimensions, and ta_row_ the innermost array.
 * - ta_given_ is the shape's type, through each TA_ARRAY that is not ta_actual_ itself.
 * - ta_matches_ says whether the table of the shape describes x for certain. An integer may stand
 *   for an enum or a bool, a char for any byte, and a void pointer for any pointer.
 */
#define TA_COMPARE_(shape, x)                                                                     \
    typedef shape ta_shape0_;                                                                     \
    typedef __typeof__(x) ta_in0_;                                                                \
    typedef TA_ELEMENT_(ta_in0_) ta_in1_; typedef TA_ELEMENT_(ta_in1_) ta_in2_;                   \
    typedef TA_ELEMENT_(ta_in2_) ta_in3_; typedef TA_ELEMENT_(ta_in3_) ta_in4_;                   \
    typedef TA_ELEMENT_(ta_in4_) ta_in5_; typedef TA_ELEMENT_(ta_in5_) ta_actual_;                \
    typedef ta_in0_ ta_row0_;                                                                     \
    TA_ROW_(0, 1) TA_ROW_(1, 2) TA_ROW_(2, 3) TA_ROW_(3, 4) TA_ROW_(4, 5)                         \
    typedef ta_row5_ ta_row_;                                                                     \
    TA_DESCEND_(0, 1) TA_DESCEND_(1, 2) TA_DESCEND_(2, 3)                                         \
    TA_DESCEND_(3, 4) TA_DESCEND_(4, 5) TA_DESCEND_(5, 6)                                         \
    typedef TA_TYPE_IN_(ta_shape6_) ta_given_;                                                    \
    typedef TA_TARGET_(TA_VALUE_OF_(ta_given_)) ta_given_target_;                                 \
    typedef TA_TARGET_(TA_VALUE_OF_(ta_actual_)) ta_actual_target_;                               \
    enum {                                                                                        \
        TA_NUMBER_(ta_given_), TA_NUMBER_(ta_actual_),                                            \
        TA_NUMBER_(ta_given_target_), TA_NUMBER_(ta_actual_target_),                              \
        ta_same_size_ = sizeof(TA_TYPE_IN_(ta_shape0_)) == sizeof(ta_in0_),                       \
        ta_signs_differ_ = TA_SIGNS_DIFFER_,                                                      \
        ta_matches_ = ta_same_size_ != 0 &&                                                       \
            (TA_SAME_(TA_TYPE_IN_(ta_shape0_), ta_in0_) || TA_SAME_(ta_given_, ta_actual_) ||     \
             TA_SAME_(ta_given_, ta_row_) || TA_TEXTS_MATCH_ || TA_NUMBERS_MATCH_ ||              \
             TA_POINTERS_MATCH_)                                                                  \
    };
#define TA_ROW_(from, to)                                                                         \
    typedef TA_CHOOSE_((TA_SAME_(ta_in##to##_, ta_actual_)), ta_row##from##_, ta_in##to##_)       \
        ta_row##to##_;
#define TA_DESCEND_(from, to)                                                                     \
    typedef TA_CHOOSE_((TA_KIND_IS_(ta_shape##from##_, TA_KIND_ARRAY) &&                          \
                        !TA_SAME_(TA_TYPE_IN_(ta_shape##from##_), ta_actual_)),                   \
                       TA_ITEM_IN_(ta_shape##from##_), ta_shape##from##_) ta_shape##to##_;
#define TA_NUMBER_(T)                                                                             \
    T##kind_ = TA_INTEGER_(T), T##enum_ = TA_IS_ENUM_(T),                                         \
    T##whole_ = T##kind_ != 0 || TA_SAME_(T, bool)

/* The sign of a char depends on the processor, and that of an enum on the compiler. */
#define TA_SIGNS_DIFFER_                                                                          \
    (ta_given_kind_ != 0 && ta_actual_kind_ != 0 && (int)ta_given_kind_ != (int)ta_actual_kind_ && \
     sizeof(ta_given_) == sizeof(ta_actual_) && ta_given_enum_ == 0 && ta_actual_enum_ == 0 &&    \
     !TA_SAME_(ta_actual_, char))
#define TA_NUMBERS_MATCH_                                                                         \
    (ta_given_whole_ != 0 && ta_actual_whole_ != 0 && sizeof(ta_given_) == sizeof(ta_actual_) &&  \
     ta_signs_differ_ == 0 && (ta_given_enum_ == 0 || ta_actual_enum_ == 0))
#define TA_TEXTS_MATCH_                                                                           \
    (TA_KIND_IS_(ta_shape6_, TA_KIND_CHARS) && TA_IS_BYTE_(ta_actual_kind_) &&                    \
     sizeof(ta_given_) == sizeof(ta_row_))
#define TA_POINTERS_MATCH_                                                                        \
    (TA_IS_POINTER_(TA_VALUE_OF_(ta_given_)) && TA_IS_POINTER_(TA_VALUE_OF_(ta_actual_)) &&       \
     (TA_SAME_(ta_given_target_, ta_actual_target_) || TA_SAME_(ta_given_target_, void) ||        \
      TA_SAME_(ta_actual_target_, void) || TA_TARGET_INTEGERS_MATCH_ ||                           \
      (TA_IS_BYTE_(ta_given_target_kind_) && TA_IS_BYTE_(ta_actual_target_kind_))))
#define TA_TARGET_INTEGERS_MATCH_                                                                 \
    (ta_given_target_kind_ != 0 && ta_actual_target_kind_ != 0 &&                                 \
     (ta_given_target_enum_ + ta_actual_target_enum_ == 0 ?                                       \
      ta_given_target_kind_ - ta_actual_target_kind_ == 0 :                                       \
      ta_given_target_enum_ + ta_actual_target_enum_ == 1 &&                                      \
      (ta_given_target_kind_ - ta_actual_target_kind_) % (TA_KIND_UINT8 - TA_KIND_INT8) == 0))

#define TA_SAME_SIGN_(member)                                                                     \
    TA_ASSERT_(ta_signs_differ_ == 0,                                                             \
               "the member " TA_TEXT_(member) " differs in sign from the type given for it");

/* The library copies a value's bytes, into memory that is aligned to 8. */
#define TA_STORABLE_(T)                                                                           \
    TA_ASSERT_(TA_IS_COPIED_AS_BYTES_(T),                                                         \
               "a type that tellask sends must be trivially copyable; "                           \
               "use ta_str for a std::string, and ta_list for a std::vector");                    \
    TA_ASSERT_(__alignof__(T) <= 8, "a type may need an alignment of 8 at most");

/* Structs. */

/*
 * How many fields and counts hold the byte at an offset. With a second one, a peer could replace a
 * pointer, or set a count past the items. The context `c` is (struct, (members), (counts)).
 */
#define TA_OWNERS_(c, at) TA_OWNERS_NOW_(at, TA_SECOND_ c, TA_THIRD_ c)
#define TA_OWNERS_NOW_(at, members, counts)                                                       \
    (TA_EACH_B_(TA_HOLDS_, at, TA_KEEP_ members) TA_EACH_B_(TA_HOLDS_, at, TA_KEEP_ counts) 0)
#define TA_HOLDS_(at, member)                                                                     \
    (at - __builtin_offsetof(ta_struct_, member) < sizeof ta_any_->member) +
#define TA_APART_(c, member)                                                                      \
    enum { ta_at_ = offsetof(ta_struct_, member) };                                               \
    TA_ASSERT_(TA_OWNERS_(c, ta_at_) <= 1,                                                        \
               "the member " TA_TEXT_(member) " overlaps another field or a count; "              \
               "list it once, and use TA_CUSTOM for a union");
#define TA_LIST_MEMBER_(c, item) TA_IF_FIELD_(item)(, TA_SECOND_ item)
#define TA_LIST_COUNT_(c, item)                                                                   \
    TA_IF_FIELD_(item)(TA_EACH_C_(TA_LIST_OPTION_, ~, TA_AFTER_ONE_ item))
#define TA_LIST_OPTION_(c, option) TA_IF_OPTION_(count, option)(, TA_SECOND_ option)

#ifdef __arm__
#define TA_IS_ALIGNED_(S, member, T)                                                              \
    (__alignof__(S) >= __alignof__(T) && offsetof(S, member) % __alignof__(T) == 0)
#else
#define TA_IS_ALIGNED_(S, member, T) 1
#endif

/*
 * A type that is not exact may also describe a member that only looks like it, as a ta_list does a
 * struct of a pointer and a size. An array's items and a pointer's number must always match.
 */
#define TA_LOOKS_LIKE_(T)                                                                         \
    (ta_exact_ == 0 && ta_same_size_ != 0 && !TA_KIND_IS_(ta_shape0_, TA_KIND_ARRAY) &&           \
     !TA_KIND_IS_(ta_shape0_, TA_KIND_CHARS) &&                                                   \
     (TA_IS_RECORD_(TA_VALUE_OF_(T)) ? TA_RECORD_FITS_(T) : TA_SCALAR_FITS_(T)))
#define TA_RECORD_FITS_(T)                                                                        \
    (TA_KIND_IS_(ta_shape0_, TA_KIND_CUSTOM) || TA_IS_RECORD_(TA_VALUE_OF_(ta_actual_)) ||        \
     !((TA_DEEP_(T) & TA_FLAG_DEEP) != 0 || TA_IS_POINTER_(TA_VALUE_OF_(ta_actual_))))
#define TA_SCALAR_FITS_(T)                                                                        \
    (TA_CLASS_(T) == TA_CLASS_(ta_in0_) && !TA_HAS_ELEMENTS_(TA_VALUE_OF_(ta_in0_)) &&            \
     ta_given_target_whole_ == 0 && !TA_SAME_(ta_given_target_, float) &&                         \
     !TA_SAME_(ta_given_target_, double))

#define TA_PLAIN_MEMBER_(c, T, member, count, item)                                               \
    enum { ta_exact_ = TA_IS_EXACT_(T) };                                                         \
    TA_COMPARE_(TA_SHAPE_OF_(T), TA_MEMBER_IN_(TA_FIRST_ c, member))                              \
    TA_ASSERT_(ta_matches_ != 0 || ta_signs_differ_ != 0 || TA_LOOKS_LIKE_(T),                    \
               "the member " TA_TEXT_(member) " is not of the type given for it");                \
    TA_SAME_SIGN_(member)                                                                         \
    TA_APART_(c, member)                                                                          \
    TA_ASSERT_(TA_IS_ALIGNED_(TA_FIRST_ c, member, T),                                            \
               "the member " TA_TEXT_(member) " is packed, and this processor needs it aligned");

/* A pointer with a separate count. */

#define TA_IS_bytes_ta_bytes TA_YES_
#define TA_PICK_COUNT_(c, option) TA_IF_OPTION_(count, option)(TA_SECOND_ option)
#define TA_COUNT_OF_(item) TA_EACH_C_(TA_PICK_COUNT_, ~, TA_AFTER_ONE_ item)
#define TA_NO_FALLBACK_(c, option) TA_IF_OPTION_(fallback, option)(0 &&)

#define TA_POINTS_TO_(T, pointer)                                                                 \
    TA_WHEN_(bytes, T)(typedef TA_TARGET_(pointer) ta_byte_;                                      \
                       enum { ta_points_ = TA_SAME_(ta_byte_, void) ||                            \
                                           TA_IS_BYTE_(TA_INTEGER_(ta_byte_)) };)                 \
    TA_UNLESS_(bytes, T)(enum { ta_listed_ = sizeof TA_MEMBER_IN_(T, count) == sizeof(size_t) };  \
                         TA_COMPARE_(TA_ITEM_IN_(TA_SHAPE_OF_(T)), *pointer)                      \
                         enum { ta_points_ = ta_listed_ != 0 && ta_matches_ != 0 };)

#define TA_INTEGER_TABLE_(kind)                                                                   \
    (kind == TA_KIND_INT8 ? ta_typeof(int8_t) : kind == TA_KIND_UINT8 ? ta_typeof(uint8_t) :      \
     kind == TA_KIND_INT16 ? ta_typeof(int16_t) : kind == TA_KIND_UINT16 ? ta_typeof(uint16_t) :  \
     kind == TA_KIND_INT32 ? ta_typeof(int32_t) : kind == TA_KIND_UINT32 ? ta_typeof(uint32_t) :  \
     kind == TA_KIND_INT64 ? ta_typeof(int64_t) : ta_typeof(uint64_t))

#define TA_COUNTED_MEMBER_(c, T, member, count, item)                                             \
    TA_ASSERT_(TA_IS_POINTER_(TA_MEMBER_IN_(ta_struct_, member)),                                 \
               "the member " TA_TEXT_(member) " has a count, and so must be a pointer");          \
    TA_POINTS_TO_(T, TA_MEMBER_IN_(ta_struct_, member))                                           \
    TA_ASSERT_(ta_points_ != 0,                                                                   \
               "the member " TA_TEXT_(member) " does not point to the items given for it");       \
    TA_ASSERT_(TA_INTEGER_OF_(TA_MEMBER_IN_(ta_struct_, count)) != 0,                             \
               "the count " TA_TEXT_(count) " must be an integer");                               \
    TA_ASSERT_(TA_EACH_C_(TA_NO_FALLBACK_, ~, TA_AFTER_ONE_ item) 1,                              \
               "the member " TA_TEXT_(member) " has a count, and so cannot have a TA_DEFAULT");   \
    TA_ASSERT_(TA_OWNERS_(c, offsetof(ta_struct_, count)) == 1,                                   \
               "the count " TA_TEXT_(count) " must serve one pointer, and be no field itself");   \
    TA_APART_(c, member)

#define TA_COUNT_TABLES_(S, item) TA_IF_FIELD_(item)(                                             \
    TA_EACH_C_(TA_COUNT_TABLE_, (S, TA_FIRST_ item, TA_SECOND_ item), TA_AFTER_ONE_ item))
#define TA_COUNT_TABLE_(c, option) TA_IF_OPTION_(count, option)(TA_COUNTED_NOW_(                  \
    TA_FIRST_ c, TA_JOIN_(TA_FIRST_ c, TA_THIRD_ c), TA_SECOND_ c, TA_THIRD_ c, TA_SECOND_ option))
#define TA_COUNTED_NOW_(S, name, T, member, count)                                                \
    enum { TA_GEN_(count_kind, name) = TA_INTEGER_OF_(TA_MEMBER_IN_(S, count)) };                 \
    TA_TABLE_(ta_field, TA_GEN_(count_field, name), TA_PADDED_(TA_TEXT_(count)),                  \
              sizeof(TA_TEXT_(count)) - 1,                                                        \
              (int32_t)offsetof(S, count) - (int32_t)offsetof(S, member),                         \
              TA_INTEGER_TABLE_((int)TA_GEN_(count_kind, name)), 0, NULL, NULL)                   \
    TA_TABLE_(ta_type, TA_COUNTED_TABLE_(name), TA_KIND_CUSTOM, TA_FLAG_DEEP | TA_FLAG_COUNTED,   \
              sizeof(void *), 1, "list", ta_typeof(T), &TA_GEN_(count_field, name), NULL, NULL,   \
              NULL)

/* The checks stand in a function that nothing calls, so that each member has a block of its own. */
#define TA_PICK_COUNTED_MEMBER_(c, option) TA_IF_OPTION_(count, option)(, TA_COUNTED_MEMBER_)
#define TA_EXISTING_MEMBER_(c, item) TA_IF_FIELD_(item)({                                         \
    TA_SECOND_(~ TA_EACH_C_(TA_PICK_COUNTED_MEMBER_, ~, TA_AFTER_ONE_ item), TA_PLAIN_MEMBER_)(   \
        c, TA_FIRST_ item, TA_SECOND_ item, TA_COUNT_OF_(item), item)})

#define TA_DEFINE_EXISTING_(S, ...)                                                               \
    TA_CHECKS_(S, TA_REQUIRE_ITEMS_("field", #S, S, __VA_ARGS__))                                 \
    TA_STORABLE_(S)                                                                               \
    TA_INLINE_ void TA_GEN_(check, S)(S *ta_any_ TA_UNUSED_)                                      \
    {                                                                                             \
        typedef S ta_struct_ TA_UNUSED_;                                                          \
        TA_EACH_A_(TA_EXISTING_MEMBER_, (S, (~ TA_EACH_B_(TA_LIST_MEMBER_, ~, S, __VA_ARGS__)),   \
                                         (~ TA_EACH_B_(TA_LIST_COUNT_, ~, S, __VA_ARGS__))),      \
                   S, __VA_ARGS__)                                                                \
    }                                                                                             \
    TA_EACH_B_(TA_COUNT_TABLES_, S, S, __VA_ARGS__)                                               \
    TA_FIELDS_(S, TA_EACH_B_(TA_PICK_FLAG_, ~, S, __VA_ARGS__) TA_FLAG_PARTIAL, S, __VA_ARGS__)   \
    TA_WRAP_LATE_(S)

/*
 * Enums. A value is (constant[, options...]), or a bare constant. TA_AS_WRITTEN_ turns each into
 * (ta_constant_, constant, "spelling", options...), and leaves the enum's own options as they are.
 *
 * An argument is not expanded where it is pasted. So the constants are handed on pasted to `e`,
 * which is empty, until they have been spelled. The list is filled up with TA_N_, which is dropped.
 */

#define TA_AS_WRITTEN_(...) ~ TA_FILL_(, ta_##__VA_ARGS__)
#define TA_FILL_(e, ...) TA_SPELL_ALL_(, e##__VA_ARGS__, TA_N_, TA_N_, TA_N_, TA_N_, TA_N_,       \
    TA_N_, TA_N_, TA_N_, TA_N_, TA_N_, TA_N_, TA_N_, TA_N_, TA_N_, TA_N_, TA_N_, TA_N_, TA_N_,    \
    TA_N_, TA_N_, TA_N_, TA_N_, TA_N_, TA_N_, TA_N_, TA_N_, TA_N_, TA_N_, TA_N_, TA_N_, TA_N_,    \
    TA_N_, TA_N_, TA_N_, TA_N_, TA_N_, TA_N_, TA_N_, TA_N_, TA_N_, TA_N_, TA_N_, TA_N_, TA_N_,    \
    TA_N_, TA_N_, TA_N_, TA_N_, TA_N_, TA_N_, TA_N_, TA_N_, TA_N_, TA_N_, TA_N_, TA_N_, TA_N_,    \
    TA_N_, TA_N_, TA_N_, TA_N_, TA_N_, TA_N_, TA_N_, TA_N_, TA_N_, TA_N_, TA_N_, TA_N_, ~)
#define TA_N_ (ta_no_value_, ~)
#define TA_SPELL_ALL_(e, type, _1, _2, _3, _4, _5, _6, _7, _8, _9, _10, _11, _12, _13, _14, _15,  \
    _16, _17, _18, _19, _20, _21, _22, _23, _24, _25, _26, _27, _28, _29, _30, _31, _32, _33,     \
    _34, _35, _36, _37, _38, _39, _40, _41, _42, _43, _44, _45, _46, _47, _48, _49, _50, _51,     \
    _52, _53, _54, _55, _56, _57, _58, _59, _60, _61, _62, _63, _64, _65, _66, _67, _68, _69,     \
    ...) TA_SPELL_(, e##_1) TA_SPELL_(, e##_2) TA_SPELL_(, e##_3) TA_SPELL_(, e##_4)              \
    TA_SPELL_(, e##_5) TA_SPELL_(, e##_6) TA_SPELL_(, e##_7) TA_SPELL_(, e##_8)                   \
    TA_SPELL_(, e##_9) TA_SPELL_(, e##_10) TA_SPELL_(, e##_11) TA_SPELL_(, e##_12)                \
    TA_SPELL_(, e##_13) TA_SPELL_(, e##_14) TA_SPELL_(, e##_15) TA_SPELL_(, e##_16)               \
    TA_SPELL_(, e##_17) TA_SPELL_(, e##_18) TA_SPELL_(, e##_19) TA_SPELL_(, e##_20)               \
    TA_SPELL_(, e##_21) TA_SPELL_(, e##_22) TA_SPELL_(, e##_23) TA_SPELL_(, e##_24)               \
    TA_SPELL_(, e##_25) TA_SPELL_(, e##_26) TA_SPELL_(, e##_27) TA_SPELL_(, e##_28)               \
    TA_SPELL_(, e##_29) TA_SPELL_(, e##_30) TA_SPELL_(, e##_31) TA_SPELL_(, e##_32)               \
    TA_SPELL_(, e##_33) TA_SPELL_(, e##_34) TA_SPELL_(, e##_35) TA_SPELL_(, e##_36)               \
    TA_SPELL_(, e##_37) TA_SPELL_(, e##_38) TA_SPELL_(, e##_39) TA_SPELL_(, e##_40)               \
    TA_SPELL_(, e##_41) TA_SPELL_(, e##_42) TA_SPELL_(, e##_43) TA_SPELL_(, e##_44)               \
    TA_SPELL_(, e##_45) TA_SPELL_(, e##_46) TA_SPELL_(, e##_47) TA_SPELL_(, e##_48)               \
    TA_SPELL_(, e##_49) TA_SPELL_(, e##_50) TA_SPELL_(, e##_51) TA_SPELL_(, e##_52)               \
    TA_SPELL_(, e##_53) TA_SPELL_(, e##_54) TA_SPELL_(, e##_55) TA_SPELL_(, e##_56)               \
    TA_SPELL_(, e##_57) TA_SPELL_(, e##_58) TA_SPELL_(, e##_59) TA_SPELL_(, e##_60)               \
    TA_SPELL_(, e##_61) TA_SPELL_(, e##_62) TA_SPELL_(, e##_63) TA_SPELL_(, e##_64)               \
    TA_SPELL_(, e##_65) TA_SPELL_(, e##_66) TA_SPELL_(, e##_67) TA_SPELL_(, e##_68)               \
    TA_SPELL_(, e##_69)

/* Whether x is a tuple is decided before it expands, since a constant may expand to (1 << 2). */
#define TA_SPELL_(e, x) TA_FIRST_(TA_SPELL_AS_(TA_OPENS_ e##x))(, e##x)
#define TA_OPENS_(...) ta_tuple_
#define TA_SPELL_AS_(...) TA_SPELL_AS_NOW_(__VA_ARGS__)
#define TA_SPELL_AS_NOW_(...) TA_SPELL_AS_##__VA_ARGS__
#define TA_SPELL_AS_ta_tuple_ TA_SPELL_TUPLE_,
#define TA_SPELL_AS_TA_OPENS_ TA_SPELL_BARE_,
#define TA_SPELL_TUPLE_(e, x) TA_TUPLE_VALUE_(TA_SPELLER_(TA_KEEP_ x) e##x, x)
#define TA_SPELLER_(...) TA_SECOND_(TA_ALONE_(__VA_ARGS__), TA_SPELL_FIRST_)
#define TA_SPELL_FIRST_(first, ...) #first
#define TA_ALONE_(...) TA_WHEN_(zero, TA_COUNT_(__VA_ARGS__))(~, TA_TEXT_NOW_)

/* A bare macro may also stand for an option, for a tuple, or for several values. */
#define TA_SPELL_BARE_(e, x) TA_BARE_VALUE_(#x, x)
#define TA_BARE_VALUE_(text, ...)                                                                 \
    TA_WHEN_(zero, TA_COUNT_(TA_UNWRAPPED_(__VA_ARGS__)))(, (ta_constant_, __VA_ARGS__, text))    \
    TA_UNLESS_(zero, TA_COUNT_(TA_UNWRAPPED_(__VA_ARGS__)))(                                      \
        TA_EACH_B_(TA_EXPANDED_VALUE_, ~, ~, __VA_ARGS__))
#define TA_UNWRAPPED_(...) TA_KEEP_ __VA_ARGS__
#define TA_EXPANDED_VALUE_(c, x) TA_EXPANDED_NOW_(TA_TUPLE_(x))
#define TA_EXPANDED_NOW_(item) TA_TUPLE_VALUE_(TA_TEXT_(TA_FIRST_ item), item)

/* A constant need not be a word that can be pasted, so a call is what tells an option from it. */
#define TA_TUPLE_VALUE_(text, item)                                                               \
    TA_SECOND_(TA_CALL_(TA_FIRST_ item), TA_NAMED_VALUE_)(text, item)
#define TA_CALL_(word) word()
#define ta_option_name() ~, TA_OPTION_VALUE_
#define ta_option_alias() ~, TA_OPTION_VALUE_
#define ta_option_flag() ~, TA_OPTION_VALUE_
#define ta_no_value_() ~, TA_DROP_
#define TA_OPTION_VALUE_(text, item) , item
#define TA_NAMED_VALUE_(text, item)                                                               \
    , (ta_constant_, TA_FIRST_ item, text TA_EACH_C_(TA_OPTION_VALUE_, ~, TA_KEEP_ item))

#define TA_EXISTING_VALUE_(E, item) TA_IF_FIELD_(item)(                                           \
    TA_ASSERT_(TA_EACH_C_(TA_IS_NAMED_, ~, TA_AFTER_TWO_ item)                                    \
               __builtin_strcmp(TA_THIRD_ item, ":") >= 0,                                        \
               "the constant " TA_THIRD_ item " is not a name, and so needs a TA_NAME");          \
    TA_ASSERT_((int64_t)(TA_SECOND_ item) == (int32_t)(E)(TA_SECOND_ item),                       \
               "the constant " TA_THIRD_ item " must fit its enum, and an int32_t");)
#define TA_IS_NAMED_(c, option) TA_IF_OPTION_(name, option)(1 ||)

#define TA_EXISTING_CHOICE_(E, item) TA_IF_FIELD_(item)({                                         \
    TA_EACH_C_(TA_PICK_PADDED_, ~, TA_AFTER_TWO_ item)                                            \
    &TA_PADDED_(TA_THIRD_ item)[TA_SCOPE_SIZE_(TA_THIRD_ item)],                                  \
    TA_EACH_C_(TA_PICK_NAME_SIZE_, ~, TA_AFTER_TWO_ item)                                         \
    sizeof(TA_THIRD_ item) - 1 - TA_SCOPE_SIZE_(TA_THIRD_ item),                                  \
    (int32_t)(TA_SECOND_ item), NULL, 0,                                                          \
    TA_EACH_C_(TA_PICK_ALIAS_, ~, TA_AFTER_TWO_ item) NULL, NULL},)

#define TA_EXISTING_ENUM_(E, ...)                                                                 \
    TA_ASSERT_(TA_INTEGER_(E) != 0, TA_TEXT_(E) " is not an enum");                               \
    TA_EACH_B_(TA_EXISTING_VALUE_, E, __VA_ARGS__)                                                \
    TA_ENUM_TABLES_(E, TA_EXACT_, TA_EXISTING_CHOICE_, TA_WITHOUT_FIRST_(__VA_ARGS__))
#define TA_WITHOUT_FIRST_(...) TA_AFTER_ONE_(__VA_ARGS__)

/* Custom types. */

#define TA_CONVERT_(space, call)                                                                  \
    TA_TRY_(return call, return ta_raw_conversion_thrown(space, ta_what_()))

#define TA_CUSTOM_(T, W, to, from)                                                                \
    TA_CHECKS_(T, TA_REQUIRE_TYPE_("encoding of " #T, W))                                         \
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
    TA_DEPTH_(T, TA_FLAG_DEEP) TA_SHAPE_(T, TA_KIND_CUSTOM, T)                                    \
    TA_DESCRIBE_(T, TA_KIND_CUSTOM, 0, sizeof(T), 0, TA_TEXT_(TA_UNTAGGED_(T)), ta_typeof(W),     \
                 NULL, NULL, NULL, &TA_GEN_(packing, T))                                          \
    TA_WRAP_EARLY_(T) TA_WRAP_LATE_(T)

/* clang-format on */

#endif
