/*
 * The machinery behind declare.h's interfaces: their tables, references and stubs. Not part of the
 * API.
 */
#ifndef TELLASK_DETAIL_INTERFACE_MACROS_H
#define TELLASK_DETAIL_INTERFACE_MACROS_H

#include <tellask/detail/type_macros.h>

#ifndef __clang__
#pragma GCC system_header
#endif

/* clang-format off */

/* A method is (ta_ask_, ta_tell_ or ta_flow_, result, name, items...). */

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
    TA_MEMBER_OF_(I, m)(ta_ctx *ta_cx_,                                                           \
                        ta_ref(I) ta_to_ TA_EACH_B_(TA_PARAMETER_, , TA_ITEMS_(m)))               \
    {                                                                                             \
        TA_ARGUMENTS_(I, m) ta_all_ = {TA_EACH_B_(TA_INITIALIZER_, ~, TA_ITEMS_(m)) 0};           \
        TA_RETURNED_(m) ta_made_ = {                                                              \
            TA_IF_ASK_(m)(ta_raw_ask) TA_IF_TELL_(m)(ta_raw_tell) TA_IF_STREAM_(m)(ta_raw_stream)( \
                ta_cx_, ta_to_.id, &TA_GEN_(method, TA_MEMBER_OF_(I, m)), &ta_all_)};             \
        return ta_made_;                                                                          \
    }

/* If the macro is defined, nothing stands between the skipped argument and the first comma. */
#define TA_REQUIRE_METHODS_(I)                                                                    \
    TA_REQUIRE_OR_STOP_(sizeof TA_TEXT_(TA_FIRST_(TA_METHODS_(I))) == sizeof "~",                 \
        "interface " #I ": define the macro " #I "_METHODS before this line, "                    \
        "as a list of TA_ASK, TA_TELL and TA_STREAM")
#define TA_REQUIRE_METHOD_(I, m)                                                                  \
    TA_REQUIRE_TYPE_OF_("result of " #I "." TA_TEXT_(TA_THIRD_ m), TA_SECOND_ m)                  \
    TA_REQUIRE_ITEMS_("parameter", #I "." TA_TEXT_(TA_THIRD_ m), TA_ITEMS_(m))

#define TA_DEFINE_INTERFACE_(I, ...)                                                              \
    TA_CHECKS_(ta_ref(I), TA_REQUIRE_METHODS_(I)                                                  \
                          TA_EACH_A_(TA_REQUIRE_METHOD_, I, TA_METHODS_(I)))                      \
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

/* clang-format on */

#endif
