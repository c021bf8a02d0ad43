/*
 * What C++ adds to the macros: questions about types, an actor's constructor and destructor, and
 * catching exceptions. Not part of the API. In C, the macros here expand to nothing or to
 * constants.
 *
 * - No exception unwinds through the library, which is C. Each call from the library into C++
 *   catches in the program's own frame.
 * - Nothing here needs exceptions to be enabled.
 */
#ifndef TELLASK_DETAIL_CXX_H
#define TELLASK_DETAIL_CXX_H

#include <tellask/detail/raw.h>

#ifndef __clang__
#pragma GCC system_header
#endif

/* clang-format off */

#ifdef __cplusplus
extern "C++" {
#include <cstddef>
#include <exception>
#include <new>
#include <type_traits>
}
#endif

/* TA_TRY_(statement, handler) runs the handler, which may call ta_what_, after an exception. */
#ifdef __cpp_exceptions
#define TA_TRY_(statement, handler) try { statement; } catch (...) { handler; }

extern "C++" {
/* The text of the exception being handled. The unwinding of a canceled thread goes on. */
inline const char *ta_what_()
{
    if (!std::current_exception())
        throw;
    try {
        throw;
    } catch (const std::exception &ta_caught_) {
        return ta_caught_.what();
    } catch (...) {
        return "an exception that is not a std::exception";
    }
}
}
#else
#define TA_TRY_(statement, handler) statement;
#endif

/* Returns what a handler or a step returns, or reports its exception. */
#define TA_RUN_(cx, name, call) TA_TRY_(return call, return ta_raw_thrown(cx, name, ta_what_()))

#ifndef __cplusplus

#define TA_IS_COPIED_AS_BYTES_(T) 1
#define TA_DESTRUCTOR_(A) NULL
#define TA_FIRST_STATE_(A) const A *
#define TA_SPAWN_(cx, behavior, first, arguments, options)                                        \
    ta_raw_spawn(cx, behavior, first, arguments, options)
#define TA_SPAWN_DEFAULT_(cx, behavior, A) ta_raw_spawn(cx, behavior, NULL, NULL, NULL)
#define TA_STATE_ARGUMENTS_(first) NULL, first

#else

#define TA_IS_COPIED_AS_BYTES_(T) std::is_trivially_copyable<T>::value
#define TA_DESTRUCTOR_(A) ta_destructor_<A>()
#define TA_FIRST_STATE_(A) ta_first_state_<A>
#define TA_SPAWN_(cx, behavior, first, arguments, options)                                        \
    ta_raw_spawn_object(cx, behavior, first.construct, first.from, arguments, options)
#define TA_SPAWN_DEFAULT_(cx, behavior, A)                                                        \
    ta_raw_spawn_object(cx, behavior, ta_constructor_<A, false>(), NULL, NULL, NULL)
#define TA_STATE_ARGUMENTS_(first) first.construct, first.from

extern "C++" {

/* For existing_macros.h. */

template <class A, class B>
constexpr bool ta_is_ = std::is_same<std::remove_cv_t<A>, std::remove_cv_t<B>>::value;

template <class T> struct ta_target_ { typedef void type; };
template <class T> struct ta_target_<T *> { typedef T type; };

template <class T> constexpr int ta_integer_()
{
    if constexpr (std::is_enum<T>::value)
        return ta_integer_<std::underlying_type_t<T>>();
    else if constexpr (std::is_integral<T>::value && !std::is_same<T, bool>::value)
        return sizeof(T) > 8 ? 0 : (std::is_signed<T>::value ? TA_KIND_INT8 : TA_KIND_UINT8) +
                                   __builtin_ctz(sizeof(T));
    else
        return 0;
}

/* How many characters of a constant's spelling are its scope. */
constexpr size_t ta_scope_size_(const char *text)
{
    size_t size = 0;
    for (size_t i = 0; text[i]; i++)
        if (text[i] == ':' || (i == size && text[i] == ' '))
            size = i + 1;
    return size;
}

/* An actor's state. One that C could have declared is copied as bytes, and has no functions. */

template <class A>
constexpr bool ta_is_plain_ = std::is_trivially_copyable<A>::value &&
                              std::is_trivially_default_constructible<A>::value;

/* An aggregate with a const member has no default constructor, but braces initialize it. */
template <class A, class = void> constexpr bool ta_takes_braces_ = false;
template <class A> constexpr bool ta_takes_braces_<A, decltype(void(A{}))> = true;
template <class A>
constexpr bool ta_has_default_ = std::disjunction<std::is_default_constructible<A>,
                                                  std::bool_constant<ta_takes_braces_<A>>>::value;

template <class A, bool copies> int ta_construct_now_(ta_ctx *cx, void *state, const void *from)
{
    if constexpr (copies) {
        if (from)
            return ::new (state) A(*static_cast<const A *>(from)), TA_OK;
    }
    if constexpr (std::is_default_constructible<A>::value)
        return ::new (state) A(), TA_OK;
    else if constexpr (ta_takes_braces_<A>)
        return ::new (state) A(A{}), TA_OK;
    else
        return ta_raw_needs_state(cx);
}

template <class A, bool copies> int ta_construct_(ta_ctx *cx, void *state, const void *from)
{
    TA_TRY_(return (ta_construct_now_<A, copies>(cx, state, from)),
            return ta_raw_constructor_thrown(cx, ta_what_()))
}

template <class A> void ta_destroy_(ta_ctx *cx TA_UNUSED_, void *state)
{
    TA_TRY_(static_cast<A *>(state)->~A(), ta_raw_thrown(cx, "a destructor", ta_what_()))
}

template <class A, bool copies> constexpr ta_constructor *ta_constructor_()
{
    if constexpr (ta_is_plain_<A>)
        return nullptr;
    else
        return ta_construct_<A, copies>;
}

template <class A> constexpr ta_destructor *ta_destructor_()
{
    if constexpr (ta_is_plain_<A>)
        return nullptr;
    else
        return ta_destroy_<A>;
}

/*
 * The `state` of ta_spawn. The copy constructor is compiled only where a state is given, because
 * one may be declared and yet not compile, as that of a vector of unique_ptr is.
 */
template <class A> struct ta_first_state_ {
    ta_constructor *construct;
    const A *from;

    ta_first_state_(std::nullptr_t) : construct(ta_constructor_<A, false>()), from(nullptr)
    {
        static_assert(ta_has_default_<A>,
                      "ta_spawn: this state has no default constructor, so give one to copy");
    }

    template <class P, class = std::enable_if_t<std::is_convertible<P, const A *>::value>>
    ta_first_state_(P &&given) : construct(ta_constructor_<A, can_copy>()), from(given)
    {
        static_assert(can_copy, "ta_spawn: this state cannot be copied, so give NULL, and fill it "
                                "in with TA_ON_START");
    }

    static constexpr bool can_copy = ta_is_plain_<A> || std::is_copy_constructible<A>::value;
};

}
#endif

/* clang-format on */

#endif
