/*
 * Owned state: changing an actor's lists, maps, sets and strings in place.
 *
 * These work on ordinary ta_list(T), TA_MAP, TA_SET and ta_str fields. Read a field as usual, by
 * `items` and `count`, and send it as it is. A zeroed field is empty. A field of the state that
 * holds a static or borrowed value is copied at its first change.
 *
 * - What is stored is a deep copy, which retains the references in it. The value that you pass may
 *   point into the container that you change.
 * - The running actor owns the memory. It is freed on removal, and after TA_ON_STOP when the actor
 *   stops or restarts. Outside an actor, the loop owns it until it closes. Only the owner may
 *   change it.
 * - A pointer into a container is valid until that container next changes. That includes `items`,
 *   the results of the functions below, and a copy of the field made with `=`. What an item points
 *   to, such as its strings, is valid until that item or that field is removed or replaced.
 * - Other calls run during a ta_await, and may change any container. So hold none of those pointers
 *   across an await, and no index either: look the item up again. Only a serial actor without
 *   steps, streams or activities is safe from this.
 * - In an item, set a number or another plain field with `=`. Set a string, a container, a
 *   reference or a whole item with ta_assign. Do not move items yourself.
 *
 * Each of these belongs to the thread of its `cx`, and evaluates its arguments once. A failure sets
 * ta_last_error, and leaves the contents unchanged. TA_EINVAL reports an index out of range,
 * another owner's container, or a copy of a container. Times are amortized. See docs/state.md.
 */
#ifndef TELLASK_OWNED_H
#define TELLASK_OWNED_H

#include <tellask/detail/owned_macros.h>

/* Any field. */

/*
 * int ta_assign(ta_ctx *cx, T, T *field, T value);
 *
 * Replaces a field with a deep copy of the value, and frees what it owned. The field is in the
 * actor's state or in an item of a container. A container or a string may also be anywhere else,
 * such as a local variable. A set or a map with a key that comes twice is TA_ETYPE.
 */
#define ta_assign(cx, T, field, ...) \
    ta_raw_assign(cx, ta_typeof(T), TA_TO_(T, field), TA_HELD_(T, __VA_ARGS__))

/*
 * int ta_clear(ta_ctx *cx, T, T *field);
 *
 * Frees what a field owns, and sets it to the type's zero. It never runs out of memory. Clear a
 * local variable before it ends, or its memory lasts as long as its owner.
 */
#define ta_clear(cx, T, field) ta_raw_clear(cx, ta_typeof(T), TA_TO_(T, field))

/*
 * int ta_remove_if(ta_ctx *cx, C, C *container, name, condition);
 *
 * Removes the items of a list, a map or a set for which the condition holds. It keeps the order,
 * and takes linear time. The condition is evaluated once for each item, to which `name` points:
 * ta_remove_if(cx, ta_list(post), &self->posts, each, each->likes == 0). It must not await or
 * change the container.
 */
#define ta_remove_if(cx, C, container, name, ...) TA_REMOVE_IF_(cx, C, container, name, __VA_ARGS__)

/* Lists. T is the type of the items. */

/*
 * int ta_list_append(ta_ctx *cx, T, ta_list(T) *list, T item);
 * int ta_list_insert(ta_ctx *cx, T, ta_list(T) *list, size_t index, T item);
 *
 * Add an item at the end, or before the one at `index`, which may equal the count. The time is
 * constant at either end, and grows with the distance from the nearer end.
 */
#define ta_list_append(cx, T, list, ...) \
    ta_raw_list_append(cx, TA_LIST_AT_(T, list), TA_HELD_(T, __VA_ARGS__))
#define ta_list_insert(cx, T, list, index, ...) \
    ta_raw_list_insert(cx, TA_LIST_AT_(T, list), index, TA_HELD_(T, __VA_ARGS__))

/*
 * T *ta_list_edit(ta_ctx *cx, T, ta_list(T) *list, size_t index);
 *
 * The item, for changing it; NULL on failure.
 */
#define ta_list_edit(cx, T, list, index) ((T *)ta_raw_list_edit(cx, TA_LIST_AT_(T, list), index))

/*
 * int ta_list_remove(ta_ctx *cx, T, ta_list(T) *list, size_t index);
 * int ta_list_swap_remove(ta_ctx *cx, T, ta_list(T) *list, size_t index);
 *
 * The first keeps the order, and takes as long as ta_list_insert; so a list serves as a queue. The
 * second moves the last item into the gap, in constant time.
 */
#define ta_list_remove(cx, T, list, index) ta_raw_list_remove(cx, TA_LIST_AT_(T, list), index, true)
#define ta_list_swap_remove(cx, T, list, index) \
    ta_raw_list_remove(cx, TA_LIST_AT_(T, list), index, false)

/*
 * int ta_list_keep_last(ta_ctx *cx, T, ta_list(T) *list, size_t most);
 *
 * Removes items from the front until at most so many are left, as for a bounded history.
 */
