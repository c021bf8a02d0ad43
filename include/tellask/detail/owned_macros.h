/*
 * The machinery behind owned.h. Not part of the API: it checks types, and calls untyped functions.
 *
 * - Each macro evaluates its arguments once.
 * - A value is passed as a temporary copy, so its own bytes are never inside a container.
 */
#ifndef TELLASK_DETAIL_OWNED_MACROS_H
#define TELLASK_DETAIL_OWNED_MACROS_H

#include <tellask/declare.h>

TA_BEGIN_

/* `type` describes the field or the container. An item, key or entry lies outside of it. */
TA_API int ta_raw_assign(ta_ctx *cx, const ta_type *type, void *field, const void *value);
TA_API int ta_raw_clear(ta_ctx *cx, const ta_type *type, void *field);

/* The first gives a flag for each item, which lasts for the turn. The second removes by them. */
TA_API int ta_raw_new_marks(ta_ctx *cx, const ta_type *type, void *field, bool **marks);
TA_API int ta_raw_remove_marked(ta_ctx *cx, const ta_type *type, void *field, const bool *marks,
                                size_t count);

TA_API int ta_raw_list_append(ta_ctx *cx, const ta_type *type, void *list, const void *item);
TA_API int ta_raw_list_insert(ta_ctx *cx, const ta_type *type, void *list, size_t index,
                              const void *item);
TA_API void *ta_raw_list_edit(ta_ctx *cx, const ta_type *type, void *list, size_t index);
TA_API int ta_raw_list_remove(ta_ctx *cx, const ta_type *type, void *list, size_t index,
                              bool keeps_order);
TA_API int ta_raw_list_keep_last(ta_ctx *cx, const ta_type *type, void *list, size_t most);
TA_API int ta_raw_list_sort(ta_ctx *cx, const ta_type *type, void *list,
                            int (*compare)(const void *, const void *));

TA_API int ta_raw_map_put(ta_ctx *cx, const ta_type *type, void *map, const void *entry);
TA_API const void *ta_raw_map_get(ta_ctx *cx, const ta_type *type, const void *map,
                                  const void *key);
TA_API void *ta_raw_map_edit(ta_ctx *cx, const ta_type *type, void *map, const void *key);

/* It overwrites the value of `entry`. */
TA_API void *ta_raw_map_ensure(ta_ctx *cx, const ta_type *type, void *map, void *entry);
TA_API int ta_raw_set_add(ta_ctx *cx, const ta_type *type, void *set, const void *item);
TA_API bool ta_raw_set_has(ta_ctx *cx, const ta_type *type, const void *set, const void *item);
TA_API int ta_raw_remove_key(ta_ctx *cx, const ta_type *type, void *field, const void *key,
                             bool keeps_order);

TA_END_

/* clang-format off */
#ifdef __cplusplus
extern "C++" {
template <class T> struct ta_bare_ { typedef T type; };
template <class T> struct ta_bare_<const T> { typedef T type; };
template <class T> struct ta_held_ {
    T value;
    T *address() { return &value; }
};
template <class T> inline T *ta_to_(typename ta_bare_<T>::type *pointer) { return pointer; }
template <class T> inline const T *ta_to_const_(const typename ta_bare_<T>::type *pointer)
{
    return pointer;
}
template <class T> inline ta_held_<T> ta_hold_(typename ta_bare_<T>::type value) { return {value}; }
template <class E> inline ta_held_<E> ta_hold_entry_(decltype(E::key) key,
                                                     decltype(E::value) value = {})
{
    return {{key, value}};
}
}
#define TA_BARE_(expression) typename ta_bare_<__typeof__(expression)>::type
#define TA_TO_(T, pointer) ta_to_<T>(pointer)
#define TA_TO_CONST_(T, pointer) ta_to_const_<T>(pointer)
#define TA_HELD_(T, ...) ta_hold_<T>(__VA_ARGS__).address()
#define TA_MAP_ENTRY_(M, key, ...) ta_hold_entry_<TA_ITEM_TYPE_OF_(M)>(key, __VA_ARGS__).address()
#define TA_MAP_NEW_ENTRY_(M, ...) ta_hold_entry_<TA_ITEM_TYPE_OF_(M)>(__VA_ARGS__).address()
#else
#define TA_BARE_(expression) __typeof__(((void)0, expression))
#define TA_TO_(T, pointer) _Generic((pointer), T *: (pointer))
#define TA_TO_CONST_(T, pointer) (_Generic((pointer), T *: 0, T const *: 0) ? NULL : (pointer))

/* A call that never runs checks the type, where an initializer would take a first member. */
#define TA_IS_A_(T, ...) (void)(0 ? ((int (*)(T))0)(__VA_ARGS__) : 0)
#define TA_HELD_(T, ...) (TA_IS_A_(T, __VA_ARGS__), (T[1]){__VA_ARGS__})
#define TA_MAP_ENTRY_(M, given, ...)                                                              \
    (TA_IS_A_(TA_MAP_KEY_(M), given), TA_IS_A_(TA_MAP_VALUE_(M), __VA_ARGS__),                    \
     &(TA_ITEM_TYPE_OF_(M)){given, __VA_ARGS__})
#define TA_MAP_NEW_ENTRY_(M, ...)                                                                 \
    (TA_IS_A_(TA_MAP_KEY_(M), __VA_ARGS__), &(TA_ITEM_TYPE_OF_(M)){.key = __VA_ARGS__})
#endif

#define TA_ITEM_TYPE_OF_(C) TA_BARE_(((C *)0)->items[0])
#define TA_MAP_KEY_(M) TA_BARE_(((M *)0)->items->key)
#define TA_MAP_VALUE_(M) TA_BARE_(((M *)0)->items->value)
#define TA_LIST_AT_(T, list) ta_typeof(ta_list(T)), TA_TO_(ta_list(T), list)

#define TA_REMOVE_KEY_(cx, C, container, K, keeps_order, ...)                                     \
    ta_raw_remove_key(cx, ta_typeof(C), TA_TO_(C, container), TA_HELD_(K, __VA_ARGS__),           \
                      keeps_order)

#define TA_REMOVE_IF_(cx, C, container, name, ...) __extension__({                                \
    ta_ctx *ta_loop_ = (cx);                                                                      \
    C *ta_from_ = TA_TO_(C, container);                                                           \
    bool *ta_marks_;                                                                              \
    int ta_began_ = ta_raw_new_marks(ta_loop_, ta_typeof(C), ta_from_, &ta_marks_);               \
    size_t ta_count_ = ta_began_ == TA_OK ? ta_from_->count : 0;                                  \
    for (size_t ta_at_ = 0; ta_at_ < ta_count_ && ta_at_ < ta_from_->count; ta_at_++) {           \
        __typeof__(ta_from_->items) name TA_UNUSED_ = ta_from_->items + ta_at_;                   \
        ta_marks_[ta_at_] = (__VA_ARGS__);                                                        \
    }                                                                                             \
    ta_began_ != TA_OK                                                                            \
        ? ta_began_                                                                               \
        : ta_raw_remove_marked(ta_loop_, ta_typeof(C), ta_from_, ta_marks_, ta_count_);           \
})
/* clang-format on */

#endif
