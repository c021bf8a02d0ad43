/*
 * The machinery behind declare.h. Not part of the API: it only writes the tables of types.h and
 * inline functions that call detail/raw.h.
 *
 * An "item" is a parenthesised tuple: a field (type, name, options...) or an option
 * (ta_option_x, value). Lists of items open with one argument that is skipped. Generated names
 * start with ta_gen_, so that they cannot collide with a stub or a handler.
 */
#ifndef TELLASK_DETAIL_MACROS_H
#define TELLASK_DETAIL_MACROS_H

#include <tellask/detail/each.h>
#include <tellask/detail/raw.h>

/* clang-format off */

/* Tuples, names and choices. */

#define TA_KEEP_(...) __VA_ARGS__
#define TA_DROP_(...)
#define TA_TEXT_(x) TA_TEXT_NOW_(x)
#define TA_TEXT_NOW_(x) #x
#define TA_JOIN_(a, b) TA_JOIN_NOW_(a, b)
#define TA_JOIN_NOW_(a, b) a##_##b
#define TA_GEN_(what, name) TA_CAT_(ta_gen_##what##_, name)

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
#define TA_IS_connect_connect TA_YES_
#define TA_IS_spawn_spawn TA_YES_
#define TA_IS_name_ta_option_name TA_YES_
#define TA_IS_alias_ta_option_alias TA_YES_
#define TA_IS_fallback_ta_option_fallback TA_YES_
#define TA_IS_flag_ta_option_flag TA_YES_
#define TA_IS_stop_ta_option_stop TA_YES_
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

/* What every type brings with it. */

#define TA_DEPTH_(T, flag) enum { TA_GEN_(deep, T) = (flag) };
#define TA_DEEP_(T) ((int)TA_GEN_(deep, T))

#define TA_DESCRIBE_(T, kind, flags, size, count, name, item, fields, interface)                  \
    TA_TABLE_(ta_type, TA_GEN_(type, T), sizeof(ta_type), kind, TA_DEEP_(T) | (flags), size,      \
              count, name, item, fields, interface)

#define TA_SIMPLE_(T, kind, deep, name, item)                                                     \
    TA_DEPTH_(T, deep)                                                                            \
    TA_DESCRIBE_(T, kind, 0, sizeof(T), 0, name, item, NULL, NULL)

/* Only a future's id is ever set. The other members tell ta_wait the type, and its size plus 1. */
#define TA_HANDLES_(T, size)                                                                      \
    typedef struct ta_promise(T) { ta_handle id; } ta_promise(T);                                 \
    typedef union ta_future(T) { ta_handle id; T *type_; char (*size_)[size + 1]; } ta_future(T); \
    TA_SIMPLE_(ta_promise(T), TA_KIND_PROMISE, TA_FLAG_PROMISES, "promise", NULL)                 \
    TA_INLINE_ ta_future(T) TA_GEN_(future, T)(ta_handle ta_id_)                                  \
    {                                                                                             \
        ta_future(T) ta_made_ = {ta_id_};                                                         \
        return ta_made_;                                                                          \
    }

#define TA_RESULT_(T)                                                                             \
    TA_HANDLES_(T, sizeof(T))                                                                     \
    TA_INLINE_ int TA_GEN_(reply, T)(ta_ctx *ta_cx_, ta_promise(T) ta_to_, T ta_value_)           \
    {                                                                                             \
        return ta_raw_reply(ta_cx_, ta_to_.id, ta_typeof(T), &ta_value_);                         \
    }                                                                                             \
    TA_INLINE_ T *TA_GEN_(keep, T)(ta_ctx *ta_cx_, T ta_value_)                                   \
    {                                                                                             \
        return (T *)ta_raw_keep(ta_cx_, ta_typeof(T), &ta_value_);                                \
    }                                                                                             \
    TA_INLINE_ int TA_GEN_(encode, T)(struct ta_codec *ta_codec_, T const *ta_value_,             \
                                      ta_bytes *ta_out_)                                          \
    {                                                                                             \
        return ta_raw_encode(ta_codec_, ta_typeof(T), ta_value_, ta_out_);                        \
    }

/* The wrappers that need only T's name, and those that need its layout. */
#define TA_WRAP_EARLY_(T)                                                                         \
    typedef struct ta_list(T) { T const *items; size_t count; } ta_list(T);                       \
    TA_SIMPLE_(ta_list(T), TA_KIND_LIST, TA_FLAG_DEEP, "list", ta_typeof(T))                      \
    TA_RESULT_(ta_list(T))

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

