/*
 * Copying and comparing values of any declared type, and making and reading dynamic values.
 *
 * A dynamic value is a ta_value. Like a JSON value, it carries its own kind. These functions need
 * no runtime, and any thread may call them. If you pass a `cx`, it must be the calling thread's
 * own.
 */
#ifndef TELLASK_VALUE_H
#define TELLASK_VALUE_H

#include <string.h>
#include <tellask/declare.h>

TA_BEGIN_

/* Values of declared types. */

/*
 * T *ta_keep(ta_ctx *cx, T, T value);
 *
 * Returns a deep copy of a value, or NULL if memory runs out. Use it to keep a borrowed value after
 * the turn ends. You own the copy, and free it with ta_drop. Any thread may use the copy and drop
 * it.
 *
 * The copy retains the references in it, unless `cx` is NULL. `cx` may be NULL outside a runtime.
 * The copy preserves shared pointers and cycles. If something inside the value points to the value
 * itself, keep a ta_pointer(T) to it.
 *
 * For a list, map, set or string in an actor's state, see owned.h. Its functions change a field in
 * place, and the runtime frees the memory.
 */
#define ta_keep(cx, T, ...) TA_GEN_(keep, T)(cx, __VA_ARGS__)

/* Frees a copy from ta_keep, and releases the references in it. A NULL `value` is ignored. */
TA_API void ta_drop(ta_ctx *cx, const void *value);

/*
 * bool ta_equal(T, const T *a, const T *b);
 *
 * Returns true if two values have the same contents, and the same pattern of shared parts. NaN
 * equals NaN. Returns false if the values differ, or if memory runs out.
 *
 * The order of a set, a map or a dictionary does not matter. The exception is keys that differ only
 * behind a pointer or inside a dynamic container, which must be in the same order.
 */
#define ta_equal(T, a, b) TA_GEN_(equal, T)(a, b)

/*
 * ta_object ta_object_of(T, const T *pointer);
 *
 * Returns a ta_object that points to a struct of type T. It does not copy the struct.
 */
#define ta_object_of(T, pointer) ta_object_(ta_typeof(T), TA_GEN_(address, T)(pointer))

/*
 * T *ta_as(T, ta_object object);
 *
 * Returns a pointer to the object's struct, or NULL if the object does not hold a T.
 */
#define ta_as(T, object) ((T *)ta_raw_as(ta_typeof(T), object))

TA_INLINE_ ta_object ta_object_(const ta_type *type, void *value)
{
    ta_object object = {type, value};
    return object;
}

/*
 * const char *ta_enum_name(E, E value);
 *
 * Returns the name under which a value of the TA_ENUM `E` is sent, or NULL if the value has no
 * name. The string is static.
 */
#define ta_enum_name(E, value) ta_enum_name_(ta_typeof(E), (int32_t)(E)(value))

TA_INLINE_ const char *ta_enum_name_(const ta_type *type, int32_t value)
{
    for (uint32_t i = 0; type->kind == TA_KIND_ENUM && i < type->count; i++)
        if (type->fields[i].offset == value)
            return type->fields[i].name;
    return NULL;
}

/* Reading dynamic values. */

/*
 * Returns the value that a dictionary has under a string key. The result points into the
 * dictionary. Returns NULL if the key is absent, if `dict` is NULL, or if `dict` is not a
 * dictionary.
 */
TA_API const ta_value *ta_find(const ta_value *dict, const char *key);

/* Making dynamic values. */

/*
 * The functions below make a ta_value, and cannot fail. They copy nothing. A string, list or other
 * value with a size points to your memory, which must stay valid while you use the value.
 */

/* A size that does not fit becomes UINT32_MAX, which no encoder or copy accepts. */
TA_INLINE_ ta_value ta_sized_(ta_value_kind kind, const void *data, size_t count)
{
    ta_value value = TA_ZERO_;
    value.kind = (uint8_t)kind;
    value.count = count < UINT32_MAX ? (uint32_t)count : UINT32_MAX;
    value.as.bytes = data;
    return value;
}

/* Makes nil, which is null in JSON. */
TA_INLINE_ ta_value ta_nil(void)
{
    return ta_sized_(TA_NIL, NULL, 0);
}

/* Makes a boolean. */
TA_INLINE_ ta_value ta_bool(bool boolean)
{
    ta_value value = ta_sized_(TA_BOOL, NULL, 0);
    value.as.boolean = boolean;
    return value;
}

/* Makes an integer. */
TA_INLINE_ ta_value ta_int(int64_t integer)
{
    ta_value value = ta_sized_(TA_INT, NULL, 0);
    value.as.integer = integer;
    return value;
}

/* Makes an integer from an unsigned one. Its kind is TA_UINT above INT64_MAX, or else TA_INT. */
TA_INLINE_ ta_value ta_uint(uint64_t integer)
{
    ta_value value = ta_sized_(integer > INT64_MAX ? TA_UINT : TA_INT, NULL, 0);
    value.as.uinteger = integer;
    return value;
}

/* Makes a floating-point number. */
TA_INLINE_ ta_value ta_float(double real)
{
    ta_value value = ta_sized_(TA_FLOAT, NULL, 0);
    value.as.real = real;
    return value;
}

/* Makes a time from the seconds since 1970 in UTC, and nanoseconds below 1,000,000,000. */
TA_INLINE_ ta_value ta_timestamp(int64_t seconds, uint32_t nanoseconds)
{
    ta_value value = ta_sized_(TA_TIME, NULL, nanoseconds);
    value.as.seconds = seconds;
    return value;
}

/* Makes a string from `size` bytes of UTF-8. The bytes need not end with a NUL. */
TA_INLINE_ ta_value ta_text(const char *text, size_t size)
{
    return ta_sized_(TA_STRING, text, size);
}

/* Makes a string from UTF-8 text that ends with a NUL. NULL gives the empty string. */
TA_INLINE_ ta_value ta_string(const char *text)
{
    return text ? ta_text(text, strlen(text)) : ta_text("", 0);
}

/* Makes a byte string from `size` bytes. */
TA_INLINE_ ta_value ta_binary(const void *data, size_t size)
{
    return ta_sized_(TA_BYTES, data, size);
}

/* Makes a MessagePack extension value from its type number and its bytes. */
TA_INLINE_ ta_value ta_ext(int8_t type, const void *data, size_t size)
{
    ta_value value = ta_sized_(TA_EXT, data, size);
    value.ext_type = type;
    return value;
}

/* Makes a list of `count` values. */
TA_INLINE_ ta_value ta_array(const ta_value *items, size_t count)
{
    return ta_sized_(TA_LIST, items, count);
}

/* Makes a dictionary of `count` pairs of a key and a value. */
TA_INLINE_ ta_value ta_dict(const ta_pair *pairs, size_t count)
{
    return ta_sized_(TA_DICT, pairs, count);
}

TA_END_

#endif
