/*
 * The machinery behind declare.h's interfaces, actors, steps and tasks. Not part of the API.
 */
#ifndef TELLASK_DETAIL_ACTOR_MACROS_H
#define TELLASK_DETAIL_ACTOR_MACROS_H

#include <tellask/detail/type_macros.h>

/* clang-format off */

/* Interfaces. A method is (ta_ask_, ta_tell_ or ta_flow_, result, name, items...). */

#define TA_METHODS_(I) ~ I##_METHODS
#define TA_ITEMS_(m) TA_AFTER_TWO_ m
#define TA_MEMBER_OF_(I, m) TA_JOIN_(I, TA_THIRD_ m)
#define TA_ARGUMENTS_(I, m) TA_GEN_(arguments, TA_MEMBER_OF_(I, m))
#define TA_IF_ASK_(m) TA_WHEN_(ask, TA_FIRST_ m)
#define TA_IF_TELL_(m) TA_WHEN_(tell, TA_FIRST_ m)
#define TA_IF_STREAM_(m) TA_WHEN_(flow, TA_FIRST_ m)
#define TA_IF_ANSWERED_(m) TA_UNLESS_(tell, TA_FIRST_ m)

/* What the caller gets, and what the handler answers through. */
#define TA_RETURNED_(m) TA_IF_ASK_(m)(ta_future(TA_SECOND_ m)) TA_IF_TELL_(m)(int)                \
                        TA_IF_STREAM_(m)(ta_stream(TA_SECOND_ m))
#define TA_OWED_(m) TA_IF_ASK_(m)(ta_promise(TA_SECOND_ m)) TA_IF_STREAM_(m)(ta_sink(TA_SECOND_ m))

/* TA_IF_FREE_(word, I)(code) keeps the code unless I has a method named `word`. */
#define TA_TAKES_connect(c, m) TA_WHEN_(connect, TA_THIRD_ m)(, TA_DROP_)
#define TA_TAKES_spawn(c, m) TA_WHEN_(spawn, TA_THIRD_ m)(, TA_DROP_)
#define TA_IF_FREE_(word, I) TA_SECOND_(~ TA_EACH_A_(TA_TAKES_##word, ~, TA_METHODS_(I)), TA_KEEP_)

#define TA_REFERENCE_(I, interface)                                                               \
    typedef union ta_ref(I) {                                                                     \
        ta_handle id, must_be_a_ref_, must_be_a_ref_sink_or_topic_;                               \
    } ta_ref(I);                                                                                  \
    TA_DEPTH_(ta_ref(I), TA_FLAG_HANDLES) TA_SHAPE_(ta_ref(I), TA_KIND_REF, ta_ref(I))            \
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
    TA_TABLE_(ta_method, TA_GEN_(method, TA_MEMBER_OF_(I, m)),                                    \
        TA_IF_ASK_(m)(TA_METHOD_ASK) TA_IF_TELL_(m)(TA_METHOD_TELL)                               \
        TA_IF_STREAM_(m)(TA_METHOD_STREAM),                                                       \
        TA_EACH_B_(TA_PICK_FLAG_, ~, TA_ITEMS_(m)) 0, TA_GEN_(index, TA_MEMBER_OF_(I, m)),        \
        TA_EACH_B_(TA_PICK_NAME_SIZE_, ~, TA_ITEMS_(m)) sizeof(TA_TEXT_(TA_THIRD_ m)) - 1,        \
        TA_EACH_B_(TA_PICK_NAME_, ~, TA_ITEMS_(m)) TA_TEXT_(TA_THIRD_ m),                         \
        TA_EACH_B_(TA_PICK_ALIAS_, ~, TA_ITEMS_(m)) NULL, ta_typeof(TA_ARGUMENTS_(I, m)),         \
        ta_typeof(TA_SECOND_ m), &TA_GEN_(interface, I))                                          \
    TA_INLINE_ TA_RETURNED_(m)                                                                    \
    TA_MEMBER_OF_(I, m)(ta_ctx *ta_cx_, ta_ref(I) ta_to_ TA_EACH_B_(TA_PARAMETER_, , TA_ITEMS_(m)))\
    {                                                                                             \
        TA_ARGUMENTS_(I, m) ta_all_ = {TA_EACH_B_(TA_INITIALIZER_, ~, TA_ITEMS_(m)) 0};           \
        TA_RETURNED_(m) ta_made_ = {                                                              \
            TA_IF_ASK_(m)(ta_raw_ask) TA_IF_TELL_(m)(ta_raw_tell) TA_IF_STREAM_(m)(ta_raw_stream)( \
                ta_cx_, ta_to_.id, &TA_GEN_(method, TA_MEMBER_OF_(I, m)), &ta_all_)};             \
        return ta_made_;                                                                          \
    }

