/*
 * The machinery behind declare.h's types. Not part of the API: it only writes the tables of types.h
 * and inline functions that call detail/raw.h.
 *
 * An "item" is a parenthesised tuple: a field (type, name, options...) or an option
 * (ta_option_x, value). Lists of items open with one argument that is skipped. Generated names
 * start with ta_gen_, so that they cannot collide with a stub or a handler. Those that a compiler's
 * error shows start with ta_ and plain words: see checks.h.
 */
#ifndef TELLASK_DETAIL_TYPE_MACROS_H
#define TELLASK_DETAIL_TYPE_MACROS_H

#include <tellask/detail/checks.h>
#include <tellask/detail/each.h>
#include <tellask/detail/guards.h>

#ifndef __clang__
#pragma GCC system_header
#endif

/* clang-format off */

/* Tuples, names and choices. */

#define TA_KEEP_(...) __VA_ARGS__
#define TA_DROP_(...)
#define TA_TEXT_(x) TA_TEXT_NOW_(x)
#define TA_TEXT_NOW_(x) #x
#define TA_JOIN_(a, b) TA_JOIN_NOW_(a, b)
#define TA_JOIN_NOW_(a, b) a##_##b
#define TA_GEN_(what, name) TA_PREFIX_(ta_gen_##what##_, name)

/* Makes one identifier of a prefix and an expanded type. `struct point` gives `struct_point`. */
#define TA_PREFIX_(prefix, T) TA_PREFIX_SPLIT_(prefix, TA_TAG_##T, , T, ~)
#define TA_PREFIX_SPLIT_(...) TA_PREFIX_NOW_(__VA_ARGS__)
#define TA_PREFIX_NOW_(prefix, skipped, keyword, name, ...) prefix##keyword##name
#define TA_TAG_struct ~, struct_,
#define TA_TAG_union ~, union_,
#define TA_TAG_enum ~, enum_,
#define TA_UNTAGGED_(T) TA_THIRD_(TA_CAT_(TA_TAG_, T), , T)

#define TA_FIRST_(...) TA_FIRST_NOW_(__VA_ARGS__, ~)
#define TA_FIRST_NOW_(a, ...) a
#define TA_SECOND_(...) TA_SECOND_NOW_(__VA_ARGS__, ~)
#define TA_SECOND_NOW_(a, b, ...) b
#define TA_THIRD_(...) TA_THIRD_NOW_(__VA_ARGS__, ~)
#define TA_THIRD_NOW_(a, b, c, ...) c
#define TA_AFTER_ONE_(a, ...) __VA_ARGS__
#define TA_AFTER_TWO_(a, b, ...) __VA_ARGS__

/* TA_WHEN_(what, word)(code) keeps the code if TA_IS_what_word is defined below. */
#define TA_WHEN_(what, word) TA_SECOND_(TA_CAT_(TA_IS_##what##_, word), TA_DROP_)
#define TA_UNLESS_(what, word) TA_THIRD_(TA_CAT_(TA_IS_##what##_, word), TA_KEEP_, TA_KEEP_)
#define TA_YES_ ~, TA_KEEP_, TA_DROP_

#define TA_IS_void_void TA_YES_
#define TA_IS_ask_ta_ask_ TA_YES_
#define TA_IS_tell_ta_tell_ TA_YES_
#define TA_IS_flow_ta_flow_ TA_YES_
#define TA_IS_connect_connect TA_YES_
#define TA_IS_spawn_spawn TA_YES_
#define TA_IS_name_ta_option_name TA_YES_
#define TA_IS_alias_ta_option_alias TA_YES_
#define TA_IS_fallback_ta_option_fallback TA_YES_
#define TA_IS_flag_ta_option_flag TA_YES_
#define TA_IS_stop_ta_option_stop TA_YES_
#define TA_IS_start_ta_option_start TA_YES_
#define TA_IS_count_ta_option_count TA_YES_
#define TA_IS_also_ta_option_also TA_YES_
#define TA_IS_async_ta_option_async TA_YES_
#define TA_IS_async_start_ta_option_async_start TA_YES_
#define TA_IS_limit_ta_option_limit TA_YES_
#define TA_IS_for_actor_ta_option_start TA_YES_
#define TA_IS_for_actor_ta_option_async_start TA_YES_
#define TA_IS_durable_ta_option_durable TA_YES_
#define TA_IS_stores_all_ta_option_stores_all TA_YES_
#define TA_IS_stores_member_ta_option_stores_member TA_YES_
#define TA_IS_for_actor_ta_option_durable TA_YES_
#define TA_IS_for_actor_ta_option_stores_all TA_YES_
#define TA_IS_for_actor_ta_option_stores_member TA_YES_
#define TA_IS_for_actor_ta_option_stop TA_YES_
#define TA_IS_for_actor_ta_option_also TA_YES_
#define TA_IS_for_actor_ta_option_async TA_YES_
#define TA_IS_option_ta_option_limit TA_YES_
#define TA_IS_option_ta_option_name TA_YES_
#define TA_IS_option_ta_option_alias TA_YES_
#define TA_IS_option_ta_option_fallback TA_YES_
#define TA_IS_option_ta_option_flag TA_YES_

