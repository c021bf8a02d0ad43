/*
 * The interface for bindings to other languages. It builds types and interfaces at run time, and
 * serves and calls them. A binding needs no macro, inline function, variadic function or struct
 * layout. See docs/bindings.md.
 *
 * A schema builds the same tables that the macros of declare.h write. The `ta_ffi_` functions then
 * take and give each value as a payload. A payload is three arguments: `data`, `size` and
 * `handles`.
 *
 * - `data` and `size` are JSON or MessagePack, as described in docs/formats.md. The bytes are
 *   checked against the declared type. A size of 0 stands for nil.
 * - In the bytes, a reference is `{"$actor": n}` and a stream is `{"$stream": n}`. Each stands for
 *   `handles[n]`.
 * - `handles` is an array that ends with a zero. You may pass NULL if there are no handles.
 *
 * A payload that you pass is copied. A payload that you receive is valid until the turn ends. A NUL
 * follows its bytes, and its `handles` is never NULL.
 *
 * A binding may also call the functions of detail/raw.h that take no value. They work on the same
 * handles.
 */
#ifndef TELLASK_BINDING_H
#define TELLASK_BINDING_H

#include <tellask/codec.h>

TA_BEGIN_

/* Schemas. */

/*
 * A set of types, interfaces and actor behaviors that is built at run time. A schema owns all that
 * its functions return, and copies all that they are given. Only one thread at a time may use a
 * schema. Once it is finished, any thread may use its tables.
 *
 * On failure, a function returns NULL or an error code. The first failure is final: every later
 * call fails too, and ta_schema_error keeps the first cause. So you need to check only the result
 * of ta_schema_finish.
 *
 * A name has 1 to 255 bytes of UTF-8, and no control character. An `alias` is a second name that
 * decoding accepts, or NULL. A schema holds up to 4,096 types. It cannot use a type from outside
 * itself.
 */
typedef struct ta_schema ta_schema;

/*
 * Creates an empty schema, which you free with ta_schema_close. Returns NULL if memory runs out.
 * The other functions treat NULL as a schema that has failed.
 */
TA_API ta_schema *ta_schema_open(void);

/*
 * Computes the types' layouts, parses the defaults, and checks the whole schema. Returns TA_OK or
 * an error. You cannot use the schema's tables until this has succeeded. After that, an attempt to
 * change the schema fails with TA_EINVAL and does no harm.
 *
 * It refuses these:
 *
 * - A struct, enum or variant that is empty.
 * - A behavior that lacks a handler.
 * - A type that holds itself, other than through a list, set, map or pointer.
 * - A type that takes over 16 MiB of memory, or nests over 64 levels deep in memory.
 * - A default that takes over 1 MiB of memory.
 */
TA_API int ta_schema_finish(ta_schema *schema);

/*
 * Returns the error that made the schema fail. For a finished schema, it returns the error of the
 * last attempt to change it. The result is never NULL.
 */
TA_API const ta_error *ta_schema_error(const ta_schema *schema);

/*
 * Frees the schema. First close every runtime and codec that has used one of its tables, because
 * they cache what they learn about a table. NULL is ignored.
 *
 * Returns TA_OK. While one of the schema's actors is running, it fails with TA_EINVAL and frees
 * nothing.
 */
TA_API int ta_schema_close(ta_schema *schema);

/* Types. */

/*
 * Returns the built-in type that rpc.describe calls `name`. The names are "bool", "int8" to
 * "int64", "uint8" to "uint64", "float", "double", "string", "bytes", "timestamp", "any" and
 * "object". The result of an ask may also be "void".
 */
TA_API const ta_type *ta_schema_builtin(ta_schema *schema, const char *name);

/*
 * Each of these returns a type that wraps other types. A wrapped type need not have its fields yet.
 *
 * - ta_schema_list gives a list of `item`.
 * - ta_schema_set gives a set of `item`.
 * - ta_schema_optional gives an `item` that may be absent.
 * - ta_schema_pointer gives a pointer to `item`.
 * - ta_schema_stream gives a stream of `item`. Only a parameter can have this type.
 * - ta_schema_map gives a map from `key` to `value`.
 */
TA_API const ta_type *ta_schema_list(ta_schema *schema, const ta_type *item);
TA_API const ta_type *ta_schema_set(ta_schema *schema, const ta_type *item);
TA_API const ta_type *ta_schema_optional(ta_schema *schema, const ta_type *item);
TA_API const ta_type *ta_schema_pointer(ta_schema *schema, const ta_type *item);
TA_API const ta_type *ta_schema_stream(ta_schema *schema, const ta_type *item);
TA_API const ta_type *ta_schema_map(ta_schema *schema, const ta_type *key, const ta_type *value);

/* Returns the type of a list with exactly `length` items, like TA_ARRAY. */
TA_API const ta_type *ta_schema_array(ta_schema *schema, const ta_type *item, size_t length);

/* Returns the type of a string that fits in `size` bytes with its NUL, like TA_CHARS. */
TA_API const ta_type *ta_schema_chars(ta_schema *schema, size_t size);

