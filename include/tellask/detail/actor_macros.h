/*
 * The machinery behind declare.h's actors: their handlers, options and tables. Not part of the API.
 */
#ifndef TELLASK_DETAIL_ACTOR_MACROS_H
#define TELLASK_DETAIL_ACTOR_MACROS_H

#include <tellask/detail/interface_macros.h>

#ifndef __clang__
#pragma GCC system_header
#endif

/* clang-format off */

/* Handlers. The context `c` is (actor, interface). */

#define TA_HANDLER_(c, m) TA_HANDLER_NOW_(TA_FIRST_ c, TA_MEMBER_OF_(TA_FIRST_ c, m),             \
                                          TA_ARGUMENTS_(TA_SECOND_ c, m),                         \
                                          TA_GEN_(method, TA_MEMBER_OF_(TA_SECOND_ c, m)), m)
#define TA_HANDLER_NOW_(A, handler, arguments, method, m)                                         \
    static int handler(A *, ta_ctx * TA_IF_ANSWERED_(m)(, TA_OWED_(m))                            \
                       TA_EACH_B_(TA_PARAMETER_TYPE_, ~, TA_ITEMS_(m)));                          \
    TA_MUST_EXIST_(handler, TA_CAT_(ta_missing_handler_, handler))                                \
    struct TA_GEN_(is_handler, handler) { char ta_end_; };                                        \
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
    TA_GEN_(place, TA_JOIN_ c) == TA_GEN_(place, TA_JOIN_(TA_FIRST_ c, TA_SECOND_ item))          \
        ? TA_GEN_(enter, TA_JOIN_(TA_FIRST_ c, TA_SECOND_ item)) :)

/* Functions that await. Their items follow one skipped argument. */

/* The context `c` is the text that begins the message. */
#define TA_REQUIRE_AWAIT_OPTION_(c, item)                                                         \
    TA_REQUIRE_((TA_IF_OPTION_(limit, item)(1 ||)                                                 \
                 TA_IF_OPTION_(flag, item)(TA_SECOND_ item == TA_FLAG_CANCELABLE ||) 0),          \
                c "; its options are TA_TIME_LIMIT, TA_NO_TIME_LIMIT and TA_CANCELABLE")
#define TA_REQUIRE_AWAIT_ITEM_(c, item)                                                           \
    TA_WHEN_(option, TA_FIRST_ item)(TA_REQUIRE_AWAIT_OPTION_(c " has a wrong option", item))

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
    TA_SECOND_(~ TA_IF_OPTION_(async, item)(, TA_ASYNC_HANDLER_NOW_), TA_DROP_)(                  \
        A, TA_AFTER_ONE_ item)
#define TA_ASYNC_HANDLER_NOW_(A, ...)                                                             \
    TA_ASYNC_ENTRY_(A, TA_JOIN_(A, TA_FIRST_(__VA_ARGS__)), __VA_ARGS__)
#define TA_ASYNC_ENTRY_(A, handler, ...)                                                          \
    TA_CHECKS_(TA_GEN_(async, handler),                                                           \
        TA_REQUIRE_OR_STOP_(TA_KNOWN_(struct TA_GEN_(is_handler, handler)),                       \
            "TA_ASYNC: the actor " #A " has no method " TA_TEXT_(TA_FIRST_(__VA_ARGS__)))         \
        TA_EACH_B_(TA_REQUIRE_AWAIT_OPTION_, "TA_ASYNC names one method", __VA_ARGS__))           \
    TA_ENTRY_(handler, TA_GEN_(run, handler), TA_GEN_(method_of, handler)(), __VA_ARGS__)
#define TA_ASYNC_START_(A, item) TA_IF_OPTION_(async_start, item)(                                \
    TA_CHECKS_(TA_GEN_(async_start, A),                                                           \
               TA_EACH_B_(TA_REQUIRE_AWAIT_ITEM_, "TA_ASYNC_START", TA_AFTER_ONE_ item))          \
    TA_ENTRY_(TA_SECOND_ item, TA_GEN_(on_start, A), &TA_GEN_(start, A), TA_AFTER_ONE_ item))
#define TA_PICK_ASYNC_START_(c, item)                                                             \
    TA_IF_OPTION_(async_start, item)(1 ? &TA_GEN_(enter, TA_SECOND_ item) :)

/* The other options of an actor, and its tables. */