#define TA_IF_FIELD_(item) TA_UNLESS_(option, TA_FIRST_ item)
#define TA_IF_OPTION_(what, item) TA_WHEN_(what, TA_FIRST_ item)

/* Each of these is written before the value that holds when the option is absent. */
#define TA_PICK_NAME_(c, item) TA_IF_OPTION_(name, item)(1 ? TA_SECOND_ item :)
#define TA_PICK_NAME_SIZE_(c, item) TA_IF_OPTION_(name, item)(1 ? sizeof(TA_SECOND_ item) - 1 :)
#define TA_PICK_ALIAS_(c, item) TA_IF_OPTION_(alias, item)(1 ? TA_SECOND_ item :)
#define TA_PICK_FALLBACK_(name, item) TA_IF_OPTION_(fallback, item)(1 ? (const void *)&name :)
#define TA_PICK_FLAG_(c, item) TA_IF_OPTION_(flag, item)(TA_SECOND_ item |)

/* The name and the alias that a type's options give it. The skipped argument is its own name. */
#define TA_TYPE_NAME_(...)                                                                        \
    TA_EACH_B_(TA_PICK_NAME_, ~, __VA_ARGS__) TA_TEXT_(TA_UNTAGGED_(TA_FIRST_(__VA_ARGS__)))
#define TA_TYPE_ALIAS_(...) TA_EACH_B_(TA_PICK_ALIAS_, ~, __VA_ARGS__) NULL

/* A field's name is followed by zeros, so that the codecs can take it in one load. */
#define TA_PADDED_(text) text "\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0"
#define TA_PICK_PADDED_(c, item) TA_IF_OPTION_(name, item)(1 ? TA_PADDED_(TA_SECOND_ item) :)

/* What every type brings with it. */

/* Beside the flags of its table, a type may be exact: it then describes no look-alike member. */
#define TA_EXACT_ 0x10000
#define TA_DEPTH_(T, flag) enum { TA_GEN_(deep, T) = (flag) };
#define TA_DEEP_(T) ((int)TA_GEN_(deep, T) & ~TA_EXACT_)
#define TA_IS_EXACT_(T) (((int)TA_GEN_(deep, T) & TA_EXACT_) != 0)

#define TA_DESCRIBE_(T, kind, flags, size, count, name, item, fields, interface, alias, packing)  \
    TA_TABLE_(ta_type, TA_GEN_(type, T), kind, TA_DEEP_(T) | (flags), size,                       \
              count, name, item, fields, interface, alias, packing)

/* A type's shape lets the compiler follow it to its items. A type without items leads to itself. */
#define TA_SHAPE_OF_(T) struct TA_GEN_(shape, T)
#define TA_SHAPE_(T, kind, Item)                                                                  \
    TA_SHAPE_OF_(T) { T *ta_value_; TA_SHAPE_OF_(Item) *ta_item_; char ta_kind_[kind + 1]; };

#define TA_SHAPED_(T, kind, deep, name, item, Item)                                               \
    TA_DEPTH_(T, deep) TA_SHAPE_(T, kind, Item)                                                   \
    TA_DESCRIBE_(T, kind, 0, sizeof(T), 0, name, item, NULL, NULL, NULL, NULL)
