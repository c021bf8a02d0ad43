/*
 * Guards: C++ functions that call a plain callback and catch its exception. Not part of the API.
 *
 * A macro wraps each handler, but nothing wraps a function pointer in an option. So every C++ file
 * defines this table as a weak symbol, and the library calls such pointers through it if it is
 * linked. A guard returns false if the callback threw, and has then filled in `thrown`.
 */
#ifndef TELLASK_DETAIL_GUARDS_H
#define TELLASK_DETAIL_GUARDS_H

#include <tellask/detail/cxx.h>

TA_BEGIN_

struct ta_call;
struct ta_event;
struct ta_list_ta_value;
struct ta_spore_job;

typedef struct ta_thrown_ {
    char what[512];
} ta_thrown_;

/* clang-format off */
typedef struct ta_guards_ {
    bool (*log)(ta_thrown_ *thrown, void (*callback)(void *, const char *), void *user,
                const char *line);
    bool (*undelivered)(ta_thrown_ *thrown,
                        void (*callback)(void *, const char *, const ta_error *), void *user,
                        const char *method, const ta_error *why);
    bool (*event)(ta_thrown_ *thrown, void (*callback)(void *, ta_ctx *, const struct ta_event *),
                  void *user, ta_ctx *cx, const struct ta_event *event);
    bool (*intercept)(ta_thrown_ *thrown, int *status,
                      int (*callback)(void *, ta_ctx *, const struct ta_call *), void *user,
                      ta_ctx *cx, const struct ta_call *call);
    bool (*find)(ta_thrown_ *thrown, const void **record,
                 const void *(*callback)(void *, size_t *, const void *), void *self, size_t *at,
                 const void *captures);
    bool (*native)(ta_thrown_ *thrown, int *status, int (*callback)(struct ta_spore_job *),
                   struct ta_spore_job *job);
    bool (*function)(ta_thrown_ *thrown, int *status,
                     int (*callback)(struct ta_spore_job *, struct ta_list_ta_value, ta_value *),
                     struct ta_spore_job *job, struct ta_list_ta_value arguments, ta_value *result);
} ta_guards_;

/* Its address is NULL in a program without C++. */
extern TA_API const ta_guards_ ta_raw_guards __attribute__((weak));

TA_END_

#ifdef __cpp_exceptions
extern "C++" {
inline bool ta_note_(ta_thrown_ *thrown)
{
    snprintf(thrown->what, sizeof thrown->what, "%s", ta_what_());
    return false;
}

template <class... P> bool ta_guard_(ta_thrown_ *thrown, void (*callback)(P...), P... arguments)
{
    TA_TRY_(return (callback(arguments...), true), return ta_note_(thrown))
}

template <class R, class... P>
bool ta_guard_result_(ta_thrown_ *thrown, R *result, R (*callback)(P...), P... arguments)
{
    TA_TRY_(return (*result = callback(arguments...), true), return ta_note_(thrown))
}
}

/* This follows the built-in types, because a guard takes a ta_list(ta_value). */
#define TA_DEFINE_GUARDS_                                                                         \
    extern "C" __attribute__((used)) const ta_guards_ ta_raw_guards = {                           \
        ta_guard_, ta_guard_, ta_guard_,                                                          \
        ta_guard_result_, ta_guard_result_, ta_guard_result_, ta_guard_result_};
#else
#define TA_DEFINE_GUARDS_
#endif
/* clang-format on */

#endif
