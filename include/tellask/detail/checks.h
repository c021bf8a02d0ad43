/*
 * Checks that turn a program's mistakes into errors in plain words. Not part of the API.
 *
 * - A check runs no code, and refuses only what could not work.
 * - It stands before the code that the mistake would break, so that its message comes first.
 * - Arguments may hold compound literals, which the preprocessor cuts at their commas. So their
 *   types are left to the compiler. A generated function is named for the macro that calls it, has
 *   its parameters in the same places, and names their types for what the user wrote.
 * - To gcc, the headers with macros are system headers, as they are once installed. It then reports
 *   an error at the user's line, and lists no expansions. Clang still warns of faults in them.
 *
 * The macros here use those of type_macros.h.
 */
#ifndef TELLASK_DETAIL_CHECKS_H
#define TELLASK_DETAIL_CHECKS_H

#include <tellask/detail/compiler.h>

#ifndef __clang__
#pragma GCC system_header
#endif

/* clang-format off */

/* Checks of declarations. */

/*
 * TA_KNOWN_ says whether a struct has been declared. In C, a tag that has not been declared names a
 * new type in each block. The two places of `const` make a pointer fail the test too.
 */
#ifdef __cplusplus
extern "C++" {
template <class T, size_t = sizeof(T)> char ta_known_(const T *, T *const *);
long ta_known_(...);
}
#define TA_KNOWN_(tag) (sizeof ta_known_((const tag *)nullptr, (tag **)nullptr) == 1)
#define TA_REQUIRE_(holds, message) static_assert(holds, message);
#else
#define TA_KNOWN_(tag)                                                                            \
    __builtin_types_compatible_p(__typeof__(({ (const tag *)0; })),                               \
                                 __typeof__(({ (tag const *)0; })))

/* Clang quotes a condition before the message, unless it is a literal. */
#define TA_REQUIRE_(holds, message) _Static_assert(__builtin_choose_expr(holds, 1, 0), message);
#endif

/*
 * A name that is not declared breaks all that is generated from it. Clang would spend 20 lines on
 * each of those errors, so a fatal one ends its output.
 */
#if defined(__clang__) && !defined(__cplusplus)
__extension__ char ta_stop_unless_(int holds)
    __attribute__((diagnose_if(!holds, "stopping after the error above", "warning")));
#define TA_REQUIRE_OR_STOP_(holds, message) {                                                     \
    enum { ta_holds_ = holds };                                                                   \
    _Static_assert(__builtin_choose_expr(ta_holds_, 1, 0), message);                              \
    _Pragma("clang diagnostic push") _Pragma("clang diagnostic fatal \"-Wuser-defined-warnings\"") \
    (void)sizeof ta_stop_unless_(ta_holds_);                                                      \
    _Pragma("clang diagnostic pop") }
#else
#define TA_REQUIRE_OR_STOP_ TA_REQUIRE_
#endif

/* TA_KNOWN_ needs a function around it. Nothing calls this one. */
#define TA_CHECKS_(name, ...)                                                                     \
    __extension__ TA_INLINE_ void TA_GEN_(checks, name)(void) { __VA_ARGS__ }

/* Of a type such as `const char *`, only the first word can go into a name. */
#define TA_FIRST_WORD_(T) TA_SECOND_(TA_WORD_##T, T)
#define TA_WORD_const ~, const,
#define TA_WORD_long ~, long,
#define TA_WORD_short ~, short,
#define TA_WORD_signed ~, signed,
#define TA_WORD_unsigned ~, unsigned,

#define TA_REQUIRE_TYPE_(place, T)                                                                \
    TA_REQUIRE_OR_STOP_(TA_KNOWN_(TA_SHAPE_OF_(TA_FIRST_WORD_(T))),                               \
        place ": the type " #T " is not declared to tellask; "                                    \
        "use a built-in type, or declare it first, as with TA_STRUCT or TA_EXISTING")
#define TA_REQUIRE_TYPE_OF_(place, T) TA_REQUIRE_TYPE_(place, T)

/* The context `c` is the text before and after an item's name. */
#define TA_REQUIRE_ITEM_(c, item) TA_IF_FIELD_(item)(                                             \
    TA_REQUIRE_TYPE_OF_(TA_FIRST_ c " " TA_TEXT_(TA_SECOND_ item) " of " TA_SECOND_ c,            \
                        TA_FIRST_ item))