#define TA_DEFINE_INTERFACE_(I, ...)                                                              \
    enum { TA_EACH_A_(TA_INDEX_, I, TA_METHODS_(I)) TA_GEN_(count, I) };                          \
    TA_EACH_A_(TA_METHOD_, I, TA_METHODS_(I))                                                     \
    static const ta_method *const TA_GEN_(methods, I)[] TA_UNUSED_ = {                            \
        TA_EACH_A_(TA_METHOD_ADDRESS_, I, TA_METHODS_(I)) NULL};                                  \
    TA_TABLE_(ta_interface, TA_GEN_(interface, I), TA_GEN_(count, I),                             \
              TA_EACH_C_(TA_PICK_NAME_, ~, __VA_ARGS__) TA_TEXT_(I), TA_GEN_(methods, I))         \
    TA_IF_FREE_(connect, I)(                                                                      \
        TA_INLINE_ ta_ref(I) TA_JOIN_(I, connect)(ta_ctx *ta_cx_, const char *ta_urls_)           \
        {                                                                                         \
            return TA_GEN_(ref, I)(                                                               \
                ta_raw_connect(ta_cx_, ta_typeof(ta_ref(I)), ta_urls_, NULL));                    \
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
                                          TA_ARGUMENTS_(TA_SECOND_ c, m),                         \
                                          TA_GEN_(method, TA_MEMBER_OF_(TA_SECOND_ c, m)), m)
#define TA_HANDLER_NOW_(A, handler, arguments, method, m)                                         \
    static int handler(A *, ta_ctx * TA_IF_ANSWERED_(m)(, TA_OWED_(m))                            \
                       TA_EACH_B_(TA_PARAMETER_TYPE_, ~, TA_ITEMS_(m)));                          \
    TA_MUST_EXIST_(handler)                                                                       \
    static int TA_GEN_(run, handler)(void *ta_self_, ta_ctx *ta_cx_, ta_handle ta_id_ TA_UNUSED_, \
                                     const void *ta_all_ TA_UNUSED_)                              \
    {                                                                                             \
        TA_IF_ANSWERED_(m)(TA_OWED_(m) ta_to_ = {ta_id_};)                                        \
        TA_RUN_(ta_cx_, TA_TEXT_(handler),                                                        \
                handler((A *)ta_self_, ta_cx_ TA_IF_ANSWERED_(m)(, ta_to_)                        \
                        TA_EACH_B_(TA_ARGUMENT_, (const arguments *)ta_all_, TA_ITEMS_(m))))      \
    }                                                                                             \
    TA_INLINE_ const ta_method *TA_GEN_(method_of, handler)(void) { return &method; }

/* Handlers are numbered, so that the compiler can tell which of them a TA_ASYNC names. */
#define TA_PLACE_(A, m) TA_GEN_(place, TA_MEMBER_OF_(A, m)),
#define TA_PLACES_(A, I) TA_EACH_A_(TA_PLACE_, A, TA_METHODS_(I))

/* Here the context `c` is the actor, a skipped argument, and the actor's options. */
#define TA_HANDLER_ADDRESS_(c, m)                                                                 \
    TA_EACH_B_(TA_PICK_ASYNC_, (TA_FIRST_ c, TA_THIRD_ m), TA_AFTER_ONE_ c)                       \
    TA_GEN_(run, TA_MEMBER_OF_(TA_FIRST_ c, m)),
#define TA_PICK_ASYNC_(c, item) TA_IF_OPTION_(async, item)(                                       \
    TA_GEN_(place, TA_JOIN_ c) == TA_GEN_(place, TA_JOIN_(TA_FIRST_ c, TA_SECOND_ item))        \
        ? TA_GEN_(enter, TA_JOIN_(TA_FIRST_ c, TA_SECOND_ item)) :)