#define TA_FIELD_(S, item) TA_IF_FIELD_(item)({                                                   \
    TA_EACH_C_(TA_PICK_NAME_, ~, TA_AFTER_ONE_ item) TA_TEXT_(TA_SECOND_ item),                   \
    TA_EACH_C_(TA_PICK_NAME_SIZE_, ~, TA_AFTER_ONE_ item) sizeof(TA_TEXT_(TA_SECOND_ item)) - 1,  \
    offsetof(S, TA_SECOND_ item), ta_typeof(TA_FIRST_ item),                                      \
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
    TA_DEPTH_(S, TA_EACH_B_(TA_FIELD_DEPTH_, ~, __VA_ARGS__) 0)                                   \
    TA_DESCRIBE_(S, TA_KIND_STRUCT, flags, sizeof(S), TA_EACH_B_(TA_ONE_MORE_, ~, __VA_ARGS__) 0, \
                 TA_EACH_B_(TA_PICK_NAME_, ~, __VA_ARGS__) TA_TEXT_(TA_FIRST_(__VA_ARGS__)),      \
                 NULL, TA_GEN_(fields, S), NULL)

/* A struct that users never see, and that may have no fields. */
#define TA_BUNDLE_(S, flags, ...)                                                                 \
    typedef struct S { TA_EACH_B_(TA_MEMBER_, ~, __VA_ARGS__) char ta_end_; } S;                  \
    TA_FIELDS_(S, flags, __VA_ARGS__)

#define TA_DECLARE_(S) typedef struct S S; TA_AHEAD_(ta_type, TA_GEN_(type, S)) TA_WRAP_EARLY_(S)

#define TA_DEFINE_(S, ...)                                                                        \
    struct S { TA_EACH_B_(TA_MEMBER_, ~, S, __VA_ARGS__) };                                       \
    TA_FIELDS_(S, TA_EACH_B_(TA_PICK_FLAG_, ~, S, __VA_ARGS__) 0, S, __VA_ARGS__)                 \
    TA_WRAP_LATE_(S)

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
    TA_CONSTANT_OPTIONS_(TA_PICK_NAME_, item) TA_TEXT_(TA_FIRST_ item),                           \
    TA_CONSTANT_OPTIONS_(TA_PICK_NAME_SIZE_, item) sizeof(TA_TEXT_(TA_FIRST_ item)) - 1,          \
    TA_JOIN_(E, TA_FIRST_ item), NULL, 0, TA_CONSTANT_OPTIONS_(TA_PICK_ALIAS_, item) NULL, NULL},)
#define TA_ENUM_OPTION_(pick, x) pick(~, TA_TUPLE_(x))

#define TA_ENUM_(E, ...)                                                                          \
    typedef enum E { TA_EACH_B_(TA_CONSTANT_, E, ~, __VA_ARGS__) } E;                             \
    TA_ASSERT_(sizeof(E) == sizeof(int32_t), "an enum must be 32 bits wide");                     \
    static const ta_field TA_GEN_(fields, E)[] TA_UNUSED_ = {                                     \
        TA_EACH_B_(TA_CHOICE_, E, ~, __VA_ARGS__)};                                               \
    TA_DEPTH_(E, 0)                                                                               \
    TA_DESCRIBE_(E, TA_KIND_ENUM, 0, sizeof(E), sizeof TA_GEN_(fields, E) / sizeof(ta_field),     \
                 TA_EACH_B_(TA_ENUM_OPTION_, TA_PICK_NAME_, ~, __VA_ARGS__) TA_TEXT_(E), NULL,    \
                 TA_GEN_(fields, E), NULL)                                                        \
    TA_WRAP_EARLY_(E) TA_WRAP_LATE_(E)

/* Maps, and names for wrapped types. */

#define TA_MAP_(M, entry, K, V)                                                                   \
    typedef struct entry { K key; V value; } entry;                                               \
    TA_FIELDS_(entry, 0, entry, (K, key), (V, value))                                             \
    typedef struct M { const entry *items; size_t count; } M;                                     \
    TA_SIMPLE_(M, TA_KIND_MAP, TA_FLAG_DEEP, "map", ta_typeof(entry))                             \
    TA_WRAP_EARLY_(M) TA_WRAP_LATE_(M)

