/*
 * The machinery behind declare.h's interfaces, actors and steps. Not part of the API.
 */
#ifndef TELLASK_DETAIL_ACTOR_MACROS_H
#define TELLASK_DETAIL_ACTOR_MACROS_H

#include <tellask/detail/type_macros.h>

/* clang-format off */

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
    TA_DESCRIBE_(ta_ref(I), TA_KIND_REF, 0, sizeof(ta_handle), 0, "ref", NULL, NULL, interface,   \
                 NULL, NULL)                                                                      \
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
            return TA_GEN_(ref, I)(                                                               \
                ta_raw_connect(ta_cx_, ta_typeof(ta_ref(I)), ta_urls_, NULL, 0));                 \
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