/* Functions that await. Their items follow one skipped argument. */

#define TA_PICK_LIMIT_(c, item) TA_IF_OPTION_(limit, item)(1 ? (uint32_t)(TA_SECOND_ item) :)
#define TA_ASYNC_TABLE_(table, name, run, ...)                                                    \
    TA_TABLE_(ta_async, table, TA_EACH_B_(TA_PICK_FLAG_, ~, __VA_ARGS__) 0,                       \
              TA_EACH_B_(TA_PICK_LIMIT_, ~, __VA_ARGS__) 0, TA_TEXT_(name), run)
#define TA_ENTRY_(name, run, method, ...)                                                         \
    TA_ASYNC_TABLE_(TA_GEN_(async, name), name, run, __VA_ARGS__)                                 \
    static int TA_GEN_(enter, name)(void *ta_self_, ta_ctx *ta_cx_, ta_handle ta_id_,             \
                                    const void *ta_all_)                                          \
    {                                                                                             \
        return ta_raw_async(ta_self_, ta_cx_, ta_id_, ta_all_, method, &TA_GEN_(async, name));    \
    }
#define TA_ASYNC_HANDLER_(A, item)                                                                \
    TA_SECOND_(~ TA_IF_OPTION_(async, item)(, TA_ASYNC_HANDLER_NOW_), TA_DROP_)(A, TA_AFTER_ONE_ item)
#define TA_ASYNC_HANDLER_NOW_(A, ...) TA_ASYNC_ENTRY_(TA_JOIN_(A, TA_FIRST_(__VA_ARGS__)), __VA_ARGS__)
#define TA_ASYNC_ENTRY_(handler, ...)                                                             \
    TA_ENTRY_(handler, TA_GEN_(run, handler), TA_GEN_(method_of, handler)(), __VA_ARGS__)
#define TA_ASYNC_START_(A, item) TA_IF_OPTION_(async_start, item)(                                \
    TA_ENTRY_(TA_SECOND_ item, TA_GEN_(on_start, A), &TA_GEN_(start, A), TA_AFTER_ONE_ item))
#define TA_PICK_ASYNC_START_(c, item)                                                             \
    TA_IF_OPTION_(async_start, item)(1 ? &TA_GEN_(enter, TA_SECOND_ item) :)

#define TA_ACTIVITY_HEAD_(name, A, ...)                                                           \
    int name(A *self TA_UNUSED_, ta_ctx *cx TA_UNUSED_ TA_EACH_B_(TA_PARAMETER_, TA_UNUSED_, __VA_ARGS__))

#define TA_ACTIVITY_(name, A, ...)                                                                \
    static TA_ACTIVITY_HEAD_(name, A, __VA_ARGS__);                                               \
    TA_BUNDLE_(TA_GEN_(inputs, name), 0, __VA_ARGS__)                                             \
    static int TA_GEN_(run, name)(void *ta_self_, ta_ctx *ta_cx_, ta_handle ta_id_ TA_UNUSED_,    \
                                  const void *ta_all_ TA_UNUSED_)                                 \
    {                                                                                             \
        TA_RUN_(ta_cx_, TA_TEXT_(name), name((A *)ta_self_, ta_cx_ TA_EACH_B_(                    \
            TA_ARGUMENT_, (const TA_GEN_(inputs, name) *)ta_all_, __VA_ARGS__)))                  \
    }                                                                                             \
    TA_ASYNC_TABLE_(TA_GEN_(async, name), name, TA_GEN_(run, name), __VA_ARGS__)                  \
    TA_INLINE_ ta_future(void) TA_GEN_(launch, name)(A *ta_self_, ta_ctx *ta_cx_,                 \
                                                     __typeof__(name) *ta_which_ TA_UNUSED_       \
                                                     TA_EACH_B_(TA_PARAMETER_, , __VA_ARGS__))    \
    {                                                                                             \
        TA_GEN_(inputs, name) ta_all_ = {TA_EACH_B_(TA_INITIALIZER_, ~, __VA_ARGS__) 0};          \
        return TA_GEN_(future, void)(ta_raw_launch(ta_self_, ta_cx_, &TA_GEN_(async, name),       \
                                                   ta_typeof(TA_GEN_(inputs, name)), &ta_all_));  \
    }                                                                                             \
    static TA_ACTIVITY_HEAD_(name, A, __VA_ARGS__)