#define TA_SIMPLE_(T, kind, deep, name, item) TA_SHAPED_(T, kind, deep, name, item, T)

/*
 * N is T as one identifier. It is made once, because these macros take much of the compile time.
 * Only a future's id is ever set. The other members tell ta_wait the type, and its size plus 1.
 */
#define TA_HANDLES_(T, N, size)                                                                   \
    typedef union ta_future_##N {                                                                 \
        ta_handle id, must_be_a_future_, must_be_a_future_or_stream_;                             \
        T *must_be_a_future_of_;                                                                  \
        T const *fallback_;                                                                       \
        char (*size_)[size + 1];                                                                  \
    } ta_future_##N;                                                                              \
    typedef union ta_promise_##N {                                                                \
        ta_handle id, must_be_a_promise_or_sink_, must_be_a_promise_sink_or_topic_;               \
        ta_future_##N source_;                                                                    \
    } ta_promise_##N;                                                                             \
    TA_SIMPLE_(ta_promise_##N, TA_KIND_PROMISE, TA_FLAG_PROMISES, "promise", NULL)                \
    TA_INLINE_ ta_future_##N ta_gen_future_##N(ta_handle ta_id_)                                  \
    {                                                                                             \
        ta_future_##N ta_made_ = {ta_id_};                                                        \
        return ta_made_;                                                                          \
    }

/* Likewise: the other members give the types that go with these. */
#define TA_STREAMS_(T, N)                                                                         \
    typedef union ta_stream_##N {                                                                 \
        ta_handle id, must_be_a_future_or_stream_;                                                \
        ta_future_##N must_be_a_stream_;                                                          \
    } ta_stream_##N;                                                                              \
    typedef union ta_sink_##N {                                                                   \
        ta_handle id, must_be_a_promise_or_sink_, must_be_a_promise_sink_or_topic_,               \
            must_be_a_sink_or_topic_, must_be_a_ref_sink_or_topic_;                               \
        ta_stream_##N source_;                                                                    \
    } ta_sink_##N;                                                                                \
    typedef union ta_topic_##N {                                                                  \
        ta_handle id, must_be_a_promise_sink_or_topic_, must_be_a_sink_or_topic_,                 \
            must_be_a_ref_sink_or_topic_;                                                         \
        ta_sink_##N must_be_a_topic_;                                                             \
    } ta_topic_##N;                                                                               \
    TA_SIMPLE_(ta_sink_##N, TA_KIND_PROMISE, TA_FLAG_PROMISES, "sink", NULL)                      \
    TA_SIMPLE_(ta_stream_##N, TA_KIND_STREAM, TA_FLAG_HANDLES | TA_FLAG_STREAMS, "stream",        \
               &ta_gen_type_##N)                                                                  \
    TA_INLINE_ int ta_push_##N(ta_ctx *ta_cx_, const ta_type *ta_as_,                             \
                               ta_sink_##N ta_to_, T ta_value_)                                   \
    {                                                                                             \
        return ta_raw_push(ta_cx_, ta_to_.id, ta_as_, &ta_value_);                                \
    }

/* The core library handles results untyped, and compiles much faster without these wrappers. */
#ifdef TA_CORE_
#define TA_RESULT_(T)
#else
#define TA_RESULT_(T) TA_RESULT_AS_(T, TA_PREFIX_(, T))
#define TA_RESULT_AS_(T, N) TA_RESULT_NOW_(T, N)
#define TA_RESULT_NOW_(T, N)                                                                      \
    TA_HANDLES_(T, N, sizeof(T))                                                                  \
    TA_STREAMS_(T, N)                                                                             \
    TA_INLINE_ int ta_reply_##N(ta_ctx *ta_cx_, const ta_type *ta_as_,                            \
                                ta_promise_##N ta_to_, T ta_value_)                               \
    {                                                                                             \
        return ta_raw_reply(ta_cx_, ta_to_.id, ta_as_, &ta_value_);                               \
    }                                                                                             \
    TA_INLINE_ T *ta_gen_keep_##N(ta_ctx *ta_cx_, T ta_value_)                                    \
    {                                                                                             \
        return (T *)ta_raw_keep(ta_cx_, &ta_gen_type_##N, &ta_value_);                            \
    }                                                                                             \
    TA_INLINE_ bool ta_gen_equal_##N(T const *ta_one_, T const *ta_other_)                        \
    {                                                                                             \
        return ta_raw_equal(&ta_gen_type_##N, ta_one_, ta_other_);                                \
    }                                                                                             \
    TA_INLINE_ void *ta_gen_address_##N(T const *ta_value_)                                       \
    {                                                                                             \
        union { T const *given; void *bare; } ta_both_ = {ta_value_};                             \
        return ta_both_.bare;                                                                     \
    }
#endif

/* The wrappers that need only T's name, and those that need its layout. */
#define TA_WRAP_LIST_(T)                                                                          \
    typedef struct ta_list(T) { T const *items; size_t count; } ta_list(T);                       \
    TA_SHAPED_(ta_list(T), TA_KIND_LIST, TA_FLAG_DEEP, "list", ta_typeof(T), T)                   \
    TA_RESULT_(ta_list(T))

#define TA_WRAP_EARLY_(T) TA_WRAP_POINTERS_(T, T, 0)
#define TA_WRAP_POINTERS_(T, Target, exact)                                                       \
    typedef Target *ta_pointer(T);                                                                \
    TA_SIMPLE_(ta_pointer(T), TA_KIND_POINTER, TA_FLAG_DEEP | exact, "pointer", ta_typeof(T))     \
    TA_RESULT_(ta_pointer(T))                                                                     \
    TA_WRAP_LIST_(T)                                                                              \
    TA_WRAP_LIST_(ta_pointer(T))

#define TA_WRAP_LATE_(T)                                                                          \
    typedef struct ta_optional(T) { T value; bool present; } ta_optional(T);                      \
    TA_SIMPLE_(ta_optional(T), TA_KIND_OPTIONAL, TA_DEEP_(T), "optional", ta_typeof(T))           \
    TA_RESULT_(ta_optional(T))                                                                    \
    TA_RESULT_(T)

#define TA_BUILT_IN_(T, kind, deep, name)                                                         \
    TA_SIMPLE_(T, kind, deep, name, NULL) TA_WRAP_EARLY_(T) TA_WRAP_LATE_(T)

/* Fields, for structs, parameters and captures alike. */

#define TA_MEMBER_(c, item) TA_IF_FIELD_(item)(TA_FIRST_ item TA_SECOND_ item;)
#define TA_PARAMETER_(c, item) TA_IF_FIELD_(item)(, TA_FIRST_ item TA_SECOND_ item c)
#define TA_PARAMETER_TYPE_(c, item) TA_IF_FIELD_(item)(, TA_FIRST_ item)
#define TA_INITIALIZER_(c, item) TA_IF_FIELD_(item)(TA_SECOND_ item,)
#define TA_ARGUMENT_(from, item) TA_IF_FIELD_(item)(, (from)->TA_SECOND_ item)
#define TA_ONE_MORE_(c, item) TA_IF_FIELD_(item)(1 +)
#define TA_FIELD_DEPTH_(c, item) TA_IF_FIELD_(item)(TA_DEEP_(TA_FIRST_ item) |)

#define TA_FALLBACK_NAME_(S, item) TA_GEN_(fallback, TA_JOIN_(S, TA_SECOND_ item))
#define TA_FALLBACK_(c, option) TA_IF_OPTION_(fallback, option)(                                  \
    static TA_FIRST_ c const TA_SECOND_ c TA_UNUSED_ = TA_AFTER_ONE_ option;)
#define TA_FALLBACKS_(S, item) TA_IF_FIELD_(item)(                                                \
    TA_EACH_C_(TA_FALLBACK_, (TA_FIRST_ item, TA_FALLBACK_NAME_(S, item)), TA_AFTER_ONE_ item))

/* Only TA_EXISTING defines this table. Elsewhere the compiler names it. */
#define TA_COUNTED_TABLE_(name) TA_GEN_(count_must_be_in_TA_EXISTING, name)
#define TA_PICK_COUNTED_(name, item) TA_IF_OPTION_(count, item)(1 ? &TA_COUNTED_TABLE_(name) :)

#define TA_FIELD_(S, item) TA_IF_FIELD_(item)({                                                   \
    TA_EACH_C_(TA_PICK_PADDED_, ~, TA_AFTER_ONE_ item) TA_PADDED_(TA_TEXT_(TA_SECOND_ item)),     \
    TA_EACH_C_(TA_PICK_NAME_SIZE_, ~, TA_AFTER_ONE_ item) sizeof(TA_TEXT_(TA_SECOND_ item)) - 1,  \
    offsetof(S, TA_SECOND_ item),                                                                 \
    TA_EACH_C_(TA_PICK_COUNTED_, TA_JOIN_(S, TA_SECOND_ item), TA_AFTER_ONE_ item)                \
    ta_typeof(TA_FIRST_ item),                                                                    \
    TA_EACH_C_(TA_PICK_FLAG_, ~, TA_AFTER_ONE_ item) 0,                                           \
    TA_EACH_C_(TA_PICK_ALIAS_, ~, TA_AFTER_ONE_ item) NULL,                                       \
    TA_EACH_C_(TA_PICK_FALLBACK_, TA_FALLBACK_NAME_(S, item), TA_AFTER_ONE_ item) NULL},)