/* Returns the type of a reference to an actor with this interface. NULL means any actor. */
TA_API const ta_type *ta_schema_ref(ta_schema *schema, const ta_interface *interface);

/* Returns a new struct type without fields. `flags` is 0 or TA_FLAG_STRICT (2). */
TA_API const ta_type *ta_schema_struct(ta_schema *schema, const char *name, const char *alias,
                                       uint32_t flags);

/*
 * Adds a field to the struct `owner`, which may have up to 64. `flags` is 0 or TA_FLAG_REQUIRED
 * (8). `fallback` is the field's default value in JSON, or NULL.
 */
TA_API int ta_schema_field(ta_schema *schema, const ta_type *owner, const char *name,
                           const char *alias, const ta_type *type, uint32_t flags,
                           const char *fallback);

/* Returns a new enum type without values. `flags` is 0 or TA_FLAG_TOLERANT (64). */
TA_API const ta_type *ta_schema_enum(ta_schema *schema, const char *name, uint32_t flags);

/* Adds a value to the enum `owner`, which may have up to 64. */
TA_API int ta_schema_enum_value(ta_schema *schema, const ta_type *owner, const char *name,
                                const char *alias, int32_t number);

/* Returns a new variant type without alternatives. `flags` is 0 or TA_FLAG_TOLERANT (64). */
TA_API const ta_type *ta_schema_variant(ta_schema *schema, const char *name, uint32_t flags);

/* Adds an alternative to the variant `owner`. `type` is a struct or a pointer to a struct. */
TA_API int ta_schema_alternative(ta_schema *schema, const ta_type *owner, const char *name,
                                 const ta_type *type);

/* Interfaces. */

/* Returns a new interface without methods. */
TA_API const ta_interface *ta_schema_interface(ta_schema *schema, const char *name);

/*
 * Adds a method to an interface, which may have up to 64. Returns the method. Names that begin with
 * "rpc." are reserved.
 *
 * `kind` is 0 for a tell, 1 for an ask and 2 for a stream. `result` is the type of an ask's answer
 * or of a stream's items, and is NULL for a tell. `flags` is 0 or TA_FLAG_IDEMPOTENT (16).
 */
TA_API const ta_method *ta_schema_method(ta_schema *schema, const ta_interface *interface,
                                         ta_method_kind kind, const char *name, const char *alias,
                                         const ta_type *result, uint32_t flags);

/*
 * Adds a parameter to a method, which may have up to 64. `fallback` is the parameter's default
 * value in JSON. If it is NULL, the parameter is required.
 */
TA_API int ta_schema_parameter(ta_schema *schema, const ta_method *method, const char *name,
                               const char *alias, const ta_type *type, const char *fallback);

/* Actors. */

/* A type of actor, like one that TA_ACTOR declares. It has a name, interfaces and handlers. */
typedef struct ta_ffi_behavior ta_ffi_behavior;

/*
 * The handler of a method. It runs as a turn on the actor's loop, and returns the same statuses as
 * a handler of TA_ACTOR.
 *
 * `user` is the pointer that was given to ta_ffi_spawn. `closure` is the pointer that was given to
 * ta_schema_handler. `reply` is the promise of an ask, the sink of a stream, or 0 for a tell. The
 * payload is the list of all arguments, with the defaults filled in.
 */
typedef int ta_ffi_handler(void *user, void *closure, ta_ctx *cx, ta_handle reply, const void *data,
                           size_t size, const ta_handle *handles);

/*
 * Frees an actor's `user`. It runs once, as the actor's last turn, when the actor stops or its
 * runtime closes.
 */
typedef void ta_ffi_destructor(void *user, ta_ctx *cx);

/*
 * Returns a new behavior that implements an interface. Its handlers get their arguments in
 * `format`, which is 0 for MessagePack and 1 for JSON.
 */
TA_API const ta_ffi_behavior *ta_schema_behavior(ta_schema *schema, const char *name,
                                                 const ta_interface *interface, ta_format format,
                                                 ta_ffi_destructor *destructor_or_null);

/*
 * Adds another interface to a behavior, like TA_ALSO. A behavior has up to 256 methods in all, and
 * no two of them may have the same name.
 */
TA_API int ta_schema_also(ta_schema *schema, const ta_ffi_behavior *behavior,
                          const ta_interface *interface);

/* Sets the handler of one method. Each method of the behavior's interfaces needs one handler. */
TA_API int ta_schema_handler(ta_schema *schema, const ta_ffi_behavior *behavior,
                             const ta_method *method, ta_ffi_handler *handler, void *closure);

/*
 * Call each function below on the thread of its `cx`. The `cx` may carry call options, such as
 * ta_within. A function that returns an int gives a status. A failure also sets ta_last_error.
 */

/* The flags of ta_ffi_spawn. They mean the same as `child` and `serial` in ta_spawn_options. */
enum { TA_FFI_CHILD = 1, TA_FFI_SERIAL = 2 };