/* The other options of an actor, and its tables. */

#define TA_STOP_HOOK_(A, item) TA_IF_OPTION_(stop, item)(                                         \
    static void TA_SECOND_ item(A *, ta_ctx *);                                                   \
    static void TA_GEN_(stop, A)(void *ta_self_, ta_ctx *ta_cx_)                                  \
    {                                                                                             \
        TA_TRY_(TA_SECOND_ item((A *)ta_self_, ta_cx_),                                           \
                ta_raw_thrown(ta_cx_, TA_TEXT_(TA_SECOND_ item), ta_what_()))                     \
    })
#define TA_PICK_STOP_(A, item) TA_IF_OPTION_(stop, item)(1 ? &TA_GEN_(stop, A) :)

/* The skipped argument of the start's items is its function. */
#define TA_START_(A, item)                                                                        \
    TA_SECOND_(~ TA_IF_OPTION_(start, item)(, TA_START_NOW_), TA_DROP_)(                          \
        A, TA_SECOND_ item, TA_AFTER_ONE_ item)
#define TA_START_NOW_(A, function, ...)                                                           \
    static int function(A *, ta_ctx * TA_EACH_B_(TA_PARAMETER_TYPE_, ~, __VA_ARGS__));            \
    TA_BUNDLE_(TA_GEN_(start_arguments, A), TA_FLAG_ARGUMENTS, __VA_ARGS__)                       \
    TA_TABLE_(ta_method, TA_GEN_(start, A), TA_METHOD_TELL, 0, 0,                                 \
              sizeof(TA_TEXT_(function)) - 1, TA_TEXT_(function), NULL,                           \
              ta_typeof(TA_GEN_(start_arguments, A)), ta_typeof(void), NULL)                      \
    static int TA_GEN_(on_start, A)(void *ta_self_, ta_ctx *ta_cx_, ta_handle ta_id_ TA_UNUSED_,  \
                                    const void *ta_all_ TA_UNUSED_)                               \
    {                                                                                             \
        TA_RUN_(ta_cx_, TA_TEXT_(function), function((A *)ta_self_, ta_cx_ TA_EACH_B_(            \
            TA_ARGUMENT_, (const TA_GEN_(start_arguments, A) *)ta_all_, __VA_ARGS__)))            \
    }
#define TA_PICK_START_(what, item) TA_IF_OPTION_(start, item)(1 ? &what :)
#define TA_START_PARAMETERS_(c, item)                                                             \
    TA_IF_OPTION_(start, item)(TA_EACH_B_(TA_PARAMETER_, , TA_AFTER_ONE_ item))
#define TA_START_ARGUMENTS_(A, item) TA_IF_OPTION_(start, item)(                                  \
    TA_GEN_(start_arguments, A) ta_all_ = {TA_EACH_B_(TA_INITIALIZER_, ~, TA_AFTER_ONE_ item) 0};)

#define TA_FACET_(A, I) TA_JOIN_(A, I)
#define TA_HANDLERS_(A, I) TA_EACH_A_(TA_HANDLER_, (A, I), TA_METHODS_(I))
#define TA_HANDLER_TABLE_(c, I)                                                                   \
    static ta_handler *const TA_GEN_(handlers, TA_FACET_(TA_FIRST_ c, I))[]                       \
        __attribute__((used)) = {TA_EACH_A_(TA_HANDLER_ADDRESS_, c, TA_METHODS_(I)) NULL};