#define TA_STOP_HOOK_(A, item) TA_IF_OPTION_(stop, item)(                                         \
    static void TA_SECOND_ item(A *, ta_ctx *);                                                   \
    TA_MUST_EXIST_(TA_SECOND_ item, TA_CAT_(ta_missing_stop_function_of_, A))                     \
    static void TA_GEN_(stop, A)(void *ta_self_, ta_ctx *ta_cx_)                                  \
    {                                                                                             \
        TA_TRY_(TA_SECOND_ item((A *)ta_self_, ta_cx_),                                           \
                ta_raw_thrown(ta_cx_, TA_TEXT_(TA_SECOND_ item), ta_what_()))                     \
    })
#define TA_PICK_STOP_(A, item) TA_IF_OPTION_(stop, item)(1 ? &TA_GEN_(stop, A) :)

#define TA_DURABLE_TABLE_(A, item)                                                                \
    TA_IF_OPTION_(stores_all, item)(TA_STORED_PART_(A, A, 0))                                     \
    TA_SECOND_(~ TA_IF_OPTION_(stores_member, item)(, TA_STORED_MEMBER_), TA_DROP_)(              \
        A, TA_AFTER_ONE_ item)
#define TA_STORED_MEMBER_(A, ...) TA_STORED_MEMBER_NOW_(A, __VA_ARGS__)
#define TA_STORED_MEMBER_NOW_(A, T, member)                                                       \
    TA_ASSERT_(TA_SAME_(T, __typeof__(((A *)0)->member)),                                         \
               "TA_DURABLE_MEMBER: the member " #member " is not a " #T);                         \
    TA_STORED_PART_(A, T, offsetof(A, member))
#define TA_STORED_PART_(A, T, offset)                                                             \
    TA_TABLE_(ta_durable, TA_GEN_(durable, A), ta_typeof(T), offset, ta_raw_need_store)
#define TA_PICK_DURABLE_(A, item) TA_IF_OPTION_(durable, item)(1 ? &TA_GEN_(durable, A) :)

/* The skipped argument of the start's items is its function. */
#define TA_START_(A, item)                                                                        \
    TA_SECOND_(~ TA_IF_OPTION_(start, item)(, TA_START_NOW_), TA_DROP_)(                          \
        A, TA_SECOND_ item, TA_AFTER_ONE_ item)
#define TA_START_NOW_(A, function, ...)                                                           \
    TA_CHECKS_(TA_GEN_(start, A), TA_REQUIRE_ITEMS_("parameter", #function, __VA_ARGS__))         \
    TA_EACH_B_(TA_NAME_TYPE_, (ta_start_argument, A), __VA_ARGS__)                                \
    static int function(A *, ta_ctx * TA_EACH_B_(TA_PARAMETER_TYPE_, ~, __VA_ARGS__));            \
    TA_MUST_EXIST_(function, ta_missing_start_function_of_##A)                                    \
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
#define TA_START_COUNT_(c, item) TA_IF_OPTION_(start, item)(TA_COUNT_ITEMS_(TA_AFTER_ONE_ item) +)
#define TA_START_PARAMETERS_(A, item) TA_IF_OPTION_(start, item)(                                 \
    TA_EACH_B_(TA_NAMED_PARAMETER_, (ta_start_argument, A), TA_AFTER_ONE_ item))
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
              NULL, NULL, NULL, 0, NULL, NULL)
#define TA_ALSO_ADDRESS_(A, item)                                                                 \
    TA_IF_OPTION_(also, item)(&TA_GEN_(facet, TA_FACET_(A, TA_SECOND_ item)),)

/* An option in the wrong place would otherwise be ignored. */
#define TA_REQUIRE_ACTOR_OPTION_(A, item)                                                         \
    TA_REQUIRE_((TA_IF_OPTION_(for_actor, item)(1 ||) sizeof #item == 1),                         \
                "TA_ACTOR: the options of " #A " can be TA_ON_START(function), "                  \
                "TA_ASYNC_START(function), TA_ON_STOP(function), TA_ALSO(interface), "            \
                "TA_DURABLE, TA_DURABLE_MEMBER(type, member) and "                                \
                "TA_ASYNC(method); a TA_TIME_LIMIT or TA_CANCELABLE goes inside a TA_ASYNC")
#define TA_OR_IS_OPTION_(c, item) TA_WHEN_(option, TA_FIRST_ item)(1 ||)
#define TA_OR_START_HAS_OPTION_(c, item)                                                          \
    TA_IF_OPTION_(start, item)(TA_EACH_B_(TA_OR_IS_OPTION_, ~, TA_AFTER_ONE_ item))
#define TA_OR_IS_ASYNC_START_(c, item) TA_IF_OPTION_(async_start, item)(1 ||)
#define TA_REQUIRE_ACTOR_OPTIONS_(A, ...)                                                         \
    TA_EACH_C_(TA_REQUIRE_ACTOR_OPTION_, A, __VA_ARGS__)                                          \
    TA_REQUIRE_((TA_EACH_C_(TA_OR_IS_ASYNC_START_, ~, __VA_ARGS__)                                \
                 !(TA_EACH_C_(TA_OR_START_HAS_OPTION_, ~, __VA_ARGS__) 0)),                       \
                "TA_ON_START takes no options; for a function that awaits, write TA_ASYNC_START")

#define TA_ACTOR_(A, I, ...)                                                                      \
    TA_CHECKS_(TA_GEN_(actor, A),                                                                 \
               TA_REQUIRE_METHODS_(I) TA_REQUIRE_ACTOR_OPTIONS_(A, __VA_ARGS__))                  \
    TA_HANDLERS_(A, I)                                                                            \
    TA_EACH_C_(TA_ALSO_, (TA_HANDLERS_, A), __VA_ARGS__)                                          \
    enum { TA_PLACES_(A, I) TA_EACH_C_(TA_ALSO_, (TA_PLACES_, A), __VA_ARGS__)                    \
           TA_GEN_(places, A) };                                                                  \
    TA_EACH_C_(TA_STOP_HOOK_, A, __VA_ARGS__)                                                     \
    TA_EACH_C_(TA_DURABLE_TABLE_, A, __VA_ARGS__)                                                 \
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
              TA_GEN_(also, A), __alignof__(A), TA_DESTRUCTOR_(A),                                \
              TA_EACH_C_(TA_PICK_DURABLE_, A, __VA_ARGS__) NULL)                                  \
    TA_INLINE_ ta_ref(I) TA_GEN_(spawn, A)(ta_ctx *ta_cx_, TA_FIRST_STATE_(A) ta_state_)          \
    {                                                                                             \
        return TA_GEN_(ref, I)(TA_SPAWN_(ta_cx_, &TA_GEN_(behavior, A), ta_state_, NULL, NULL));  \
    }                                                                                             \
    typedef ta_ref(I) TA_GEN_(reference, A);                                                      \
    TA_ARITY_(actor, A, TA_EACH_C_(TA_START_COUNT_, ~, __VA_ARGS__) 1)                            \
    TA_INLINE_ ta_ref(I) ta_spawn_with_##A(                                                       \
        ta_ctx *ta_cx_, const ta_behavior *ta_as_, TA_FIRST_STATE_(A) ta_state_,                  \
        const ta_spawn_options *ta_options_ TA_EACH_C_(TA_START_PARAMETERS_, A, __VA_ARGS__))     \
    {                                                                                             \
        TA_EACH_C_(TA_START_ARGUMENTS_, A, __VA_ARGS__)                                           \
        return TA_GEN_(ref, I)(TA_SPAWN_(                                                         \
            ta_cx_, ta_as_, ta_state_,                                                            \
            TA_EACH_C_(TA_PICK_START_, ta_all_, __VA_ARGS__) NULL, ta_options_));                 \
    }                                                                                             \
    TA_INLINE_ ta_ref(I) TA_GEN_(keyed, A)(                                                       \
        ta_ctx *ta_cx_, const char *ta_name_, TA_FIRST_STATE_(A) ta_state_,                       \
        const struct ta_keyed_options *ta_options_)                                               \
    {                                                                                             \
        return TA_GEN_(ref, I)(ta_raw_keyed(ta_cx_, &TA_GEN_(behavior, A), ta_name_,              \
                                            TA_STATE_ARGUMENTS_(ta_state_), ta_options_));        \
    }                                                                                             \
    TA_IF_FREE_(spawn, I)(                                                                        \
        TA_INLINE_ ta_ref(I) TA_JOIN_(A, spawn)(ta_ctx *ta_cx_)                                   \
        {                                                                                         \
            return TA_GEN_(ref, I)(TA_SPAWN_DEFAULT_(ta_cx_, &TA_GEN_(behavior, A), A));          \
        })

/* The state counts as the first argument, and the options as one of those after it. */
#define TA_SPAWN_WITH_(cx, A, ...)                                                                \
    TA_CALLEE_(ta_spawn_with_##A, TA_GEN_(reference, A),                                          \
               TA_REQUIRE_KIND_("ta_spawn_with", actor, A, "declare it with TA_ACTOR")            \
               TA_REQUIRE_CALL_("ta_spawn_with", actor, A, "arguments", 1, __VA_ARGS__))          \
    (cx, &ta_gen_behavior_##A, __VA_ARGS__)

/* clang-format on */

#endif