#define ta_list_keep_last(cx, T, list, most) ta_raw_list_keep_last(cx, TA_LIST_AT_(T, list), most)

/*
 * int ta_list_sort(ta_ctx *cx, T, ta_list(T) *list, int (*compare)(const void *, const void *));
 *
 * A stable sort, with a function like that of qsort. It must not throw, await or change the list.
 */
#define ta_list_sort(cx, T, list, compare) ta_raw_list_sort(cx, TA_LIST_AT_(T, list), compare)

/* Maps. M is a TA_MAP from K to V. */

/*
 * int ta_map_put(ta_ctx *cx, M, M *map, K key, V value);
 *
 * Adds an entry at the end, or replaces the key's entry where it is.
 *
 * A key may be of any type. Keys are compared by content, in order, and behind pointers too. NaN
 * equals NaN, and 0.0 differs from -0.0. The hash is SipHash-1-3 with a secret of the loop's, so
 * a peer cannot choose keys that collide. A map or a set has at most 2^30 entries.
 */
#define ta_map_put(cx, M, map, key, ...) \
    ta_raw_map_put(cx, ta_typeof(M), TA_TO_(M, map), TA_MAP_ENTRY_(M, key, __VA_ARGS__))

/*
 * const V *ta_map_get(ta_ctx *cx, M, const M *map, K key);
 * V *ta_map_edit(ta_ctx *cx, M, M *map, K key);
 * V *ta_map_ensure(ta_ctx *cx, M, M *map, K key);
 *
 * The key's value, for reading or for changing. If the key is absent, the first two give NULL, and
 * the third adds it with the type's zero. All give NULL on failure. ta_map_get also searches a map
 * that is not owned, such as an argument, in linear time. With a number or a string for a key, it
 * never runs out of memory.
 */
#define ta_map_get(cx, M, map, ...)                                                   \
    ((TA_MAP_VALUE_(M) const *)ta_raw_map_get(cx, ta_typeof(M), TA_TO_CONST_(M, map), \
                                              TA_HELD_(TA_MAP_KEY_(M), __VA_ARGS__)))
#define ta_map_edit(cx, M, map, ...)                                       \
    ((TA_MAP_VALUE_(M) *)ta_raw_map_edit(cx, ta_typeof(M), TA_TO_(M, map), \
                                         TA_HELD_(TA_MAP_KEY_(M), __VA_ARGS__)))
#define ta_map_ensure(cx, M, map, ...)                                       \
    ((TA_MAP_VALUE_(M) *)ta_raw_map_ensure(cx, ta_typeof(M), TA_TO_(M, map), \
                                           TA_MAP_NEW_ENTRY_(M, __VA_ARGS__)))

/*
 * int ta_map_remove(ta_ctx *cx, M, M *map, K key);
 * int ta_map_remove_ordered(ta_ctx *cx, M, M *map, K key);
 *
 * Remove the key's entry, if there is one. The first takes constant time: it keeps the order if the
 * entry is the first or the last, and otherwise moves the last entry into the gap. The second
 * always keeps the order, and its time grows with the distance from the nearer end.
 */
#define ta_map_remove(cx, M, map, ...) \
    TA_REMOVE_KEY_(cx, M, map, TA_MAP_KEY_(M), false, __VA_ARGS__)
#define ta_map_remove_ordered(cx, M, map, ...) \
    TA_REMOVE_KEY_(cx, M, map, TA_MAP_KEY_(M), true, __VA_ARGS__)

/* Sets. S is a TA_SET of T. */

/*
 * int ta_set_add(ta_ctx *cx, S, S *set, T item);
 * bool ta_set_has(ta_ctx *cx, S, const S *set, T item);
 * int ta_set_remove(ta_ctx *cx, S, S *set, T item);
 * int ta_set_remove_ordered(ta_ctx *cx, S, S *set, T item);
 *
 * These work as a map's functions do. To add an item again changes nothing.
 */
#define ta_set_add(cx, S, set, ...) \
    ta_raw_set_add(cx, ta_typeof(S), TA_TO_(S, set), TA_HELD_(TA_ITEM_TYPE_OF_(S), __VA_ARGS__))
#define ta_set_has(cx, S, set, ...)                        \
    ta_raw_set_has(cx, ta_typeof(S), TA_TO_CONST_(S, set), \
                   TA_HELD_(TA_ITEM_TYPE_OF_(S), __VA_ARGS__))
#define ta_set_remove(cx, S, set, ...) \
    TA_REMOVE_KEY_(cx, S, set, TA_ITEM_TYPE_OF_(S), false, __VA_ARGS__)
#define ta_set_remove_ordered(cx, S, set, ...) \
    TA_REMOVE_KEY_(cx, S, set, TA_ITEM_TYPE_OF_(S), true, __VA_ARGS__)

TA_BEGIN_

/* Adds text to a string, in time proportional to the text. NULL counts as "". */
TA_API int ta_str_append(ta_ctx *cx, ta_str *string, ta_str text);

TA_END_

#endif