/* The tables of the C struct S. The skipped argument of the items is its name on the wire. */
#define TA_FIELDS_(S, flags, ...)                                                                 \
    TA_ASSERT_(TA_EACH_B_(TA_ONE_MORE_, ~, __VA_ARGS__) 0 <= TA_MAX_FIELDS,                       \
               "a struct or method has room for 64 fields");                                      \
    TA_EACH_B_(TA_FALLBACKS_, S, __VA_ARGS__)                                                     \
    static const ta_field TA_GEN_(fields, S)[] TA_UNUSED_ = {                                     \
        TA_EACH_B_(TA_FIELD_, S, __VA_ARGS__) TA_ZERO_};                                          \
    TA_DEPTH_(S, TA_EACH_B_(TA_FIELD_DEPTH_, ~, __VA_ARGS__)                                      \
                 ((flags) & TA_FLAG_PARTIAL ? TA_EXACT_ : 0))                                     \
    TA_DESCRIBE_(S, TA_KIND_STRUCT, flags, sizeof(S), TA_EACH_B_(TA_ONE_MORE_, ~, __VA_ARGS__) 0, \
                 TA_TYPE_NAME_(__VA_ARGS__), NULL, TA_GEN_(fields, S), NULL,                      \
                 TA_TYPE_ALIAS_(__VA_ARGS__), NULL)