/* A list and an optional take their wrapper's kind and item from these two. */
#define TA_NAMED_(name, wrapper, kind, T)                                                         \
    typedef wrapper name;                                                                         \
    TA_SIMPLE_(name, kind, TA_DEEP_(wrapper), TA_TEXT_(name), ta_typeof(T))                       \
    TA_WRAP_EARLY_(name) TA_WRAP_LATE_(name)
#define TA_NAME_ta_list(T) ta_list(T), TA_KIND_LIST, T
#define TA_NAME_ta_optional(T) ta_optional(T), TA_KIND_OPTIONAL, T
#define TA_TYPEDEF_(name, ...) TA_NAMED_(name, __VA_ARGS__)

/* Interfaces. A method is (ta_ask_ or ta_tell_, result, name, items...). */

#define TA_METHODS_(I) ~ I##_METHODS
#define TA_ITEMS_(m) TA_AFTER_TWO_ m
#define TA_MEMBER_OF_(I, m) TA_JOIN_(I, TA_THIRD_ m)
#define TA_ARGUMENTS_(I, m) TA_GEN_(arguments, TA_MEMBER_OF_(I, m))
#define TA_IF_ASK_(m) TA_WHEN_(ask, TA_FIRST_ m)
#define TA_IF_TELL_(m) TA_UNLESS_(ask, TA_FIRST_ m)

/* TA_IF_FREE_(word, I)(code) keeps the code unless I has a method named `word`. */
#define TA_TAKES_connect(c, m) TA_WHEN_(connect, TA_THIRD_ m)(, TA_DROP_)
#define TA_TAKES_spawn(c, m) TA_WHEN_(spawn, TA_THIRD_ m)(, TA_DROP_)
#define TA_IF_FREE_(word, I) TA_SECOND_(~ TA_EACH_A_(TA_TAKES_##word, ~, TA_METHODS_(I)), TA_KEEP_)

#define TA_REFERENCE_(I, interface)                                                               \
    typedef struct ta_ref(I) { ta_handle id; } ta_ref(I);                                         \
    TA_DEPTH_(ta_ref(I), 0)                                                                       \
    TA_DESCRIBE_(ta_ref(I), TA_KIND_REF, 0, sizeof(ta_handle), 0, "ref", NULL, NULL, interface)   \
    TA_WRAP_EARLY_(ta_ref(I)) TA_WRAP_LATE_(ta_ref(I))                                            \
    TA_INLINE_ ta_ref(I) TA_GEN_(ref, I)(ta_handle ta_id_)                                        \
    {                                                                                             \
        ta_ref(I) ta_made_ = {ta_id_};                                                            \
        return ta_made_;                                                                          \
    }

#define TA_DECLARE_INTERFACE_(I)                                                                  \
    TA_AHEAD_(ta_interface, TA_GEN_(interface, I)) TA_REFERENCE_(I, &TA_GEN_(interface, I))

#define TA_INDEX_(I, m) TA_GEN_(index, TA_MEMBER_OF_(I, m)),
#define TA_METHOD_ADDRESS_(I, m) &TA_GEN_(method, TA_MEMBER_OF_(I, m)),

#define TA_METHOD_(I, m)                                                                          \
    TA_BUNDLE_(TA_ARGUMENTS_(I, m), TA_FLAG_ARGUMENTS, TA_ITEMS_(m))                              \
    TA_TABLE_(ta_method, TA_GEN_(method, TA_MEMBER_OF_(I, m)), sizeof(ta_method),                 \
        TA_IF_ASK_(m)(TA_METHOD_ASK) TA_IF_TELL_(m)(TA_METHOD_TELL),                              \
        TA_EACH_B_(TA_PICK_FLAG_, ~, TA_ITEMS_(m)) 0, TA_GEN_(index, TA_MEMBER_OF_(I, m)),        \
        TA_EACH_B_(TA_PICK_NAME_SIZE_, ~, TA_ITEMS_(m)) sizeof(TA_TEXT_(TA_THIRD_ m)) - 1,        \
        TA_EACH_B_(TA_PICK_NAME_, ~, TA_ITEMS_(m)) TA_TEXT_(TA_THIRD_ m),                         \
        TA_EACH_B_(TA_PICK_ALIAS_, ~, TA_ITEMS_(m)) NULL, ta_typeof(TA_ARGUMENTS_(I, m)),         \
        ta_typeof(TA_SECOND_ m), &TA_GEN_(interface, I))                                          \
    TA_INLINE_ TA_IF_ASK_(m)(ta_future(TA_SECOND_ m)) TA_IF_TELL_(m)(int)                         \
    TA_MEMBER_OF_(I, m)(ta_ctx *ta_cx_, ta_ref(I) ta_to_ TA_EACH_B_(TA_PARAMETER_, , TA_ITEMS_(m)))\
    {                                                                                             \
        TA_ARGUMENTS_(I, m) ta_all_ = {TA_EACH_B_(TA_INITIALIZER_, ~, TA_ITEMS_(m)) 0};           \
        return TA_IF_ASK_(m)(TA_GEN_(future, TA_SECOND_ m))(                                      \
            TA_IF_ASK_(m)(ta_raw_ask) TA_IF_TELL_(m)(ta_raw_tell)(                                \
                ta_cx_, ta_to_.id, &TA_GEN_(method, TA_MEMBER_OF_(I, m)), &ta_all_));             \
    }