/* Gives m(context, interface) for each TA_ALSO. `c` is (m, context). */
#define TA_ALSO_(c, item)                                                                         \
    TA_SECOND_(~ TA_IF_OPTION_(also, item)(, TA_FIRST_ c), TA_DROP_)(TA_SECOND_ c, TA_SECOND_ item)
#define TA_FACET_TABLE_(A, I)                                                                     \
    TA_TABLE_(ta_behavior, TA_GEN_(facet, TA_FACET_(A, I)), sizeof(A),                            \
              TA_TEXT_(A), &TA_GEN_(interface, I), TA_GEN_(handlers, TA_FACET_(A, I)), NULL,      \
              NULL, NULL, NULL, 0, NULL)
#define TA_ALSO_ADDRESS_(A, item)                                                                 \
    TA_IF_OPTION_(also, item)(&TA_GEN_(facet, TA_FACET_(A, TA_SECOND_ item)),)

#define TA_ACTOR_(A, I, ...)                                                                      \
    TA_HANDLERS_(A, I)                                                                            \
    TA_EACH_C_(TA_ALSO_, (TA_HANDLERS_, A), __VA_ARGS__)                                          \
    enum { TA_PLACES_(A, I) TA_EACH_C_(TA_ALSO_, (TA_PLACES_, A), __VA_ARGS__)                  \
           TA_GEN_(places, A) };                                                                 \
    TA_EACH_C_(TA_STOP_HOOK_, A, __VA_ARGS__)                                                     \
    TA_EACH_A_(TA_START_, A, __VA_ARGS__)                                                         \
    TA_EACH_C_(TA_ASYNC_HANDLER_, A, __VA_ARGS__)                                                 \
    TA_EACH_C_(TA_ASYNC_START_, A, __VA_ARGS__)                                                   \
    TA_HANDLER_TABLE_((A, __VA_ARGS__), I)                                                        \
    TA_EACH_C_(TA_ALSO_, (TA_HANDLER_TABLE_, (A, __VA_ARGS__)), __VA_ARGS__)                      \
    TA_EACH_C_(TA_ALSO_, (TA_FACET_TABLE_, A), __VA_ARGS__)                                       \
    static const ta_behavior *const TA_GEN_(also, A)[] TA_UNUSED_ = {                             \
        TA_EACH_C_(TA_ALSO_ADDRESS_, A, __VA_ARGS__) NULL};                                       \
    TA_TABLE_(ta_behavior, TA_GEN_(behavior, A), sizeof(A), TA_TEXT_(A),                          \
              &TA_GEN_(interface, I), TA_GEN_(handlers, TA_FACET_(A, I)),                         \
              TA_EACH_C_(TA_PICK_STOP_, A, __VA_ARGS__) NULL,                                     \
              TA_EACH_C_(TA_PICK_START_, TA_GEN_(start, A), __VA_ARGS__) NULL,                    \
              TA_EACH_C_(TA_PICK_ASYNC_START_, ~, __VA_ARGS__)                                    \
              TA_EACH_C_(TA_PICK_START_, TA_GEN_(on_start, A), __VA_ARGS__) NULL,                 \
              TA_GEN_(also, A), __alignof__(A), TA_DESTRUCTOR_(A))                                \
    TA_INLINE_ ta_ref(I) TA_GEN_(spawn, A)(ta_ctx *ta_cx_, TA_FIRST_STATE_(A) ta_state_)          \
    {                                                                                             \
        return TA_GEN_(ref, I)(TA_SPAWN_(ta_cx_, &TA_GEN_(behavior, A), ta_state_, NULL, NULL));  \
    }                                                                                             \
    TA_INLINE_ ta_ref(I) TA_GEN_(spawn_with, A)(                                                  \
        ta_ctx *ta_cx_, TA_FIRST_STATE_(A) ta_state_, const ta_spawn_options *ta_options_         \
        TA_EACH_C_(TA_START_PARAMETERS_, ~, __VA_ARGS__))                                         \
    {                                                                                             \
        TA_EACH_C_(TA_START_ARGUMENTS_, A, __VA_ARGS__)                                           \
        return TA_GEN_(ref, I)(TA_SPAWN_(                                                         \
            ta_cx_, &TA_GEN_(behavior, A), ta_state_,                                             \
            TA_EACH_C_(TA_PICK_START_, ta_all_, __VA_ARGS__) NULL, ta_options_));                 \
    }                                                                                             \
    TA_IF_FREE_(spawn, I)(                                                                        \
        TA_INLINE_ ta_ref(I) TA_JOIN_(A, spawn)(ta_ctx *ta_cx_)                                   \
        {                                                                                         \
            return TA_GEN_(ref, I)(TA_SPAWN_DEFAULT_(ta_cx_, &TA_GEN_(behavior, A), A));          \
        })