/*
 * Starts an actor on the loop of `cx`, and returns its reference. The handlers and the destructor
 * receive `user`. The actor is never restarted. On failure this returns 0, and the destructor does
 * not run.
 */
TA_API ta_handle ta_ffi_spawn(ta_ctx *cx, const ta_ffi_behavior *behavior, void *user,
                              uint32_t flags);

/* Publishes an actor, like ta_listen. `token` is what every caller must present, or NULL. */
TA_API int ta_ffi_listen(ta_ctx *cx, const char *url, ta_handle actor, const char *token);

/* Answering. */

/*
 * Answers an ask with a payload, like ta_reply. A value that does not fit its type also fails the
 * caller's ask.
 */
TA_API int ta_ffi_reply(ta_ctx *cx, ta_handle promise, ta_format format, const void *data,
                        size_t size, const ta_handle *handles);

/*
 * Sends a payload to a sink, like ta_push. It can also publish to a topic from ta_raw_topic_open. A
 * value that does not fit its type also fails the stream. ta_raw_end ends a sink.
 */
TA_API int ta_ffi_push(ta_ctx *cx, ta_handle sink, ta_format format, const void *data, size_t size,
                       const ta_handle *handles);

/* Fails an ask or a sink, like ta_fail. It copies both strings. */
TA_API int ta_ffi_fail(ta_ctx *cx, ta_handle promise, const char *name, const char *message);

/* Sets ta_last_error and returns TA_EFAILED, like ta_raise. It copies both strings. */
TA_API int ta_ffi_raise(ta_ctx *cx, const char *name, const char *message);

/* Calling. */

/*
 * Returns a reference to the actor at a URL, like ta_connect. It returns 0 if an argument is wrong.
 * `reference` is a type from ta_schema_ref, or NULL for any actor. `token` is NULL unless the
 * listener requires one.
 */
TA_API ta_handle ta_ffi_connect(ta_ctx *cx, const ta_type *reference, const char *urls,
                                const char *token);

/*
 * Calls a method, as its stub would. The payload is a list of the arguments, a dictionary of them
 * by name, or nil for none.
 *
 * For an ask, `*answer` receives the future. For a stream method, it receives the stream. For a
 * tell, `answer` may be NULL. After an error, nothing was sent, and `*answer` is 0.
 */
TA_API int ta_ffi_call(ta_ctx *cx, ta_handle to, const ta_method *method, ta_format format,
                       const void *data, size_t size, const ta_handle *handles, ta_handle *answer);

/*
 * Works like ta_ffi_call, but takes the method's kind and name, and needs no schema. The payload
 * cannot hold handles. See ta_ask_by_name.
 */
TA_API int ta_ffi_call_by_name(ta_ctx *cx, ta_handle to, ta_method_kind kind, const char *method,
                               ta_format format, const void *data, size_t size, ta_handle *answer);

/*
 * Waits for a future like ta_wait, and gives its value as a payload. Each of `data`, `size` and
 * `handles` may be NULL. On failure the payload is empty. To read a stream, wait for the future
 * from ta_raw_next.
 */
TA_API int ta_ffi_wait(ta_ctx *cx, ta_handle future, ta_format format, const void **data,
                       size_t *size, const ta_handle **handles);

/*
 * A step for ta_ffi_then or ta_ffi_each. It runs as a turn, and returns the same statuses as a
 * TA_STEP. If `error` is not NULL, the payload is empty.
 */
typedef int ta_ffi_step(void *closure, ta_ctx *cx, const ta_error *error, const void *data,
                        size_t size, const ta_handle *handles);

/* Frees a step's closure. It must not use the runtime. */
typedef void ta_ffi_release(void *closure);

/*
 * ta_ffi_then runs a step when a future ends, like ta_then. ta_ffi_each runs a step for each item
 * of a stream, like ta_each. `promise` is a promise or a sink for the step to capture, or 0.
 *
 * Both return TA_LATER or an error. After TA_LATER, `release_or_null` runs exactly once. It runs
 * after the step's last run, or when the step is dropped because its actor stops or its runtime
 * closes. After an error, neither `step` nor `release_or_null` runs.
 */
TA_API int ta_ffi_then(ta_ctx *cx, ta_handle future, ta_handle promise, ta_format format,
                       ta_ffi_step *step, void *closure, ta_ffi_release *release_or_null);
TA_API int ta_ffi_each(ta_ctx *cx, ta_handle stream, ta_handle promise, ta_format format,
                       ta_ffi_step *step, void *closure, ta_ffi_release *release_or_null);

/* Errors. */

/*
 * These read a ta_error without knowing its layout. ta_ffi_error_code returns its code,
 * ta_ffi_error_name its name, and ta_ffi_error_message its message. The strings belong to the
 * error. A NULL error reads as TA_OK with an empty message. Any thread may call these.
 */
TA_API int ta_ffi_error_code(const ta_error *error);
TA_API const char *ta_ffi_error_name(const ta_error *error);
TA_API const char *ta_ffi_error_message(const ta_error *error);

TA_END_

#endif