#define TA_DEFINE_INTERFACE_(I, ...)                                                              \
    enum { TA_EACH_A_(TA_INDEX_, I, TA_METHODS_(I)) TA_GEN_(count, I) };                          \
    TA_EACH_A_(TA_METHOD_, I, TA_METHODS_(I))                                                     \
    static const ta_method *const TA_GEN_(methods, I)[] TA_UNUSED_ = {                            \
        TA_EACH_A_(TA_METHOD_ADDRESS_, I, TA_METHODS_(I)) NULL};                                  \
    TA_TABLE_(ta_interface, TA_GEN_(interface, I), sizeof(ta_interface), TA_GEN_(count, I),       \
              TA_EACH_C_(TA_PICK_NAME_, ~, __VA_ARGS__) TA_TEXT_(I), TA_GEN_(methods, I))         \
    TA_IF_FREE_(connect, I)(                                                                      \
        TA_INLINE_ ta_ref(I) TA_JOIN_(I, connect)(ta_ctx *ta_cx_, const char *ta_urls_)           \
        {                                                                                         \
            return TA_GEN_(ref, I)(ta_raw_connect(ta_cx_, ta_urls_, NULL, 0));                    \
        })

/* Actors. The context `c` is (actor, interface). */

/* gcc would leave a missing handler to the linker; an alias makes it say so at once. */
#if defined(__GNUC__) && !defined(__clang__) && !defined(__cplusplus) && defined(__ELF__)
#define TA_MUST_EXIST_(handler)                                                                   \
    static __typeof__(handler) TA_CAT_(ta_missing_handler_, handler)                              \
        __attribute__((alias(TA_TEXT_(handler)), unused));
#else
#define TA_MUST_EXIST_(handler)
#endif

#define TA_HANDLER_(c, m) TA_HANDLER_NOW_(TA_FIRST_ c, TA_MEMBER_OF_(TA_FIRST_ c, m),             \
                                          TA_ARGUMENTS_(TA_SECOND_ c, m), m)
#define TA_HANDLER_NOW_(A, handler, arguments, m)                                                 \
    static int handler(A *, ta_ctx * TA_IF_ASK_(m)(, ta_promise(TA_SECOND_ m))                    \
                       TA_EACH_B_(TA_PARAMETER_TYPE_, ~, TA_ITEMS_(m)));                          \
    TA_MUST_EXIST_(handler)                                                                       \
    static int TA_GEN_(run, handler)(void *ta_self_, ta_ctx *ta_cx_, ta_handle ta_id_ TA_UNUSED_, \
                                     const void *ta_all_ TA_UNUSED_)                              \
    {                                                                                             \
        TA_IF_ASK_(m)(ta_promise(TA_SECOND_ m) ta_to_ = {ta_id_};)                                \
        return handler((A *)ta_self_, ta_cx_ TA_IF_ASK_(m)(, ta_to_)                              \
                       TA_EACH_B_(TA_ARGUMENT_, (const arguments *)ta_all_, TA_ITEMS_(m)));       \
    }
#define TA_HANDLER_ADDRESS_(A, m) TA_GEN_(run, TA_MEMBER_OF_(A, m)),

