/*
 * Macros that declare types, interfaces, actors, steps and tasks. Write each declaration at file
 * scope. A mistake in one is a compile error.
 *
 * The library must know a type before it can copy or send its values. Where a macro takes a type,
 * write one of these:
 *
 * - A name. This is one identifier, or a tag with its keyword, as in `struct point`.
 * - One wrapper around a name, as in ta_list(post).
 * - A list of pointers, as in ta_list(ta_pointer(post)).
 *
 * These types are built in: bool, int, size_t, int8_t to uint64_t, float, double, ta_str, ta_bytes,
 * ta_time, ta_value, ta_object and ta_opaque.
 *
 * ta_error is built in too. It is sent as a struct of its code, name and message, and a copy owns
 * its strings. ta_pointer(ta_error) is `const ta_error *`, so a step's `error` can be passed as it
 * is.
 */
#ifndef TELLASK_DECLARE_H
#define TELLASK_DECLARE_H

#include <tellask/detail/checks.h>
#include <tellask/detail/existing_macros.h>
#include <tellask/detail/step_macros.h>

#ifndef __clang__
#pragma GCC system_header
#endif

/* Wrapper types. */

/*
 * A list of T, which is { const T *items; size_t count; }. Declaring a type T also declares
 * ta_list(T) and the other wrappers of T. To change a list in an actor's state, see owned.h.
 */
#define ta_list(T) TA_PREFIX_(ta_list_, T)

/* A T that may be absent, which is { T value; bool present; }. */
#define ta_optional(T) TA_PREFIX_(ta_optional_, T)

/* A `T *`. It may be NULL, share its target with other pointers, or be part of a cycle. */
#define ta_pointer(T) TA_PREFIX_(ta_pointer_, T)

/* A handler's duty to answer an ask with a T. T may be void. See ta_reply. */
#define ta_promise(T) TA_PREFIX_(ta_promise_, T)

/* An answer of type T that is still to come. T may be void. See future.h. */
#define ta_future(T) TA_PREFIX_(ta_future_, T)

/* The reading end of a stream, which gives values of type T one after another. See stream.h. */
#define ta_stream(T) TA_PREFIX_(ta_stream_, T)

/* The writing end of a stream. See ta_push. */
#define ta_sink(T) TA_PREFIX_(ta_sink_, T)

/* A topic, which sends each published value to many sinks. See ta_topic_open. */
#define ta_topic(T) TA_PREFIX_(ta_topic_, T)

/* A reference to a local or remote actor with the interface I. I may be void, for any actor. */
#define ta_ref(I) TA_PREFIX_(ta_ref_, I)

/* Gives the `const ta_type *` that describes the type T. The table is static. */
#define ta_typeof(T) (&TA_GEN_(type, T))

#ifndef __cplusplus
/*
 * Makes a ta_list(T) of the given values. Its items are valid to the end of the enclosing block.
 * This macro is for C only.
 */
#define ta_list_of(T, ...) \
    ((ta_list(T)){(T const[]){__VA_ARGS__}, sizeof((T const[]){__VA_ARGS__}) / sizeof(T)})

/*
 * ta_some makes a ta_optional(T) that holds the given value. ta_none makes one that is absent.
 * These macros are for C only.
 */
#define ta_some(T, ...) ((ta_optional(T)){.value = __VA_ARGS__, .present = true})
#define ta_none(T) ((ta_optional(T)){.present = false})

/* Makes a value of the TA_VARIANT `V` that holds the named alternative. It is for C only. */
#define ta_case(V, alternative, ...) ((V){.kind = V##_##alternative, .as.alternative = __VA_ARGS__})
#endif

/* Types. */

/*
 * TA_STRUCT(post, (ta_str, text), (int64_t, likes, TA_DEFAULT(1)), (ta_list(post), replies));
 *
 * Defines a C struct and describes it to the library. Each field is written as (type, name), with
 * any options after the name. A struct has up to 64 fields, and its own options follow them. A
 * struct may hold lists of itself and pointers to itself.
 */
#define TA_STRUCT(name, ...) TA_DECLARE_(name) TA_DEFINE_(name, __VA_ARGS__) TA_SEMICOLON_

/*
 * These split TA_STRUCT in two, for structs that hold each other. TA_DECLARE declares only the
 * name. TA_DEFINE comes later, and takes the same arguments as TA_STRUCT.
 */
