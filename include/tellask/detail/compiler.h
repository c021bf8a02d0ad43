/*
 * What differs between C and C++, and the attributes that the headers use. Not part of the API.
 */
#ifndef TELLASK_DETAIL_COMPILER_H
#define TELLASK_DETAIL_COMPILER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* See checks.h. */
#ifndef __clang__
#pragma GCC system_header
#endif

#define TA_API __attribute__((visibility("default")))
#define TA_UNUSED_ __attribute__((unused))
#define TA_PRINTF_(string, first) __attribute__((format(printf, string, first)))
#define TA_INLINE_ static inline TA_UNUSED_

/* clang-format off */
#ifdef __cplusplus
#define TA_BEGIN_ extern "C" {
#define TA_END_ }
#define TA_ZERO_ {}
#define TA_IS_ARRAY_(member) 0
#define TA_ASSERT_(holds, message) static_assert(holds, message)

/* A table private to its file, which may be declared before it is defined. */
#define TA_AHEAD_(type, name) extern "C++" { namespace { extern const type name TA_UNUSED_; } }
#define TA_TABLE_(type, name, ...) \
    extern "C++" { namespace { const type name TA_UNUSED_ = {__VA_ARGS__}; } }

extern "C++" {
template <class T> inline T ta_wrapped_(uint64_t id) { return T{id}; }
}
#define TA_WRAPPED_(T, id) ta_wrapped_<T>(id)
#else
#define TA_BEGIN_
#define TA_END_
#define TA_ZERO_ {0}
#define TA_WRAPPED_(T, id) ((T){id})
#define TA_IS_ARRAY_(member) \
    (!__builtin_types_compatible_p(__typeof__(member), __typeof__(((void)0, member))))
#define TA_ASSERT_(holds, message) _Static_assert(holds, message)

#define TA_AHEAD_(type, name) static const type name TA_UNUSED_;
#define TA_TABLE_(type, name, ...) static const type name TA_UNUSED_ = {__VA_ARGS__};

/*
 * Older compilers only warn when a string is passed for a number. These are the errors that
 * gcc 14 and clang 16 give by default; define TA_LENIENT to leave a file's diagnostics alone.
 */
#ifndef TA_LENIENT
#pragma GCC diagnostic error "-Wint-conversion"
#pragma GCC diagnostic error "-Wincompatible-pointer-types"
#endif
#endif

#if defined(__clang__) && !defined(TA_LENIENT)
#pragma clang diagnostic error "-Wundefined-internal"
#endif

/* Takes the semicolon after a macro that ends in a brace. */
#define TA_SEMICOLON_ TA_ASSERT_(1, "")
/* clang-format on */

#endif