#define TA_REQUIRE_ITEMS_(noun, owner, ...) TA_EACH_B_(TA_REQUIRE_ITEM_, (noun, owner), __VA_ARGS__)

/* gcc would leave a missing function to the linker. An alias makes it say `complaint` at once. */
#if defined(__GNUC__) && !defined(__clang__) && !defined(__cplusplus) && defined(__ELF__)
#define TA_MUST_EXIST_(function, complaint)                                                       \
    static __typeof__(function) complaint __attribute__((alias(TA_TEXT_(function)), unused));
#else
#define TA_MUST_EXIST_(function, complaint)
#endif

/* Parameters whose types have names such as ta_capture_reply_of_greeted. `c` is (prefix, owner). */
#define TA_TYPE_OF_ITEM_(c, item)                                                                 \
    TA_JOIN_(TA_JOIN_(TA_FIRST_ c, TA_SECOND_ item), TA_JOIN_(of, TA_SECOND_ c))
#define TA_NAME_TYPE_(c, item) TA_IF_FIELD_(item)(typedef TA_FIRST_ item TA_TYPE_OF_ITEM_(c, item);)
#define TA_NAMED_PARAMETER_(c, item) TA_IF_FIELD_(item)(, TA_TYPE_OF_ITEM_(c, item) TA_SECOND_ item)