#define TA_DECLARE(name) TA_DECLARE_(name) TA_SEMICOLON_
#define TA_DEFINE(name, ...) TA_DEFINE_(name, __VA_ARGS__) TA_SEMICOLON_

/*
 * TA_EXISTING(sample, (int64_t, at), (vec3, position), (label, name));
 * TA_EXISTING(struct batch, (ta_list(struct item), items, TA_COUNTED_BY(n)));
 *
 * Describes a struct that is already defined. Name the struct by its typedef or by its tag, and
 * spell it the same way in every macro. If the name was declared with TA_DECLARE, use
 * TA_DEFINE_EXISTING, which takes the same arguments.
 *
 * You may leave members out. Such a member is zero in a decoded struct, and a copy takes its bytes
 * as they are. The members that you list must not overlap.
 *
 * A member whose name is a macro, such as st_mtime, is sent under the name that the macro expands
 * to. TA_NAME overrides that name.
 *
 * In C++ the struct must be trivially copyable, and no constructor runs.
 */
#define TA_EXISTING(name, ...) TA_ANNOUNCE_(name) TA_DEFINE_EXISTING(name, __VA_ARGS__)
#define TA_DEFINE_EXISTING(name, ...) TA_DEFINE_EXISTING_(name, __VA_ARGS__) TA_SEMICOLON_

/*
 * An option for a field of TA_EXISTING whose member is a pointer with a separate count. `count`
 * names the member that holds the number of items, and that member may have any integer type. Do
 * not list the count as a field, and do not use it for another pointer.
 *
 * Declare the field's type as a list, a set, a map or ta_bytes. The field is sent as that type. An
 * empty or missing list arrives as NULL and 0. The field cannot have a TA_DEFAULT.
 *
 * These fail with TA_ETYPE: a negative count, a NULL pointer with a count that is not zero, and
 * more items than the count's type can hold.
 */
#define TA_COUNTED_BY(count) (ta_option_count, count)

/*
 * TA_EXISTING_ENUM(enum color, RED, GREEN, (COLOR_BLUE, TA_NAME("BLUE")));
 *
 * Describes an enum that is already defined. Name it by its typedef or by its tag. It may have any
 * size, but its constants must fit an int32_t. You can also describe an integer type whose
 * constants come from #define.
 *
 * The constants are sent by name. A constant that you leave out cannot be encoded. The first
 * constant that you list is the type's zero.
 *
 * A constant's name is what you write here, even if that is a macro. With TA_NAME, the constant may
 * be any constant expression. In C++, write the constant's scope if it has one. The scope is not
 * part of the name that is sent.
 */