/* Steps. The items follow the future's type, which is the skipped argument. */

/* What a TA_STEP_OK returns for an error. An end or a cancel that concerns no promise is none. */
TA_INLINE_ int ta_passed_on_(const ta_error *error, const ta_type *captures)
{
    bool is_quiet = error->code == TA_ECANCELED && !(captures->flags & TA_FLAG_PROMISES);
    return error->code < 0 && !is_quiet ? error->code : TA_OK;
}

/* `any` keeps what is for a step that gets errors too, and `ok` what is for one that does not. */
#define TA_STEP_HEAD_(any, name, A, T, ...)                                                       \
    int name(A *self TA_UNUSED_, ta_ctx *cx TA_UNUSED_ any(, const ta_error *error TA_UNUSED_)    \
             TA_UNLESS_(void, T)(, T value TA_UNUSED_)                                            \
             TA_EACH_B_(TA_PARAMETER_, TA_UNUSED_, __VA_ARGS__))

#define TA_STEP_(any, ok, name, A, T, ...)                                                        \
    static TA_STEP_HEAD_(any, name, A, T, __VA_ARGS__);                                           \
    TA_BUNDLE_(TA_GEN_(captures, name), 0, __VA_ARGS__)                                           \
    static int TA_GEN_(resume, name)(void *ta_self_, ta_ctx *ta_cx_, const ta_error *ta_error_,   \
                                     const void *ta_value_ TA_UNUSED_,                            \
                                     const void *ta_all_ TA_UNUSED_)                              \
    {                                                                                             \
        ok(if (ta_error_) return ta_passed_on_(ta_error_, ta_typeof(TA_GEN_(captures, name)));)   \
        TA_RUN_(ta_cx_, TA_TEXT_(name),                                                           \
                name((A *)ta_self_, ta_cx_ any(, ta_error_)                                       \
                     TA_UNLESS_(void, T)(, *(T const *)ta_value_)                                 \
                     TA_EACH_B_(TA_ARGUMENT_, (const TA_GEN_(captures, name) *)ta_all_,           \
                                __VA_ARGS__)))                                                    \
    }                                                                                             \
    TA_TABLE_(ta_step, TA_GEN_(step, name),                                                       \
              offsetof(TA_GEN_(captures, name), ta_end_), TA_TEXT_(name),                         \
              ta_typeof(TA_GEN_(captures, name)), TA_GEN_(resume, name))                          \
    TA_INLINE_ int TA_GEN_(then, name)(A *ta_self_, ta_ctx *ta_cx_, ta_future(T) ta_when_,        \
                                       __typeof__(ta_raw_then) *ta_attach_,                       \
                                       __typeof__(name) *ta_step_ TA_UNUSED_                      \
                                       TA_EACH_B_(TA_PARAMETER_, , __VA_ARGS__))                  \
    {                                                                                             \
        TA_GEN_(captures, name) ta_all_ = {TA_EACH_B_(TA_INITIALIZER_, ~, __VA_ARGS__) 0};        \
        return ta_attach_(ta_self_, ta_cx_, ta_when_.id, &TA_GEN_(step, name), &ta_all_);         \
    }                                                                                             \
    static TA_STEP_HEAD_(any, name, A, T, __VA_ARGS__)

/* A spore's records. The items follow the record's type, which is the skipped argument. */

#define TA_RECORDS_HEAD_(name, A, T, ...)                                                         \
    T const *name(A *self TA_UNUSED_, size_t *at TA_UNUSED_                                       \
                  TA_EACH_B_(TA_PARAMETER_, TA_UNUSED_, __VA_ARGS__))

