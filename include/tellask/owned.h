/*
 * Owned state: changing an actor's lists, maps, sets and strings in place. The library allocates
 * and frees their memory.
 *
 * These functions work on ordinary fields of the types ta_list(T), TA_MAP, TA_SET and ta_str. Read
 * a container as usual, through `items` and `count`, and send it as it is. A zeroed field is empty.
 * If a field of the state holds a static or borrowed value, its first change copies that value.
 *
 * - A container stores a deep copy of each value, and the copy retains the references in it. The
 *   value that you pass may point into the container that you change.
 * - The running actor owns the memory. Removing an item frees it. The rest is freed after
 *   TA_ON_STOP, when the actor stops or restarts. Outside an actor, the loop owns the memory until
 *   it closes. Only the owner may change a container.
 * - A pointer into a container is valid until that container next changes. This applies to `items`,
 *   to the pointers that these functions return, and to a copy of the field made with `=`. What an
 *   item points to, such as a string, is valid until that item or that field is removed or
 *   replaced.
 * - Other calls run during a ta_await, and may change any container. So do not keep such a pointer
 *   or an index across an await. Look the item up again. Only a serial actor without steps, streams
 *   or activities is safe from such changes.
 * - In an item, set a number or another plain field with `=`. Set a string, a container, a
 *   reference or a whole item with ta_assign. Do not move items yourself.
 *
 * Call each function on the thread of its `cx`. Each macro evaluates its arguments once. The times
 * that are stated are amortized.
 *
 * A function that returns an int gives TA_OK or an error. A failure sets ta_last_error, and leaves
 * the contents unchanged. TA_ENOMEM means that memory ran out. TA_EINVAL means that an index is out
 * of range, that the container has another owner, or that you passed a copy of a container. See
 * docs/how-to/state.md.
 */
#ifndef TELLASK_OWNED_H
#define TELLASK_OWNED_H

#include <tellask/detail/owned_macros.h>

/* Any field. */

/*
 * int ta_assign(ta_ctx *cx, T, T *field, T value);
 *
 * Replaces a field with a deep copy of the value, and frees what the field owned. The field must be
 * in the actor's state or in an item of a container. A field that is itself a container or a string
 * may be anywhere, such as in a local variable. A set or a map with a key that comes twice fails
 * with TA_ETYPE.
 */
#define ta_assign(cx, T, field, ...) \
    ta_raw_assign(cx, ta_typeof(T), TA_TO_(T, field), TA_HELD_(T, __VA_ARGS__))

/*
 * int ta_clear(ta_ctx *cx, T, T *field);
 *
 * Frees what a field owns, and sets the field to the type's zero. It never runs out of memory.
 * Clear a local variable before it goes out of scope. Otherwise its memory lasts as long as the
 * actor or loop that owns it.
 */
#define ta_clear(cx, T, field) ta_raw_clear(cx, ta_typeof(T), TA_TO_(T, field))

/*
 * int ta_remove_if(ta_ctx *cx, C, C *container, name, condition);
 *
 * Removes each item of a list, a map or a set for which the condition is true. It keeps the order
 * of the other items, and takes linear time. `C` is the container's type.
 *
 * The condition is evaluated once for each item, with the variable `name` pointing to that item. It
 * must not await or change the container.
 *
 *     ta_remove_if(cx, ta_list(post), &self->posts, each, each->likes == 0);
 */
#define ta_remove_if(cx, C, container, name, ...) TA_REMOVE_IF_(cx, C, container, name, __VA_ARGS__)

/* Lists. */

/*
 * int ta_list_append(ta_ctx *cx, T, ta_list(T) *list, T item);
 *
 * Adds a copy of the item at the end of the list, in constant time. `T` is the type of the items.
 */
#define ta_list_append(cx, T, list, ...) \
    ta_raw_list_append(cx, TA_LIST_AT_(T, list), TA_HELD_(T, __VA_ARGS__))