#define TA_EXISTING_ENUM(...) \
    TA_EXISTING_ENUM_(TA_FIRST_(__VA_ARGS__), TA_AS_WRITTEN_(ta_##__VA_ARGS__)) TA_SEMICOLON_

/*
 * TA_ARRAY(vec3, double, 3);
 *
 * Declares an array of fixed length. The example declares vec3 as { double items[3]; }. It is sent
 * as a list of exactly that length. In TA_EXISTING, the type describes a member that is a bare
 * array. That array's items must be of the type given here.
 */
#define TA_ARRAY(name, T, length) TA_ARRAY_(name, T, length) TA_SEMICOLON_

/*
 * TA_CHARS(label, 16);
 *
 * Declares a string of fixed capacity. The example declares label as { char text[16]; }. The string
 * must fit together with its NUL. In TA_EXISTING, the type describes a member that is a bare array
 * of char.
 */
#define TA_CHARS(name, size) TA_CHARS_(name, size) TA_SEMICOLON_

/*
 * TA_VARIANT(shape, (circle, round), (ta_pointer(group), many));
 *
 * Declares a tagged union. Each alternative is written as (type, name), and its type is a struct or
 * a pointer to a struct. A value is sent under the name of the struct that it holds.
 *
 * The example declares shape as { shape_kind kind; union { circle round; group *many; } as; }. It
 * also declares the constants shape_none, shape_round and shape_many.
 *
 * If the name was declared with TA_DECLARE, use TA_DEFINE_VARIANT, which takes the same arguments.
 */
#define TA_VARIANT(name, ...) TA_DECLARE_(name) TA_DEFINE_VARIANT(name, __VA_ARGS__)
#define TA_DEFINE_VARIANT(name, ...) TA_DEFINE_VARIANT_(name, __VA_ARGS__) TA_SEMICOLON_

/*
 * TA_CUSTOM(uuid, ta_str, uuid_to_text, uuid_from_text);
 *
 * Gives a C type of yours its own encoding. In the example, a uuid is sent, copied and compared as
 * a ta_str. You write the two functions that convert it:
 *
 *     const char *uuid_to_text(ta_space *space, const uuid *value, ta_str *text);
 *     const char *uuid_from_text(ta_space *space, ta_str text, uuid *value);
 *
 * Each function fills in its last argument, which starts as zeros. It returns NULL on success, or a
 * text that says what is wrong. The converted value may point into the input, and to memory from
 * ta_space_alloc.
 *
 * The functions may run on any thread, and more than once for a value. They must give the same
 * result each time. They must not follow a ta_pointer, because in a cycle its target is not yet
 * complete.
 *
 * In C++ the type must be trivially copyable. If a function throws, the exception's what() counts
 * as the text that it returned.
 */
#define TA_CUSTOM(name, T, pack, unpack) TA_CUSTOM_(name, T, pack, unpack) TA_SEMICOLON_

TA_BEGIN_

/*
 * Allocates memory inside a conversion function of TA_CUSTOM. The memory is aligned to 8 bytes, and
 * is valid for as long as the converted value. You do not free it. Returns NULL on failure, and the
 * conversion then fails whatever your function returns.
 */
TA_API void *ta_space_alloc(ta_space *space, size_t size);

TA_END_

/*
 * TA_ENUM(level, low, high, (urgent, 10, TA_NAME("URGENT")));
 *
 * Defines an enum. The example declares the constants level_low, level_high and level_urgent. Write
 * a value in parentheses to give it a number or options. Values are sent by name.
 */
#define TA_ENUM(name, ...) TA_ENUM_(name, __VA_ARGS__) TA_SEMICOLON_

/*
 * TA_MAP(scores, ta_str, int32_t);
 *
 * Declares a map from a key type to a value type. The example declares scores as
 * { const scores_entry *items; size_t count; }. A scores_entry has the members `key` and `value`.
 *
 * A map keeps the order of its entries. Encoding and decoding refuse a key that comes twice. Two
 * pointers count as the same key only if they have the same address. To change a map in an actor's
 * state, see owned.h.
 */
#define TA_MAP(name, K, V) TA_MAP_(name, name##_entry, K, V) TA_SEMICOLON_

/*
 * TA_SET(tags, ta_str);
 *
 * Declares a set, which has the same members as a list and keeps its order. Encoding and decoding
 * refuse an item that comes twice. Two pointers count as the same item only if they have the same
 * address.
 */
#define TA_SET(name, T) TA_SET_(name, T) TA_SEMICOLON_

/*
 * TA_TYPEDEF(row, ta_list(double));
 *
 * Gives a wrapped type a name, so that it can be wrapped again, as in ta_list(row).
 */
#define TA_TYPEDEF(name, wrapped) TA_TYPEDEF_(name, TA_NAME_##wrapped) TA_SEMICOLON_

/* Options in declarations. */

/*
 * Sets the name that is used on the wire, for anything that has a name.
 *
 * Write this option, or any other, after the name of a field, an enum value or a parameter. To
 * apply an option to a whole declaration, write it after the last field, value or parameter.
 */
#define TA_NAME(text) (ta_option_name, text)

/* Adds a second name that decoding accepts. It can stand wherever TA_NAME can. */
#define TA_ALIAS(text) (ta_option_alias, text)

/* Gives a field or a parameter the value that it takes if it is missing from the input. */
#define TA_DEFAULT(...) (ta_option_fallback, __VA_ARGS__)

/* An option of a field: decoding fails if the field is missing. */
#define TA_REQUIRED (ta_option_flag, TA_FLAG_REQUIRED)

/* An option of a struct: decoding fails if the input has an unknown field. */
#define TA_STRICT (ta_option_flag, TA_FLAG_STRICT)

/* An option of a method: running a call twice does no harm. See retry.h and TA_CANCELABLE. */
#define TA_IDEMPOTENT (ta_option_flag, TA_FLAG_IDEMPOTENT)

/*
 * An option of an enum or a variant: an unknown name is not an error. An enum reads it as its first
 * value, and a variant reads it as none.
 */
#define TA_TOLERANT (ta_option_flag, TA_FLAG_TOLERANT)

/* Interfaces. */

/*
 * #define greeter_METHODS                     \
 *     TA_ASK(ta_str, greet, (ta_str, name))   \
 *     TA_TELL(publish, (post, entry))         \
 *     TA_STREAM(post, feed, (int32_t, count))
 * TA_INTERFACE(greeter);
 *
 * TA_INTERFACE declares an interface, which is a list of up to 64 methods. It takes them from a
 * macro whose name is the interface's name followed by `_METHODS`. There are three kinds of method:
 *
 * - TA_ASK(result, name, parameters...) gives its caller one answer.
 * - TA_TELL(name, parameters...) gives no answer.
 * - TA_STREAM(item, name, parameters...) gives any number of items.
 *
 * The example declares ta_ref(greeter), and a stub for each method. A stub is the function that
 * callers use:
 *
 *     ta_future(ta_str) greeter_greet(ta_ctx *cx, ta_ref(greeter) to, ta_str name);
 *     int greeter_publish(ta_ctx *cx, ta_ref(greeter) to, post entry);
 *     ta_stream(post) greeter_feed(ta_ctx *cx, ta_ref(greeter) to, int32_t count);
 *
 * Call a stub on the thread of its `cx`. It copies its arguments, never blocks, and never runs a
 * handler. TA_OK from a tell means that the call is queued. If the target has no room, a tell
 * returns TA_EFULL. An ask or a stream returns a future or a stream that has failed with TA_EFULL.
 *
 * The example also declares `greeter_connect(cx, url)`, which is short for
 * ta_connect(cx, greeter, url). That shorthand is left out if a method is named `connect`.
 */
#define TA_ASK(result, ...) , (ta_ask_, result, __VA_ARGS__)
#define TA_TELL(...) , (ta_tell_, void, __VA_ARGS__)
#define TA_STREAM(item, ...) , (ta_flow_, item, __VA_ARGS__)
#define TA_INTERFACE(...) \
    TA_DECLARE_INTERFACE_(TA_FIRST_(__VA_ARGS__)) TA_DEFINE_INTERFACE(__VA_ARGS__)

/*
 * These split TA_INTERFACE in two, for interfaces that name each other. TA_DECLARE_INTERFACE
 * declares the name and its ta_ref. TA_DEFINE_INTERFACE comes later, and takes the same arguments
 * as TA_INTERFACE.
 */
#define TA_DECLARE_INTERFACE(name) TA_DECLARE_INTERFACE_(name) TA_SEMICOLON_
#define TA_DEFINE_INTERFACE(...) \
    TA_DEFINE_INTERFACE_(TA_FIRST_(__VA_ARGS__), __VA_ARGS__) TA_SEMICOLON_

/* Actors. */

/*
 * TA_ACTOR(hello, greeter);
 *
 * Declares a type of actor. In the example, the C type `hello` is the actor's state, and the actor
 * implements the interface `greeter`. The same file must define a handler for each method:
 *
 *     static int hello_greet(hello *self, ta_ctx *cx, ta_promise(ta_str) reply, ta_str name);
 *     static int hello_publish(hello *self, ta_ctx *cx, post entry);
 *     static int hello_feed(hello *self, ta_ctx *cx, ta_sink(post) out, int32_t count);
 *
 * Handlers run on the actor's loop, one at a time. The arguments are borrowed, and are valid until
 * the handler returns. To store one, use ta_keep or owned.h. A handler returns one of these:
 *
 * - TA_OK, when it has finished with the call.
 * - TA_LATER, if it will answer from a later turn.
 * - An error code. The error fails the call if that is unanswered. For a tell, the error is logged.
 *
 * Unless the handler returns TA_LATER, the runtime cleans up its streams. The handler's sink ends,
 * unless the handler has subscribed or forwarded it. A stream among the arguments is canceled,
 * unless the handler has given it to ta_each or passed it on.
 *
 * These options may follow the interface:
 *
 * - TA_ON_START names a function that runs before the first call.
 * - TA_ON_STOP names a function that runs when the actor stops.
 * - TA_ALSO adds another interface.
 * - TA_ASYNC lets a handler wait for futures with ta_await (see await.h).
 * - TA_ASYNC_START names a start function that may use ta_await.
 * - TA_DURABLE and TA_DURABLE_MEMBER keep the state in a store (see store.h).
 *
 * The example also declares `hello_spawn(cx)`, which is short for ta_spawn(cx, hello, NULL). That
 * shorthand is left out if a method is named `spawn`.
 *
 * In C++ the state may be any class, and an exception crashes the actor. See docs/cpp.md.
 */
#define TA_ACTOR(state, ...) TA_ACTOR_(state, TA_FIRST_(__VA_ARGS__), __VA_ARGS__) TA_SEMICOLON_

/*
 * TA_ACTOR(hello, greeter, TA_ON_START(hello_start, (ta_str, language)));
 *
 * An option of TA_ACTOR that names a start function and its parameters. You define the function:
 *
 *     static int hello_start(hello *self, ta_ctx *cx, ta_str language);
 *
 * It runs before any call, and again after each restart. It receives the arguments that were given
 * to ta_spawn_with. If it returns an error, the actor crashes. If it must wait for something before
 * the actor takes calls, use TA_ASYNC_START.
 */
#define TA_ON_START(...) (ta_option_start, __VA_ARGS__)

/*
 * An option of TA_ACTOR that names a function for cleaning up. The function runs when the actor
 * stops, and before each restart. You define it:
 *
 *     static void function(hello *self, ta_ctx *cx);
 */
#define TA_ON_STOP(function) (ta_option_stop, function)

/*
 * An option of TA_ACTOR: the actor implements this interface too. ta_self and ta_cast give a
 * reference with that interface.
 */
#define TA_ALSO(interface) (ta_option_also, interface)

/* Steps and tasks. */

/*
 * TA_STEP(greeted, hello, ta_str, (ta_promise(ta_str), reply)) { ... }
 *
 * Defines a step, which is the callback that ta_then runs when a future ends. The arguments are the
 * step's name, the type of `self`, the type of the future's value, and the captures. Captures are
 * values that ta_then copies for the step. The body sees these variables:
 *
 * - `self`, `cx` and each capture.
 * - `error`, which is NULL on success.
 * - `value`, which is zero after an error. It does not exist if the type is void.
 *
 * The body returns the same statuses as a handler. Unless it returns TA_LATER, a captured promise
 * that is still unanswered fails, and a captured sink ends. If the future failed, they get its
 * error.
 *
 * To wait for a future without splitting a handler into steps, see await.h.
 */
#define TA_STEP(name, self_type, ...) \
    TA_STEP_(TA_KEEP_, TA_DROP_, name, self_type, TA_FIRST_(__VA_ARGS__), __VA_ARGS__)

/*
 * TA_STEP_OK(greeted, hello, ta_str, (ta_promise(ta_str), reply)) { ... }
 *
 * Defines a step like TA_STEP, but the body runs only on success, and has no `error`.
 *
 * If the future fails, its error fails the promises and sinks that the step has captured. If the
 * step has captured none, the error is logged, unless it is a cancellation. At a stream's TA_END,
 * the sinks end without an error, and the promises fail with TA_ENOREPLY.
 */
#define TA_STEP_OK(name, self_type, ...) \
    TA_STEP_(TA_DROP_, TA_KEEP_, name, self_type, TA_FIRST_(__VA_ARGS__), __VA_ARGS__)

/*
 * TA_DECLARE_STEP(greeted, hello, ta_str, (ta_promise(ta_str), reply));
 *
 * Declares a step ahead of its definition, so that ta_then and ta_each can name it. Two steps that
 * name each other need this. A step that names only itself does not. A TA_STEP or a TA_STEP_OK with
 * the same arguments must follow in the same file.
 */
#define TA_DECLARE_STEP(name, self_type, ...) \
    TA_DECLARE_STEP_(name, self_type, TA_FIRST_(__VA_ARGS__), __VA_ARGS__) TA_SEMICOLON_

/*
 * TA_TASK(digest, ta_str, (ta_str, path)) { ... }
 *
 * Defines a task, which is a function that may block. ta_offload runs it on the thread pool. The
 * arguments are the task's name, the type of its result, and its parameters. The body sees these
 * variables:
 *
 * - `task`, for ta_task_fail and the other functions that take a ta_task.
 * - `result`, which points to the result. The result starts as the type's zero. This variable does
 *   not exist if the type is void.
 * - Each parameter.
 *
 * The body returns TA_OK or an error code. It has no ta_ctx, and must not touch any actor's state.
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