#define TA_RECORDS_(name, A, T, ...)                                                              \
    static TA_RECORDS_HEAD_(name, A, T, __VA_ARGS__);                                             \
    TA_BUNDLE_(TA_GEN_(choice, name), 0, __VA_ARGS__)                                             \
    static const void *TA_GEN_(find, name)(void *ta_self_, size_t *ta_at_,                        \
                                           const void *ta_all_ TA_UNUSED_)                        \
    {                                                                                             \
        return name((A *)ta_self_, ta_at_ TA_EACH_B_(                                             \
            TA_ARGUMENT_, (const TA_GEN_(choice, name) *)ta_all_, __VA_ARGS__));                  \
    }                                                                                             \
    TA_TABLE_(ta_records, TA_GEN_(records, name), TA_TEXT_(name),                                 \
              ta_typeof(T), ta_typeof(TA_GEN_(choice, name)), TA_GEN_(find, name))                \
    TA_INLINE_ int TA_GEN_(sow, name)(A *ta_self_, ta_ctx *ta_cx_, ta_sink(ta_value) ta_out_,     \
                                      ta_spore ta_spore_, const ta_spore_options *ta_options_,    \
                                      __typeof__(name) *ta_which_ TA_UNUSED_                      \
                                      TA_EACH_B_(TA_PARAMETER_, , __VA_ARGS__))                   \
    {                                                                                             \
        TA_GEN_(choice, name) ta_all_ = {TA_EACH_B_(TA_INITIALIZER_, ~, __VA_ARGS__) 0};          \
        return ta_raw_spore_run(ta_self_, ta_cx_, ta_out_.id, &ta_spore_, ta_options_,            \
                                &TA_GEN_(records, name), &ta_all_);                               \
    }                                                                                             \
    static TA_RECORDS_HEAD_(name, A, T, __VA_ARGS__)

/* Tasks. The items follow the result's type, which is the skipped argument. */

#define TA_TASK_HEAD_(name, T, ...)                                                               \
    int name(ta_task *task TA_UNUSED_ TA_UNLESS_(void, T)(, T *result TA_UNUSED_)                 \
             TA_EACH_B_(TA_PARAMETER_, TA_UNUSED_, __VA_ARGS__))

#define TA_TASK_(name, T, ...)                                                                    \
    static TA_TASK_HEAD_(name, T, __VA_ARGS__);                                                   \
    TA_BUNDLE_(TA_GEN_(inputs, name), 0, __VA_ARGS__)                                             \
    static int TA_GEN_(perform, name)(ta_task *ta_run_, void *ta_to_ TA_UNUSED_,                  \
                                      const void *ta_all_ TA_UNUSED_)                             \
    {                                                                                             \
        TA_TRY_(return name(ta_run_ TA_UNLESS_(void, T)(, (T *)ta_to_) TA_EACH_B_(                \
                    TA_ARGUMENT_, (const TA_GEN_(inputs, name) *)ta_all_, __VA_ARGS__)),          \
                return ta_raw_task_thrown(ta_run_, ta_what_()))                                   \
    }                                                                                             \
    TA_TABLE_(ta_work, TA_GEN_(work, name), TA_TEXT_(name),                                       \
              ta_typeof(TA_GEN_(inputs, name)), ta_typeof(T), TA_GEN_(perform, name))             \
    TA_INLINE_ ta_future(T) TA_GEN_(offload, name)(ta_ctx *ta_cx_,                                \
                                                   __typeof__(name) *ta_which_ TA_UNUSED_         \
                                                   TA_EACH_B_(TA_PARAMETER_, , __VA_ARGS__))      \
    {                                                                                             \
        TA_GEN_(inputs, name) ta_all_ = {TA_EACH_B_(TA_INITIALIZER_, ~, __VA_ARGS__) 0};          \
        return TA_GEN_(future, T)(ta_raw_offload(ta_cx_, &TA_GEN_(work, name), &ta_all_));        \
    }                                                                                             \
    static TA_TASK_HEAD_(name, T, __VA_ARGS__)

/* clang-format on */

#endif
