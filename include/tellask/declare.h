/*
 * Declaring types, interfaces, actors, steps and tasks. All of these stand at file scope.
 *
 * A type in a macro is a name, one wrapper around one, or ta_list(ta_pointer(T)). A name is one
 * identifier, or a tag with its keyword, as in `struct point`. Built in: bool, int, size_t, int8_t
 * to uint64_t, float, double, ta_str, ta_bytes, ta_time, ta_value, ta_object and ta_opaque.
 *
 * ta_error is built in too. It is a struct of its code, name and message, and a copy owns its
 * texts. ta_pointer(ta_error) is `const ta_error *`, so it takes a step's `error` as that is.
 */
#ifndef TELLASK_DECLARE_H
#define TELLASK_DECLARE_H

#include <tellask/detail/checks.h>
#include <tellask/detail/existing_macros.h>
#include <tellask/detail/step_macros.h>

#ifndef __clang__
#pragma GCC system_header
#endif

/* Wrappers. Declaring T declares these too. */

#define ta_list(T) TA_PREFIX_(ta_list_, T)         /* { const T *items; size_t count; } */
#define ta_optional(T) TA_PREFIX_(ta_optional_, T) /* { T value; bool present; } */
#define ta_pointer(T) TA_PREFIX_(ta_pointer_, T)   /* T *: may be NULL, shared or cyclic */
#define ta_promise(T) TA_PREFIX_(ta_promise_, T)   /* the duty to answer; T may be void */
#define ta_future(T) TA_PREFIX_(ta_future_, T)     /* the answer to come; T may be void */
#define ta_stream(T) TA_PREFIX_(ta_stream_, T)     /* values to come, one after another */
#define ta_sink(T) TA_PREFIX_(ta_sink_, T)         /* the end of a stream that is written to */
#define ta_topic(T) TA_PREFIX_(ta_topic_, T)       /* many sinks behind one */
#define ta_ref(I) TA_PREFIX_(ta_ref_, I)           /* an actor, near or far; I may be void */

/* The `const ta_type *` that describes T. */
#define ta_typeof(T) (&TA_GEN_(type, T))

#ifndef __cplusplus
/* A list of the values given, which lives to the end of the block. */
#define ta_list_of(T, ...) \
    ((ta_list(T)){(T const[]){__VA_ARGS__}, sizeof((T const[]){__VA_ARGS__}) / sizeof(T)})

/* An optional that is present, and one that is not. */
#define ta_some(T, ...) ((ta_optional(T)){.value = __VA_ARGS__, .present = true})
#define ta_none(T) ((ta_optional(T)){.present = false})

/* A variant that holds the alternative named. */
#define ta_case(V, alternative, ...) ((V){.kind = V##_##alternative, .as.alternative = __VA_ARGS__})
#endif

/* Types. */

/*
 * TA_STRUCT(post, (ta_str, text), (int64_t, likes, TA_DEFAULT(1)), (ta_list(post), replies));
 *
 * Up to 64 fields, then options. A struct may hold lists of itself and pointers to itself.
 */
#define TA_STRUCT(name, ...) TA_DECLARE_(name) TA_DEFINE_(name, __VA_ARGS__) TA_SEMICOLON_

/* TA_STRUCT in two halves, for structs that hold each other: TA_DECLARE first, TA_DEFINE later. */
#define TA_DECLARE(name) TA_DECLARE_(name) TA_SEMICOLON_
#define TA_DEFINE(name, ...) TA_DEFINE_(name, __VA_ARGS__) TA_SEMICOLON_

/*
 * TA_EXISTING(sample, (int64_t, at), (vec3, position), (label, name));
 * TA_EXISTING(struct batch, (ta_list(struct item), items, TA_COUNTED_BY(n)));
 *
 * Describes a struct that is already defined, by its typedef or its tag. Spell it the same way
 * wherever a macro takes it. Members that are left out are zero when decoded, and a copy takes
 * their bytes as they are. In C++ it must be trivially copyable, and no constructor runs.
 * TA_DEFINE_EXISTING follows a TA_DECLARE.
 *
 * The members listed must not overlap. A member whose name is a macro, such as st_mtime, travels
 * under what that expands to, unless it has a TA_NAME.
 */
#define TA_EXISTING(name, ...) TA_ANNOUNCE_(name) TA_DEFINE_EXISTING(name, __VA_ARGS__)
#define TA_DEFINE_EXISTING(name, ...) TA_DEFINE_EXISTING_(name, __VA_ARGS__) TA_SEMICOLON_

/*
 * An option of a field in TA_EXISTING: the member is a pointer, and the member `count`, of any
 * integer type, says how many items it has. The field's type is a list, a set, a map or ta_bytes,
 * and it travels as that. The count is not listed as a field, and serves only this pointer.
 *
 * A negative count, NULL with a count, and more items than the count can hold are TA_ETYPE. An
 * empty or missing list arrives as NULL and 0. The field cannot have a TA_DEFAULT.
 */