/* Records that `name` is a `kind`, and how many items it takes. It may be repeated. */
#define TA_ARITY_(kind, name, count)                                                              \
    struct TA_GEN_(is_##kind, name);                                                              \
    typedef char TA_PREFIX_(ta_parameter_count_of_##kind##_, name)[count + 1];
#define TA_COUNT_ITEMS_(...) TA_EACH_B_(TA_ONE_MORE_, ~, __VA_ARGS__) 0

/* Checks of calls. C++ cannot have them everywhere that a call may stand, so it relies on types. */

#ifdef __cplusplus

extern "C++" {
template <class T> struct ta_same_ { typedef T type; };
template <class P> inline P ta_checked_(typename ta_same_<P>::type pointer) { return pointer; }
}
#define TA_CHECKED_(P, pointer, message) ta_checked_<P>(pointer)
#define TA_CHECKED_CONST_(P, C, pointer, message) ta_checked_<C>(pointer)
#define TA_ID_OF_(T, handle, message) (1 ? (handle) : TA_WRAPPED_(T, 0)).id
#define TA_CALLEE_(function, R, checks) function
#define TA_IF_DECLARED_(place, T, function) function

#else

/* Names a condition. Within an enum, clang would take a compound literal to be at file scope. */
#define TA_LET_(name, holds)                                                                      \
    typedef char name##size_[1 + holds];                                                          \
    enum { name = sizeof(name##size_) - 1 };

/* Gives `function` if the checks set ta_right_, or else one that takes anything and gives an R. */
#define TA_CALLEE_(function, R, checks)                                                           \
    _Generic(__extension__({ checks (char (*)[1 + ta_right_])0; }),                               \
             char (*)[2]: function, default: (R (*)(const volatile void *, ...))0)

#define TA_IF_DECLARED_(place, T, function)                                                       \
    _Generic(__extension__({ TA_REQUIRE_TYPE_(place, T) 0; }), default: function)

/* Gives `pointer`, which must be a P or a void pointer. One that is only read may also be a C. */
#define TA_POINTS_AS_(P, pointer)                                                                 \
    _Generic((pointer), P: 1, default: _Generic((pointer), void *: 1, default: 0))
TA_INLINE_ void *ta_checked_(void *pointer) { return pointer; }
TA_INLINE_ const void *ta_checked_const_(const void *pointer) { return pointer; }
#define TA_CHECKED_(P, pointer, message)                                                          \
    TA_CALLEE_(ta_checked_, void *,                                                               \
               TA_LET_(ta_right_, TA_POINTS_AS_(P, pointer))                                      \
               TA_REQUIRE_(ta_right_, message))(pointer)
#define TA_CHECKED_CONST_(P, C, pointer, message)                                                 \
    TA_CALLEE_(ta_checked_const_, void *,                                                         \
               TA_LET_(ta_right_,                                                                 \
                       _Generic((pointer), C: 1, default: TA_POINTS_AS_(P, pointer)))             \
               TA_REQUIRE_(ta_right_, message))(pointer)

/* The id of a handle, which must be of the type T. */
#define TA_ID_OF_(T, handle, message)                                                             \
    _Generic(__extension__({ TA_REQUIRE_(_Generic((handle), T: 1, default: 0), message) 0; }),    \
             default: (handle).id)

#endif

/*
 * Sets ta_right_ if `name` is a `kind`, `fits` holds, and the right number of arguments follow the
 * first. Commas in braces or brackets are counted too, so a surplus then proves nothing.
 */
#define TA_REQUIRE_CALL_(macro, kind, name, nouns, fits, ...)                                     \
    enum {                                                                                        \
        ta_surplus_ = TA_PIECES_(__VA_ARGS__) -                                                   \
                      (int)sizeof(TA_PREFIX_(ta_parameter_count_of_##kind##_, name)),             \
        ta_too_many_ = ta_surplus_ > 0 && TA_HAS_NO_BRACKETS_(#__VA_ARGS__),                      \
        ta_right_ = fits && ta_surplus_ >= 0 && !ta_too_many_                                     \
    };                                                                                            \
    TA_REQUIRE_(ta_surplus_ >= 0, macro ": too few " nouns " for the " #kind " " TA_TEXT_(name))  \
    TA_REQUIRE_(!ta_too_many_, macro ": too many " nouns " for the " #kind " " TA_TEXT_(name))
#define TA_REQUIRE_KIND_(macro, kind, name, advice)                                               \
    TA_REQUIRE_OR_STOP_(TA_KNOWN_(struct TA_GEN_(is_##kind, name)),                               \
        macro ": there is no " #kind " " TA_TEXT_(name) " before this line; " advice)

/* Calls ta_reply_ or ta_push_ of the type T. `to` must be a Handle. */
#define TA_SEND_(verb, macro, complaint, Handle, cx, T, to, ...)                                  \
    TA_CALLEE_(TA_PREFIX_(ta_##verb##_, T), int,                                                  \
               TA_REQUIRE_TYPE_(macro, T)                                                         \
               TA_LET_(ta_right_, _Generic((to), Handle: 1, default: 0))                          \
               TA_REQUIRE_(ta_right_, macro ": " complaint))                                      \
    (cx, ta_typeof(T), to, __VA_ARGS__)

#ifdef __clang__
#define TA_HAS_NO_BRACKETS_(text) (!__builtin_strchr(text, '{') && !__builtin_strchr(text, '['))
#else
#define TA_HAS_NO_BRACKETS_(text) (__builtin_strcspn(text, "{[") == sizeof text - 1)
#endif

/* Counts arguments by the text of those that they push past the 67th place. Any number is safe. */
#define TA_PIECES_(...) ((int)sizeof TA_PAST_67_(__VA_ARGS__,                                     \
    ~, ~, ~, ~, ~, ~, ~, ~, ~, ~, ~, ~, ~, ~, ~, ~, ~, ~, ~, ~, ~, ~,                             \
    ~, ~, ~, ~, ~, ~, ~, ~, ~, ~, ~, ~, ~, ~, ~, ~, ~, ~, ~, ~, ~, ~,                             \
    ~, ~, ~, ~, ~, ~, ~, ~, ~, ~, ~, ~, ~, ~, ~, ~, ~, ~, ~, ~, ~, ~, ~) / 3 + 1)
#define TA_PAST_67_(_1, _2, _3, _4, _5, _6, _7, _8, _9, _10, _11, _12, _13, _14, _15, _16, _17,   \
    _18, _19, _20, _21, _22, _23, _24, _25, _26, _27, _28, _29, _30, _31, _32, _33, _34, _35,     \
    _36, _37, _38, _39, _40, _41, _42, _43, _44, _45, _46, _47, _48, _49, _50, _51, _52, _53,     \
    _54, _55, _56, _57, _58, _59, _60, _61, _62, _63, _64, _65, _66, _67, ...) #__VA_ARGS__

/* clang-format on */

#endif