#define TA_STOP_HOOK_(A, item) TA_IF_OPTION_(stop, item)(                                         \
    static void TA_SECOND_ item(A *, ta_ctx *);                                                   \
    static void TA_GEN_(stop, A)(void *ta_self_, ta_ctx *ta_cx_)                                  \
    {                                                                                             \
        TA_SECOND_ item((A *)ta_self_, ta_cx_);                                                   \
    })
#define TA_PICK_STOP_(A, item) TA_IF_OPTION_(stop, item)(1 ? &TA_GEN_(stop, A) :)

#define TA_ACTOR_(A, I, ...)                                                                      \
    TA_EACH_A_(TA_HANDLER_, (A, I), TA_METHODS_(I))                                               \
    TA_EACH_C_(TA_STOP_HOOK_, A, __VA_ARGS__)                                                     \
    static ta_handler *const TA_GEN_(handlers, A)[] __attribute__((used)) = {                     \
        TA_EACH_A_(TA_HANDLER_ADDRESS_, A, TA_METHODS_(I)) NULL};                                 \
    TA_TABLE_(ta_behavior, TA_GEN_(behavior, A), sizeof(ta_behavior), sizeof(A), TA_TEXT_(A),     \
              &TA_GEN_(interface, I), TA_GEN_(handlers, A),                                       \
              TA_EACH_C_(TA_PICK_STOP_, A, __VA_ARGS__) NULL)                                     \
    TA_INLINE_ ta_ref(I) TA_GEN_(spawn, A)(ta_ctx *ta_cx_, const A *ta_state_)                    \
    {                                                                                             \
        return TA_GEN_(ref, I)(ta_raw_spawn(ta_cx_, &TA_GEN_(behavior, A), ta_state_));           \
    }                                                                                             \
    TA_IF_FREE_(spawn, I)(                                                                        \
        TA_INLINE_ ta_ref(I) TA_JOIN_(A, spawn)(ta_ctx *ta_cx_)                                   \
        {                                                                                         \
            return TA_GEN_(spawn, A)(ta_cx_, NULL);                                               \
        })

/* Steps. The items follow the future's type, which is the skipped argument. */

#define TA_STEP_HEAD_(name, A, T, ...)                                                            \
    int name(A *self TA_UNUSED_, ta_ctx *cx TA_UNUSED_, const ta_error *error TA_UNUSED_          \
             TA_UNLESS_(void, T)(, T value TA_UNUSED_)                                            \
             TA_EACH_B_(TA_PARAMETER_, TA_UNUSED_, __VA_ARGS__))

#define TA_STEP_(name, A, T, ...)                                                                 \
    static TA_STEP_HEAD_(name, A, T, __VA_ARGS__);                                                \
    TA_BUNDLE_(TA_GEN_(captures, name), 0, __VA_ARGS__)                                           \
    static int TA_GEN_(resume, name)(void *ta_self_, ta_ctx *ta_cx_, const ta_error *ta_error_,   \
                                     const void *ta_value_ TA_UNUSED_,                            \
                                     const void *ta_all_ TA_UNUSED_)                              \
    {                                                                                             \
        return name((A *)ta_self_, ta_cx_, ta_error_ TA_UNLESS_(void, T)(, *(T const *)ta_value_) \
                    TA_EACH_B_(TA_ARGUMENT_, (const TA_GEN_(captures, name) *)ta_all_,            \
                               __VA_ARGS__));                                                     \
    }                                                                                             \
    TA_TABLE_(ta_step, TA_GEN_(step, name), sizeof(ta_step),                                      \
              offsetof(TA_GEN_(captures, name), ta_end_), TA_TEXT_(name),                         \
              ta_typeof(TA_GEN_(captures, name)), TA_GEN_(resume, name))                          \
    TA_INLINE_ int TA_GEN_(then, name)(A *ta_self_, ta_ctx *ta_cx_, ta_future(T) ta_when_,        \
                                       __typeof__(name) *ta_step_ TA_UNUSED_                      \
                                       TA_EACH_B_(TA_PARAMETER_, , __VA_ARGS__))                  \
    {                                                                                             \
        TA_GEN_(captures, name) ta_all_ = {TA_EACH_B_(TA_INITIALIZER_, ~, __VA_ARGS__) 0};        \
        return ta_raw_then(ta_self_, ta_cx_, ta_when_.id, &TA_GEN_(step, name), &ta_all_);        \
    }                                                                                             \
    static TA_STEP_HEAD_(name, A, T, __VA_ARGS__)

/* clang-format on */

#endif
