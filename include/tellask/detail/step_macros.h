/*
 * The machinery behind the functions that get copies of their arguments later: steps, tasks,
 * activities and a spore's records. Not part of the API.
 */
#ifndef TELLASK_DETAIL_STEP_MACROS_H
#define TELLASK_DETAIL_STEP_MACROS_H

#include <tellask/detail/actor_macros.h>

#ifndef __clang__
#pragma GCC system_header
#endif

/* clang-format off */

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

/* What a step's declaration and its definition both say. `checks` tells their checks apart. */
#define TA_STEP_TYPES_(checks, name, T, ...)                                                      \
    TA_CHECKS_(TA_GEN_(checks, name), TA_REQUIRE_TYPE_("value of the step " #name, T)             \
                                      TA_REQUIRE_ITEMS_("capture", #name, __VA_ARGS__))           \
    typedef ta_future(T) ta_future_of_step_##name;                                                \
    TA_ARITY_(step, name, TA_COUNT_ITEMS_(__VA_ARGS__))                                           \
    TA_EACH_B_(TA_NAME_TYPE_, (ta_capture, name), __VA_ARGS__)

/* `how` is `then` or `each`. */
#define TA_ATTACH_HEAD_(how, name, A, ...)                                                        \
    TA_INLINE_ int ta_##how##_##name(A *ta_self_, ta_ctx *ta_cx_,                                 \
        ta_future_of_step_##name ta_when_, const ta_step *ta_step_                                \
        TA_EACH_B_(TA_NAMED_PARAMETER_, (ta_capture, name), __VA_ARGS__))
#define TA_ATTACH_(how, name, A, ...)                                                             \
    TA_ATTACH_HEAD_(how, name, A, __VA_ARGS__)                                                    \
    {                                                                                             \
        TA_GEN_(captures, name) ta_all_ = {TA_EACH_B_(TA_INITIALIZER_, ~, __VA_ARGS__) 0};        \
        return ta_raw_##how(ta_self_, ta_cx_, ta_when_.id, ta_step_, &ta_all_);                   \
    }

#define TA_DECLARE_STEP_(name, A, T, ...)                                                         \
    TA_STEP_TYPES_(declared_step, name, T, __VA_ARGS__)                                           \
    TA_AHEAD_(ta_step, TA_GEN_(step, name))                                                       \
    TA_ATTACH_HEAD_(then, name, A, __VA_ARGS__);                                                  \
    TA_ATTACH_HEAD_(each, name, A, __VA_ARGS__);                                                  \
    TA_MUST_EXIST_(ta_then_##name, ta_missing_definition_of_step_##name)

#define TA_STEP_(any, ok, name, A, T, ...)                                                        \
    TA_STEP_TYPES_(step, name, T, __VA_ARGS__)                                                    \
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
    TA_ATTACH_(then, name, A, __VA_ARGS__)                                                        \
    TA_ATTACH_(each, name, A, __VA_ARGS__)                                                        \
    static TA_STEP_HEAD_(any, name, A, T, __VA_ARGS__)

/* Calls ta_then_ or ta_each_ of a step. The rest begin with its name, which becomes its table. */
#define TA_CONTINUE_(function, macro, given, self, cx, future, name, ...)                         \
    TA_CALLEE_(TA_CAT_(function, name), int,                                                      \
        TA_REQUIRE_KIND_(macro, step, name,                                                       \
                         "define it first, or declare it with TA_DECLARE_STEP")                   \
        TA_LET_(ta_fits_, _Generic((future), TA_CAT_(ta_future_of_step_, name): 1, default: 0))   \
        TA_REQUIRE_(ta_fits_, macro ": " given " is not of the type that the step "               \
                              TA_TEXT_(name) " takes")                                            \
        TA_REQUIRE_CALL_(macro, step, name, "captures", ta_fits_, __VA_ARGS__))                   \
    (self, cx, future, &ta_gen_step_##__VA_ARGS__)

/* Tasks. The items follow the result's type, which is the skipped argument. */

#define TA_TASK_HEAD_(name, T, ...)                                                               \
    int name(ta_task *task TA_UNUSED_ TA_UNLESS_(void, T)(, T *result TA_UNUSED_)                 \
             TA_EACH_B_(TA_PARAMETER_, TA_UNUSED_, __VA_ARGS__))

#define TA_TASK_(name, T, ...)                                                                    \
    TA_CHECKS_(TA_GEN_(task, name), TA_REQUIRE_TYPE_("result of the task " #name, T)              \
                                    TA_REQUIRE_ITEMS_("parameter", #name, __VA_ARGS__))           \
    typedef ta_future(T) TA_GEN_(outcome, name);                                                  \
    TA_ARITY_(task, name, TA_COUNT_ITEMS_(__VA_ARGS__))                                           \
    TA_EACH_B_(TA_NAME_TYPE_, (ta_argument, name), __VA_ARGS__)                                   \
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
    TA_INLINE_ ta_future(T) ta_offload_##name(                                                    \
        ta_ctx *ta_cx_, const ta_work *ta_which_                                                  \
        TA_EACH_B_(TA_NAMED_PARAMETER_, (ta_argument, name), __VA_ARGS__))                        \
    {                                                                                             \
        TA_GEN_(inputs, name) ta_all_ = {TA_EACH_B_(TA_INITIALIZER_, ~, __VA_ARGS__) 0};          \
        return TA_GEN_(future, T)(ta_raw_offload(ta_cx_, ta_which_, &ta_all_));                   \
    }                                                                                             \
    static TA_TASK_HEAD_(name, T, __VA_ARGS__)

#define TA_OFFLOAD_(cx, name, ...)                                                                \
    TA_CALLEE_(TA_CAT_(ta_offload_, name), TA_GEN_(outcome, name),                                \
               TA_REQUIRE_KIND_("ta_offload", task, name, "define it first with TA_TASK")         \
               TA_REQUIRE_CALL_("ta_offload", task, name, "arguments", 1, __VA_ARGS__))           \
    (cx, &ta_gen_work_##__VA_ARGS__)

/* Activities. The items follow the type of `self`, which is the skipped argument. */

#define TA_ACTIVITY_HEAD_(name, A, ...)                                                           \
    int name(A *self TA_UNUSED_, ta_ctx *cx TA_UNUSED_                                            \
             TA_EACH_B_(TA_PARAMETER_, TA_UNUSED_, __VA_ARGS__))

#define TA_ACTIVITY_(name, A, ...)                                                                \
    TA_CHECKS_(TA_GEN_(activity, name),                                                           \
               TA_REQUIRE_ITEMS_("parameter", #name, __VA_ARGS__)                                 \
               TA_EACH_B_(TA_REQUIRE_AWAIT_ITEM_, "TA_ACTIVITY", __VA_ARGS__))                    \
    TA_ARITY_(activity, name, TA_COUNT_ITEMS_(__VA_ARGS__))                                       \
    TA_EACH_B_(TA_NAME_TYPE_, (ta_argument, name), __VA_ARGS__)                                   \
    static TA_ACTIVITY_HEAD_(name, A, __VA_ARGS__);                                               \
    TA_BUNDLE_(TA_GEN_(inputs, name), 0, __VA_ARGS__)                                             \
    static int TA_GEN_(run, name)(void *ta_self_, ta_ctx *ta_cx_, ta_handle ta_id_ TA_UNUSED_,    \
                                  const void *ta_all_ TA_UNUSED_)                                 \
    {                                                                                             \
        TA_RUN_(ta_cx_, TA_TEXT_(name), name((A *)ta_self_, ta_cx_ TA_EACH_B_(                    \
            TA_ARGUMENT_, (const TA_GEN_(inputs, name) *)ta_all_, __VA_ARGS__)))                  \
    }                                                                                             \
    TA_ASYNC_TABLE_(TA_GEN_(async, name), name, TA_GEN_(run, name), __VA_ARGS__)                  \
    TA_INLINE_ ta_future(void) ta_launch_##name(                                                  \
        A *ta_self_, ta_ctx *ta_cx_, const ta_async *ta_which_                                    \
        TA_EACH_B_(TA_NAMED_PARAMETER_, (ta_argument, name), __VA_ARGS__))                        \
    {                                                                                             \
        TA_GEN_(inputs, name) ta_all_ = {TA_EACH_B_(TA_INITIALIZER_, ~, __VA_ARGS__) 0};          \
        return TA_GEN_(future, void)(ta_raw_launch(ta_self_, ta_cx_, ta_which_,                   \
                                                   ta_typeof(TA_GEN_(inputs, name)), &ta_all_));  \
    }                                                                                             \
    static TA_ACTIVITY_HEAD_(name, A, __VA_ARGS__)

#define TA_LAUNCH_(self, cx, name, ...)                                                           \
    TA_CALLEE_(TA_CAT_(ta_launch_, name), ta_future(void),                                        \
               TA_REQUIRE_KIND_("ta_launch", activity, name, "define it first with TA_ACTIVITY")  \
               TA_REQUIRE_CALL_("ta_launch", activity, name, "arguments", 1, __VA_ARGS__))        \
    (self, cx, &ta_gen_async_##__VA_ARGS__)

/* A spore's records. The items follow the record's type, which is the skipped argument. */

#define TA_RECORDS_HEAD_(name, A, T, ...)                                                         \
    T const *name(A *self TA_UNUSED_, size_t *at TA_UNUSED_                                       \
                  TA_EACH_B_(TA_PARAMETER_, TA_UNUSED_, __VA_ARGS__))

#define TA_RECORDS_(name, A, T, ...)                                                              \
    TA_CHECKS_(TA_GEN_(records, name), TA_REQUIRE_TYPE_("record of " #name, T)                    \
                                       TA_REQUIRE_ITEMS_("parameter", #name, __VA_ARGS__))        \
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

/* clang-format on */

#endif