/*
 * int ta_list_insert(ta_ctx *cx, T, ta_list(T) *list, size_t index, T item);
 *
 * Inserts a copy of the item before the item at `index`. An index that equals the count appends.
 * The time is constant at either end, and grows with the distance from the nearer end.
 */
#define ta_list_insert(cx, T, list, index, ...) \
    ta_raw_list_insert(cx, TA_LIST_AT_(T, list), index, TA_HELD_(T, __VA_ARGS__))

/*
 * T *ta_list_edit(ta_ctx *cx, T, ta_list(T) *list, size_t index);
 *
 * Returns a pointer through which you may change the item at `index`, or NULL on failure.
 */
#define ta_list_edit(cx, T, list, index) ((T *)ta_raw_list_edit(cx, TA_LIST_AT_(T, list), index))

/*
 * int ta_list_remove(ta_ctx *cx, T, ta_list(T) *list, size_t index);
 *
 * Removes the item at `index`, and keeps the order of the others. The time is constant at either
 * end, so a list can serve as a queue. It grows with the distance from the nearer end.
 */
#define ta_list_remove(cx, T, list, index) ta_raw_list_remove(cx, TA_LIST_AT_(T, list), index, true)

/*
 * int ta_list_swap_remove(ta_ctx *cx, T, ta_list(T) *list, size_t index);
 *
 * Removes the item at `index` in constant time, by moving the last item into the gap.
 */
#define ta_list_swap_remove(cx, T, list, index) \
    ta_raw_list_remove(cx, TA_LIST_AT_(T, list), index, false)

/*
 * int ta_list_keep_last(ta_ctx *cx, T, ta_list(T) *list, size_t most);
 *
 * Removes items from the front until the list has no more than `most`. Use it for a bounded
 * history.
 */
#define ta_list_keep_last(cx, T, list, most) ta_raw_list_keep_last(cx, TA_LIST_AT_(T, list), most)

/*
 * int ta_list_sort(ta_ctx *cx, T, ta_list(T) *list, int (*compare)(const void *, const void *));
 *
 * Sorts the list, and keeps the order of equal items. `compare` works like the function of qsort.
 * It must not throw, await or change the list.
 */
#define ta_list_sort(cx, T, list, compare) ta_raw_list_sort(cx, TA_LIST_AT_(T, list), compare)

/* Maps. */

/*
 * int ta_map_put(ta_ctx *cx, M, M *map, K key, V value);
 *
 * Stores copies of a key and a value. A new key is added at the end. The entry of an existing key
 * is replaced where it is. `M` is a TA_MAP with keys of type `K` and values of type `V`.
 *
 * A key may be of any type. Keys are compared by content, including what their pointers point to.
 * The order of the items inside a key matters. NaN equals NaN, and 0.0 differs from -0.0.
 *
 * The hash is SipHash-1-3, keyed with a secret of the loop, so a peer cannot choose keys that
 * collide. A map or a set has at most 2^30 entries.
 */
#define ta_map_put(cx, M, map, key, ...) \
    ta_raw_map_put(cx, ta_typeof(M), TA_TO_(M, map), TA_MAP_ENTRY_(M, key, __VA_ARGS__))

/*
 * const V *ta_map_get(ta_ctx *cx, M, const M *map, K key);
 *
 * Returns a pointer to the key's value, for reading. Returns NULL if the key is absent, or on
 * failure. It never runs out of memory if the key is a number or a string.
 *
 * It can also search a map that is not owned, such as an argument. That search takes linear time.
 */
#define ta_map_get(cx, M, map, ...)                                                   \
    ((TA_MAP_VALUE_(M) const *)ta_raw_map_get(cx, ta_typeof(M), TA_TO_CONST_(M, map), \
                                              TA_HELD_(TA_MAP_KEY_(M), __VA_ARGS__)))

/*
 * V *ta_map_edit(ta_ctx *cx, M, M *map, K key);
 *
 * Returns a pointer through which you may change the key's value. Returns NULL if the key is
 * absent, or on failure.
 */