#define TA_COUNTED_BY(count) (ta_option_count, count)

/*
 * TA_EXISTING_ENUM(enum color, RED, GREEN, (COLOR_BLUE, TA_NAME("BLUE")));
 *
 * Describes an enum that is already defined, by its typedef or its tag, and of any size. The
 * constants travel by name, and must fit an int32_t. One that is left out cannot be encoded. The
 * first is the type's zero. An integer type with constants from #define serves as an enum too.
 *
 * A constant's name is what you write here, even if that is a macro. With TA_NAME, the constant may
 * be any constant expression. In C++, write its scope if it has one. The scope does not travel.
 */
#define TA_EXISTING_ENUM(...) \
    TA_EXISTING_ENUM_(TA_FIRST_(__VA_ARGS__), TA_AS_WRITTEN_(ta_##__VA_ARGS__)) TA_SEMICOLON_

/*
 * TA_ARRAY(vec3, double, 3);
 * TA_CHARS(label, 16);
 *
 * The first declares { double items[3]; }, which travels as a list of just that length. The second
 * declares { char text[16]; }, a string that must fit with its NUL. In TA_EXISTING they describe
 * the bare arrays, whose items must be of the type given.
 */
#define TA_ARRAY(name, T, length) TA_ARRAY_(name, T, length) TA_SEMICOLON_
#define TA_CHARS(name, size) TA_CHARS_(name, size) TA_SEMICOLON_

/*
 * TA_VARIANT(shape, (circle, round), (ta_pointer(group), many));
 *
 * One of some structs or pointers to structs, which travels under the struct's name. Declares
 * { shape_kind kind; union { circle round; group *many; } as; } and the constants shape_none,
 * shape_round and shape_many. TA_DEFINE_VARIANT follows a TA_DECLARE.
 */
#define TA_VARIANT(name, ...) TA_DECLARE_(name) TA_DEFINE_VARIANT(name, __VA_ARGS__)
#define TA_DEFINE_VARIANT(name, ...) TA_DEFINE_VARIANT_(name, __VA_ARGS__) TA_SEMICOLON_

/*
 * TA_CUSTOM(uuid, ta_str, uuid_to_text, uuid_from_text);
 *
 * Gives a C type of yours its own encoding: it is sent, copied and compared as the second type.
 *
 *     const char *uuid_to_text(ta_space *space, const uuid *value, ta_str *text);
 *     const char *uuid_from_text(ta_space *space, ta_str text, uuid *value);
 *
 * Each fills in its last argument, which starts as zeros, and returns NULL or a text that says what
 * is wrong. The result may point into the input, and to memory from ta_space_alloc. They may run
 * more than once for a value and on any thread, and must do the same each time. Neither may follow
 * a ta_pointer: in a cycle, its target is not whole yet. In C++ the type must be trivially
 * copyable, and the what() of an exception counts as the text returned.
 */
#define TA_CUSTOM(name, T, pack, unpack) TA_CUSTOM_(name, T, pack, unpack) TA_SEMICOLON_

TA_BEGIN_

/* Aligned to 8, and valid as long as the value. After NULL, the conversion always fails. */
TA_API void *ta_space_alloc(ta_space *space, size_t size);

TA_END_

/*
 * TA_ENUM(level, low, high, (urgent, 10, TA_NAME("URGENT")));
 *
 * Declares the constants level_low, level_high and level_urgent. Values travel by name.
 */
#define TA_ENUM(name, ...) TA_ENUM_(name, __VA_ARGS__) TA_SEMICOLON_

/*
 * TA_MAP(scores, ta_str, int32_t);
 *
 * Declares scores as { const scores_entry *items; size_t count; }, and scores_entry as
 * { key; value; }. TA_SET(tags, ta_str) declares a list. Both keep their order. Encoding and
 * decoding refuse a key or an item that comes twice. Pointers count as the same only if they are.
 */
#define TA_MAP(name, K, V) TA_MAP_(name, name##_entry, K, V) TA_SEMICOLON_
#define TA_SET(name, T) TA_SET_(name, T) TA_SEMICOLON_

/* TA_TYPEDEF(row, ta_list(double)); names a wrapped type, so that ta_list(row) can wrap it. */
#define TA_TYPEDEF(name, wrapped) TA_TYPEDEF_(name, TA_NAME_##wrapped) TA_SEMICOLON_

/* Options, after a field's name or after the last field, value or parameter. */

#define TA_NAME(text) (ta_option_name, text)               /* anything: its name on the wire */
#define TA_ALIAS(text) (ta_option_alias, text)             /* the same: a second name to accept */
#define TA_DEFAULT(...) (ta_option_fallback, __VA_ARGS__)  /* field, parameter: if it is missing */
#define TA_REQUIRED (ta_option_flag, TA_FLAG_REQUIRED)     /* field: missing is an error */
#define TA_STRICT (ta_option_flag, TA_FLAG_STRICT)         /* struct: refuse unknown fields */
#define TA_IDEMPOTENT (ta_option_flag, TA_FLAG_IDEMPOTENT) /* method: safe to run twice */

/* Enum, variant: an unknown name is no error, but reads as the first value, or as none. */
#define TA_TOLERANT (ta_option_flag, TA_FLAG_TOLERANT)

/* Interfaces. */

/*
 * #define greeter_METHODS                     \
 *     TA_ASK(ta_str, greet, (ta_str, name))   \
 *     TA_TELL(publish, (post, entry))         \
 *     TA_STREAM(post, feed, (int32_t, count))
 * TA_INTERFACE(greeter);
 *
 * Up to 64 methods. Declares ta_ref(greeter) and a stub for each method:
 *
 *     ta_future(ta_str) greeter_greet(ta_ctx *cx, ta_ref(greeter) to, ta_str name);
 *     int greeter_publish(ta_ctx *cx, ta_ref(greeter) to, post entry);
 *     ta_stream(post) greeter_feed(ta_ctx *cx, ta_ref(greeter) to, int32_t count);
 *
 * A stub copies its arguments and never blocks or runs a handler. TA_OK from a tell means queued.
 * If the target has no room, a tell returns TA_EFULL and a future or stream has failed so.
 *
 * Unless a method is named `connect`, greeter_connect(cx, url) is short for
 * ta_connect(cx, greeter, url).
 */
#define TA_ASK(result, ...) , (ta_ask_, result, __VA_ARGS__)
#define TA_TELL(...) , (ta_tell_, void, __VA_ARGS__)
#define TA_STREAM(item, ...) , (ta_flow_, item, __VA_ARGS__)
#define TA_INTERFACE(...) \
    TA_DECLARE_INTERFACE_(TA_FIRST_(__VA_ARGS__)) TA_DEFINE_INTERFACE(__VA_ARGS__)

/* TA_INTERFACE in two halves, for interfaces that name each other. */
#define TA_DECLARE_INTERFACE(name) TA_DECLARE_INTERFACE_(name) TA_SEMICOLON_
#define TA_DEFINE_INTERFACE(...) \
    TA_DEFINE_INTERFACE_(TA_FIRST_(__VA_ARGS__), __VA_ARGS__) TA_SEMICOLON_

/* Actors and steps. */

/*
 * TA_ACTOR(hello, greeter);
 *
 * Makes the C type `hello` the state of an actor that implements `greeter`. This file must then
 * define a handler for each method:
 *
 *     static int hello_greet(hello *self, ta_ctx *cx, ta_promise(ta_str) reply, ta_str name);
 *     static int hello_publish(hello *self, ta_ctx *cx, post entry);
 *     static int hello_feed(hello *self, ta_ctx *cx, ta_sink(post) out, int32_t count);
 *
 * Arguments are valid until the handler returns. It returns TA_OK; or TA_LATER, to answer from a
 * later turn; or an error code, which fails an unanswered call and is logged for a tell. Unless it
 * returns TA_LATER, a sink that it has neither subscribed nor forwarded ends, and a stream among
 * its arguments that it has neither given to ta_each nor passed on is canceled.
 *
 * In C++ the state may be any class, and an exception crashes the actor: see docs/cpp.md.
 *
 * Unless a method is named `spawn`, hello_spawn(cx) is short for ta_spawn(cx, hello, NULL).
 */
#define TA_ACTOR(state, ...) TA_ACTOR_(state, TA_FIRST_(__VA_ARGS__), __VA_ARGS__) TA_SEMICOLON_

/* Options of TA_ACTOR. */

/*
 * TA_ON_START(hello_start, (ta_str, language)) has
 * `static int hello_start(hello *self, ta_ctx *cx, ta_str language)` run before any call, and again
 * after each restart, with what ta_spawn_with was given. If it fails, the actor crashes.
 */
#define TA_ON_START(...) (ta_option_start, __VA_ARGS__)

/* `static void function(hello *self, ta_ctx *cx)` runs when it stops, and before a restart. */
#define TA_ON_STOP(function) (ta_option_stop, function)

/* It implements this interface too. ta_self and ta_cast give a reference of that type. */
#define TA_ALSO(interface) (ta_option_also, interface)

/*
 * TA_STEP(greeted, hello, ta_str, (ta_promise(ta_str), reply)) { ... }
 *
 * Defines what ta_then continues with: its name, the type of `self`, the future's type, and the
 * captures. The body sees `self`, `cx`, `error` (NULL on success), `value` (absent for void; zero
 * on error) and the captures. It returns as a handler does: unless it returns TA_LATER, a captured
 * promise that is still unanswered fails, and a captured sink ends, with `error` if that is one.
 */
#define TA_STEP(name, self_type, ...) \
    TA_STEP_(TA_KEEP_, TA_DROP_, name, self_type, TA_FIRST_(__VA_ARGS__), __VA_ARGS__)

/*
 * TA_STEP_OK(greeted, hello, ta_str, (ta_promise(ta_str), reply)) { ... }
 *
 * The same, but the body runs only on success, and has no `error`. An error fails the promises and
 * sinks that it has captured; without any, it is logged, unless it is a cancel. A stream's TA_END
 * ends the sinks well, and fails the promises with TA_ENOREPLY.
 */
#define TA_STEP_OK(name, self_type, ...) \
    TA_STEP_(TA_DROP_, TA_KEEP_, name, self_type, TA_FIRST_(__VA_ARGS__), __VA_ARGS__)

/*
 * TA_DECLARE_STEP(greeted, hello, ta_str, (ta_promise(ta_str), reply));
 *
 * Lets ta_then and ta_each name a step before its definition, so that two steps can name each
 * other. A TA_STEP or a TA_STEP_OK with the same arguments must follow in the same file. A step can
 * name itself without this.
 */
#define TA_DECLARE_STEP(name, self_type, ...) \
    TA_DECLARE_STEP_(name, self_type, TA_FIRST_(__VA_ARGS__), __VA_ARGS__) TA_SEMICOLON_

/*
 * TA_TASK(digest, ta_str, (ta_str, path)) { ... }
 *
 * Defines what ta_offload runs on the blocking pool: its name, its result's type, and its
 * parameters. The body sees `task`, `result` (absent for void), which starts as the type's zero,
 * and the parameters. It returns TA_OK or an error code. It has no ta_ctx, and must touch no
 * actor's state.
 */
#define TA_TASK(name, ...) TA_TASK_(name, TA_FIRST_(__VA_ARGS__), __VA_ARGS__)

/* clang-format off */
TA_BUILT_IN_(bool, TA_KIND_BOOL, 0, "bool")
TA_BUILT_IN_(int8_t, TA_KIND_INT8, 0, "int8")
TA_BUILT_IN_(int16_t, TA_KIND_INT16, 0, "int16")
TA_BUILT_IN_(int32_t, TA_KIND_INT32, 0, "int32")
TA_BUILT_IN_(int64_t, TA_KIND_INT64, 0, "int64")
TA_BUILT_IN_(uint8_t, TA_KIND_UINT8, 0, "uint8")
TA_BUILT_IN_(uint16_t, TA_KIND_UINT16, 0, "uint16")
TA_BUILT_IN_(uint32_t, TA_KIND_UINT32, 0, "uint32")
TA_BUILT_IN_(uint64_t, TA_KIND_UINT64, 0, "uint64")
TA_BUILT_IN_(int, TA_KIND_INT32, 0, "int32")
#if SIZE_MAX > UINT32_MAX
TA_BUILT_IN_(size_t, TA_KIND_UINT64, 0, "uint64")
#else
TA_BUILT_IN_(size_t, TA_KIND_UINT32, 0, "uint32")
#endif
TA_BUILT_IN_(float, TA_KIND_FLOAT, 0, "float")
TA_BUILT_IN_(double, TA_KIND_DOUBLE, 0, "double")
TA_BUILT_IN_(ta_str, TA_KIND_STRING, TA_FLAG_DEEP | TA_EXACT_, "string")
TA_BUILT_IN_(ta_bytes, TA_KIND_BYTES, TA_FLAG_DEEP, "bytes")
TA_BUILT_IN_(ta_time, TA_KIND_TIME, 0, "timestamp")
TA_BUILT_IN_(ta_value, TA_KIND_ANY, TA_FLAG_DEEP, "any")
TA_BUILT_IN_(ta_object, TA_KIND_OBJECT, TA_FLAG_DEEP, "object")
TA_BUILT_IN_(ta_opaque, TA_KIND_OPAQUE, 0, "opaque")
TA_ANNOUNCE_AS_(ta_error, const ta_error)
TA_FIELDS_(ta_error, 0, ta_error, (int, code), (ta_str, name), (ta_str, message))
TA_WRAP_LATE_(ta_error)
TA_DEPTH_(void, 0)
TA_SHAPE_(void, TA_KIND_VOID, void)
TA_DESCRIBE_(void, TA_KIND_VOID, 0, 0, 0, "void", NULL, NULL, NULL, NULL, NULL)
TA_HANDLES_(void, void, 0)
TA_REFERENCE_(void, NULL)
TA_DEFINE_GUARDS_
TA_SEMICOLON_;
/* clang-format on */

#endif