/* A struct that users never see, and that may have no fields. */
#define TA_BUNDLE_(S, flags, ...)                                                                 \
    typedef struct S { TA_EACH_B_(TA_MEMBER_, ~, __VA_ARGS__) char ta_end_; } S;                  \
    TA_FIELDS_(S, flags, __VA_ARGS__)

/* The compiler names one of these constants when a variant's alternative has none. */
#define TA_MUST_BE_STRUCT_(S) TA_GEN_(alternative_must_be_a_struct, S)
#define TA_ANNOUNCE_(S) TA_ANNOUNCE_AS_(S, S)
#define TA_ANNOUNCE_AS_(S, Target)                                                                \
    TA_AHEAD_(ta_type, TA_GEN_(type, S)) TA_SHAPE_(S, TA_KIND_STRUCT, S)                          \
    TA_WRAP_POINTERS_(S, Target, TA_EXACT_)                                                       \
    enum { TA_MUST_BE_STRUCT_(S), TA_MUST_BE_STRUCT_(ta_pointer(S)) };

#define TA_DECLARE_(S)                                                                            \
    TA_CAT_(TA_FORWARD_, TA_SECOND_(TA_CAT_(TA_TAG_, S), name_))(S) TA_ANNOUNCE_(S)
#define TA_FORWARD_name_(S) typedef struct S S;
#define TA_FORWARD_struct_(S) S;