#define ta_map_edit(cx, M, map, ...)                                       \
    ((TA_MAP_VALUE_(M) *)ta_raw_map_edit(cx, ta_typeof(M), TA_TO_(M, map), \
                                         TA_HELD_(TA_MAP_KEY_(M), __VA_ARGS__)))

/*
 * V *ta_map_ensure(ta_ctx *cx, M, M *map, K key);
 *
 * Returns a pointer through which you may change the key's value. If the key is absent, it first
 * adds the key with the type's zero as its value. Returns NULL on failure.
 */
#define ta_map_ensure(cx, M, map, ...)                                       \
    ((TA_MAP_VALUE_(M) *)ta_raw_map_ensure(cx, ta_typeof(M), TA_TO_(M, map), \
                                           TA_MAP_NEW_ENTRY_(M, __VA_ARGS__)))

/*
 * int ta_map_remove(ta_ctx *cx, M, M *map, K key);
 *
 * Removes the key's entry, if there is one, in constant time. Removing the first or the last entry
 * keeps the order. Removing any other entry moves the last entry into the gap.
 */
#define ta_map_remove(cx, M, map, ...) \
    TA_REMOVE_KEY_(cx, M, map, TA_MAP_KEY_(M), false, __VA_ARGS__)

/*
 * int ta_map_remove_ordered(ta_ctx *cx, M, M *map, K key);
 *
 * Removes the key's entry, if there is one, and always keeps the order. The time grows with the
 * entry's distance from the nearer end.
 */
#define ta_map_remove_ordered(cx, M, map, ...) \
    TA_REMOVE_KEY_(cx, M, map, TA_MAP_KEY_(M), true, __VA_ARGS__)

/* Sets. */

/*
 * int ta_set_add(ta_ctx *cx, S, S *set, T item);
 *
 * Adds a copy of the item at the end of the set. If the set has the item already, nothing changes.
 * `S` is a TA_SET of `T`. Items are compared in the same way as the keys of ta_map_put.
 */
#define ta_set_add(cx, S, set, ...) \
    ta_raw_set_add(cx, ta_typeof(S), TA_TO_(S, set), TA_HELD_(TA_ITEM_TYPE_OF_(S), __VA_ARGS__))

/*
 * bool ta_set_has(ta_ctx *cx, S, const S *set, T item);
 *
 * Returns true if the set has the item. Returns false if it does not, or on failure. Like
 * ta_map_get, it can also search a set that is not owned, in linear time.
 */
#define ta_set_has(cx, S, set, ...)                        \
    ta_raw_set_has(cx, ta_typeof(S), TA_TO_CONST_(S, set), \
                   TA_HELD_(TA_ITEM_TYPE_OF_(S), __VA_ARGS__))

/*
 * int ta_set_remove(ta_ctx *cx, S, S *set, T item);
 *
 * Removes the item, if the set has it, in constant time. Like ta_map_remove, it may move the last
 * item into the gap.
 */
#define ta_set_remove(cx, S, set, ...) \
    TA_REMOVE_KEY_(cx, S, set, TA_ITEM_TYPE_OF_(S), false, __VA_ARGS__)

/*
 * int ta_set_remove_ordered(ta_ctx *cx, S, S *set, T item);
 *
 * Removes the item, if the set has it, and always keeps the order. The time grows with the item's
 * distance from the nearer end.
 */
#define ta_set_remove_ordered(cx, S, set, ...) \
    TA_REMOVE_KEY_(cx, S, set, TA_ITEM_TYPE_OF_(S), true, __VA_ARGS__)

TA_BEGIN_

/* Strings. */

/*
 * Appends a copy of `text` to an owned string. The time is proportional to the length of `text`. A
 * NULL string or text counts as "".
 */
TA_API int ta_str_append(ta_ctx *cx, ta_str *string, ta_str text);

TA_END_

#endif