#define TA_DEFINE_(S, ...)                                                                        \
    TA_CHECKS_(S, TA_REQUIRE_ITEMS_("field", #S, S, __VA_ARGS__))                                 \
    struct S { TA_EACH_B_(TA_MEMBER_, ~, S, __VA_ARGS__) };                                       \
    TA_FIELDS_(S, TA_EACH_B_(TA_PICK_FLAG_, ~, S, __VA_ARGS__) 0, S, __VA_ARGS__)                 \
    TA_ASSERT_(!(TA_DEEP_(S) & TA_FLAG_STREAMS), "a stream can be a parameter, but no field");    \
    TA_WRAP_LATE_(S)

/* Variants. */

#define TA_CASE_(V, item) TA_IF_FIELD_(item)(, TA_JOIN_(V, TA_SECOND_ item))
#define TA_ALTERNATIVE_(V, item) TA_IF_FIELD_(item)({                                             \
    TA_PADDED_(TA_TEXT_(TA_SECOND_ item)), sizeof(TA_TEXT_(TA_SECOND_ item)) - 1,                 \
    offsetof(V, as), ta_typeof(TA_FIRST_ item), 0 * TA_MUST_BE_STRUCT_(TA_FIRST_ item), NULL,     \
    NULL},)

#define TA_DEFINE_VARIANT_(V, ...)                                                                \
    TA_CHECKS_(V, TA_REQUIRE_ITEMS_("alternative", #V, V, __VA_ARGS__))                           \
    typedef enum V##_kind { V##_none TA_EACH_B_(TA_CASE_, V, V, __VA_ARGS__) } V##_kind;          \
    TA_ASSERT_(sizeof(V##_kind) == sizeof(int32_t), "an enum must be 32 bits wide");              \
    struct V { V##_kind kind; union { TA_EACH_B_(TA_MEMBER_, ~, V, __VA_ARGS__) } as; };          \
    static const ta_field TA_GEN_(fields, V)[] TA_UNUSED_ = {                                     \
        TA_EACH_B_(TA_ALTERNATIVE_, V, V, __VA_ARGS__)};                                          \
    TA_DEPTH_(V, TA_FLAG_DEEP)                                                                    \
    TA_DESCRIBE_(V, TA_KIND_VARIANT, TA_EACH_B_(TA_PICK_FLAG_, ~, V, __VA_ARGS__) 0, sizeof(V),   \
                 sizeof TA_GEN_(fields, V) / sizeof(ta_field), TA_TYPE_NAME_(V, __VA_ARGS__),     \
                 NULL, TA_GEN_(fields, V), NULL, NULL, NULL)                                      \
    TA_WRAP_LATE_(V)

/* Enums. A bare name becomes (name), so that every value is (name[, number[, options...]]). */

#define TA_PAREN_(...) TA_YES_
#define TA_TUPLE_(x) TA_SECOND_(TA_PAREN_ x, TA_DROP_)(x)                                         \
                     TA_THIRD_(TA_PAREN_ x, TA_KEEP_, TA_KEEP_)((x))
#define TA_IS_zero_0 TA_YES_
#define TA_IF_NUMBERED_(item) TA_UNLESS_(zero, TA_COUNT_ item)

#define TA_CONSTANT_(E, x) TA_CONSTANT_NOW_(E, TA_TUPLE_(x))
#define TA_CONSTANT_NOW_(E, item) TA_IF_FIELD_(item)(                                             \
    TA_JOIN_(E, TA_FIRST_ item) TA_IF_NUMBERED_(item)(= TA_SECOND_ item),)
#define TA_CONSTANT_OPTIONS_(pick, item)                                                          \
    TA_IF_NUMBERED_(item)(TA_EACH_C_(pick, ~, TA_AFTER_ONE_ item))
#define TA_CHOICE_(E, x) TA_CHOICE_NOW_(E, TA_TUPLE_(x))
#define TA_CHOICE_NOW_(E, item) TA_IF_FIELD_(item)({                                              \
    TA_CONSTANT_OPTIONS_(TA_PICK_PADDED_, item) TA_PADDED_(TA_TEXT_(TA_FIRST_ item)),             \
    TA_CONSTANT_OPTIONS_(TA_PICK_NAME_SIZE_, item) sizeof(TA_TEXT_(TA_FIRST_ item)) - 1,          \
    TA_JOIN_(E, TA_FIRST_ item), NULL, 0, TA_CONSTANT_OPTIONS_(TA_PICK_ALIAS_, item) NULL, NULL},)
#define TA_ENUM_OPTION_(pick, x) pick(~, TA_TUPLE_(x))

#define TA_ENUM_(E, ...)                                                                          \
    typedef enum E { TA_EACH_B_(TA_CONSTANT_, E, ~, __VA_ARGS__) } E;                             \
    TA_ASSERT_(sizeof(E) == sizeof(int32_t), "an enum must be 32 bits wide");                     \
    TA_ENUM_TABLES_(E, 0, TA_CHOICE_, __VA_ARGS__)

#define TA_ENUM_TABLES_(E, exact, choice, ...)                                                    \
    static const ta_field TA_GEN_(fields, E)[] TA_UNUSED_ = {                                     \
        TA_EACH_B_(choice, E, ~, __VA_ARGS__)};                                                   \
    TA_DEPTH_(E, exact) TA_SHAPE_(E, TA_KIND_ENUM, E)                                             \
    TA_DESCRIBE_(E, TA_KIND_ENUM, TA_EACH_B_(TA_ENUM_OPTION_, TA_PICK_FLAG_, ~, __VA_ARGS__) 0,   \
                 sizeof(E), sizeof TA_GEN_(fields, E) / sizeof(ta_field),                         \
                 TA_EACH_B_(TA_ENUM_OPTION_, TA_PICK_NAME_, ~, __VA_ARGS__)                       \
                 TA_TEXT_(TA_UNTAGGED_(E)), NULL, TA_GEN_(fields, E), NULL, NULL, NULL)           \
    TA_WRAP_EARLY_(E) TA_WRAP_LATE_(E)

/* Containers with names of their own. */

#define TA_HOLDER_(S, kind, deep, name, item, Item, members)                                      \
    typedef struct S { members } S;                                                               \
    TA_SHAPED_(S, kind, deep, name, item, Item) TA_WRAP_EARLY_(S) TA_WRAP_LATE_(S)

#define TA_MAP_(M, entry, K, V)                                                                   \
    TA_CHECKS_(M, TA_REQUIRE_TYPE_("key of " #M, K) TA_REQUIRE_TYPE_("value of " #M, V))          \
    typedef struct entry { K key; V value; } entry;                                               \
    TA_FIELDS_(entry, 0, entry, (K, key), (V, value)) TA_SHAPE_(entry, TA_KIND_STRUCT, entry)     \
    TA_HOLDER_(M, TA_KIND_MAP, TA_FLAG_DEEP, "map", ta_typeof(entry), entry,                      \
               const entry *items; size_t count;)

#define TA_SET_(S, T)                                                                             \
    TA_CHECKS_(S, TA_REQUIRE_TYPE_("item of " #S, T))                                             \
    TA_HOLDER_(S, TA_KIND_SET, TA_FLAG_DEEP, "set", ta_typeof(T), T,                              \
               T const *items; size_t count;)
#define TA_ARRAY_(S, T, length)                                                                   \
    TA_CHECKS_(S, TA_REQUIRE_TYPE_("item of " #S, T))                                             \
    TA_HOLDER_(S, TA_KIND_ARRAY, TA_DEEP_(T) & (TA_FLAG_DEEP | TA_FLAG_HANDLES), "array",         \
               ta_typeof(T), T, T items[length];)
#define TA_CHARS_(S, size) TA_HOLDER_(S, TA_KIND_CHARS, 0, "string", NULL, S, char text[size];)

/* A named wrapper takes its kind and its item from the TA_NAME_ macros. */
#define TA_NAMED_(name, wrapper, kind, T)                                                         \
    TA_CHECKS_(name, TA_REQUIRE_TYPE_("item of " #name, T))                                       \
    typedef wrapper name;                                                                         \
    TA_SHAPED_(name, kind, TA_DEEP_(wrapper), TA_TEXT_(name), ta_typeof(T), T)                    \
    TA_WRAP_EARLY_(name) TA_WRAP_LATE_(name)
#define TA_NAME_ta_list(T) ta_list(T), TA_KIND_LIST, T
#define TA_NAME_ta_optional(T) ta_optional(T), TA_KIND_OPTIONAL, T
#define TA_NAME_ta_pointer(T) ta_pointer(T), TA_KIND_POINTER, T
#define TA_TYPEDEF_(name, ...) TA_NAMED_(name, __VA_ARGS__)

/* clang-format on */

#endif
