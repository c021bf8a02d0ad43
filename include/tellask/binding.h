/*
 * For bindings to other languages: building types and interfaces at run time, and serving and
 * calling them. It takes no macro, no inline function, no variadic function and no struct's layout.
 *
 * A schema builds the tables that the macros of declare.h would write. The ta_ffi_ functions then
 * take and give each value as a payload, which is `data`, `size` and `handles`.
 *
 * The bytes are JSON or MessagePack, as in docs/formats.md, and are checked against the declared
 * type. No bytes at all stand for nil. In the bytes, a reference is {"$actor": n} and a stream is
 * {"$stream": n}. Each stands for handles[n]. `handles` ends with a zero, and may be NULL if there
 * are none. A payload that you give is copied. One that you get is valid until the turn ends; a
 * NUL follows its bytes, and its `handles` is never NULL.
 *
 * The functions of detail/raw.h that take no value work on the same handles.
 */
#ifndef TELLASK_BINDING_H
#define TELLASK_BINDING_H

#include <tellask/codec.h>

TA_BEGIN_

/* Schemas. */

/*
 * A schema owns all that its functions return, and copies all that they are given. It belongs to
 * one thread at a time; once it is finished, any thread may use its tables.
 *
 * Each function returns NULL or an error code on failure. The first failure is final: every later
 * call fails too, and ta_schema_error keeps the first cause. So it is enough to check
 * ta_schema_finish.
 *
 * A name has 1 to 255 bytes of UTF-8, and no control character. An `alias` is a second name to
 * accept, or NULL. A schema holds up to 4,096 types, and takes none from elsewhere.
 */
typedef struct ta_schema ta_schema;

/* Returns NULL when memory runs out. The other functions take that as a schema that has failed. */
TA_API ta_schema *ta_schema_open(void);

/*
 * Lays the types out, reads the defaults, and checks the whole. Nothing of the schema can be used
 * before this has succeeded. After that, a change fails with TA_EINVAL and harms nothing.
 *
 * It refuses a struct, enum or variant that is empty, an actor that lacks a handler, and a type
 * that holds itself other than through a list, set, map or pointer. In memory, a type may take up
 * to 16 MiB and nest 64 levels deep, and a default may take up to 1 MiB.
 */
TA_API int ta_schema_finish(ta_schema *schema);

/* Why the schema, or the last change to a finished one, failed. Never NULL. */
TA_API const ta_error *ta_schema_error(const ta_schema *schema);

/*
 * Frees the schema. First close every runtime and codec that has seen one of its tables, since they
 * cache what they learn. While one of its actors runs, this fails with TA_EINVAL and frees nothing.
 * NULL is ignored.
 */
TA_API int ta_schema_close(ta_schema *schema);

/* Types. */

/*
 * By the name that rpc.describe gives it: "bool", "int8" to "int64", "uint8" to "uint64", "float",
 * "double", "string", "bytes", "timestamp", "any", "object", or "void" for the result of an ask.
 */
TA_API const ta_type *ta_schema_builtin(ta_schema *schema, const char *name);

/* These wrap any type, even one that has no fields yet. A stream can only be a parameter. */
TA_API const ta_type *ta_schema_list(ta_schema *schema, const ta_type *item);
TA_API const ta_type *ta_schema_set(ta_schema *schema, const ta_type *item);
TA_API const ta_type *ta_schema_optional(ta_schema *schema, const ta_type *item);
TA_API const ta_type *ta_schema_pointer(ta_schema *schema, const ta_type *item);
TA_API const ta_type *ta_schema_stream(ta_schema *schema, const ta_type *item);
TA_API const ta_type *ta_schema_map(ta_schema *schema, const ta_type *key, const ta_type *value);

/* As TA_ARRAY and TA_CHARS: a list of just that length, and a string that fits with its NUL. */
TA_API const ta_type *ta_schema_array(ta_schema *schema, const ta_type *item, size_t length);
TA_API const ta_type *ta_schema_chars(ta_schema *schema, size_t size);

/* A reference to an actor with this interface, or to any actor if that is NULL. */
TA_API const ta_type *ta_schema_ref(ta_schema *schema, const ta_interface *interface);

/*
 * A struct, and its next field, of up to 64. The struct's `flags` are 0 or TA_FLAG_STRICT (2), and
 * the field's are 0 or TA_FLAG_REQUIRED (8). `fallback` is the field's default in JSON, or NULL.
 */
TA_API const ta_type *ta_schema_struct(ta_schema *schema, const char *name, const char *alias,
                                       uint32_t flags);
TA_API int ta_schema_field(ta_schema *schema, const ta_type *owner, const char *name,
                           const char *alias, const ta_type *type, uint32_t flags,
                           const char *fallback);

/* An enum, and its next value, of up to 64. `flags` are 0 or TA_FLAG_TOLERANT (64). */
TA_API const ta_type *ta_schema_enum(ta_schema *schema, const char *name, uint32_t flags);
TA_API int ta_schema_enum_value(ta_schema *schema, const ta_type *owner, const char *name,
                                const char *alias, int32_t number);

/* A variant, and its next alternative: a struct or a pointer to one. `flags` are as for an enum. */
TA_API const ta_type *ta_schema_variant(ta_schema *schema, const char *name, uint32_t flags);
TA_API int ta_schema_alternative(ta_schema *schema, const ta_type *owner, const char *name,
                                 const ta_type *type);

/* Interfaces. */

TA_API const ta_interface *ta_schema_interface(ta_schema *schema, const char *name);

/*
 * The interface's next method, of up to 64. `kind` is 0 for a tell, 1 for an ask and 2 for a
 * stream. `result` is the type of a stream's items, and NULL for a tell. `flags` are 0 or
 * TA_FLAG_IDEMPOTENT (16). Names that begin with "rpc." are reserved.
 */
TA_API const ta_method *ta_schema_method(ta_schema *schema, const ta_interface *interface,
                                         ta_method_kind kind, const char *name, const char *alias,
                                         const ta_type *result, uint32_t flags);

/* The method's next parameter, of up to 64. It is required unless it has a `fallback`, in JSON. */
TA_API int ta_schema_parameter(ta_schema *schema, const ta_method *method, const char *name,
                               const char *alias, const ta_type *type, const char *fallback);

/* Actors. */

/* What TA_ACTOR declares: a name, interfaces and handlers. */
typedef struct ta_ffi_behavior ta_ffi_behavior;

/*
 * Runs as a turn, and returns as a handler of TA_ACTOR does. `user` is the actor's pointer, and
 * `closure` the handler's. `reply` is the promise of an ask, the sink of a stream, or 0 for a tell.
 * The payload is the list of all the arguments, with defaults filled in.
 */
typedef int ta_ffi_handler(void *user, void *closure, ta_ctx *cx, ta_handle reply, const void *data,
                           size_t size, const ta_handle *handles);

/* Runs once for each actor, as its last turn: when it stops, or its runtime closes. */
typedef void ta_ffi_destructor(void *user, ta_ctx *cx);

/* Its handlers get their arguments in `format`: 0 for MessagePack, 1 for JSON. */
TA_API const ta_ffi_behavior *ta_schema_behavior(ta_schema *schema, const char *name,
                                                 const ta_interface *interface, ta_format format,
                                                 ta_ffi_destructor *destructor_or_null);

/* As TA_ALSO. A behavior has up to 256 methods in all, and no two of them may share a name. */
TA_API int ta_schema_also(ta_schema *schema, const ta_ffi_behavior *behavior,
                          const ta_interface *interface);

/* Each method of the behavior's interfaces needs one handler. */
TA_API int ta_schema_handler(ta_schema *schema, const ta_ffi_behavior *behavior,
                             const ta_method *method, ta_ffi_handler *handler, void *closure);

/*
 * The functions below belong to the thread of their `cx`, which may carry the options of a call. A
 * failure also sets ta_last_error.
 */

/* As the ta_spawn_options of these names. */
enum { TA_FFI_CHILD = 1, TA_FFI_SERIAL = 2 };

/*
 * Starts an actor on the loop of `cx`. It is never restarted. On failure this returns 0, and the
 * destructor does not run.
 */
TA_API ta_handle ta_ffi_spawn(ta_ctx *cx, const ta_ffi_behavior *behavior, void *user,
                              uint32_t flags);

/* As ta_listen. `token` is what every caller must show, or NULL. */
TA_API int ta_ffi_listen(ta_ctx *cx, const char *url, ta_handle actor, const char *token);

/* Answering. */

/*
 * As ta_reply and ta_push; the second also publishes to a topic of ta_raw_topic_open. A value that
 * does not fit its type fails the call or the stream too. ta_raw_end ends a sink.
 */
TA_API int ta_ffi_reply(ta_ctx *cx, ta_handle promise, ta_format format, const void *data,
                        size_t size, const ta_handle *handles);
TA_API int ta_ffi_push(ta_ctx *cx, ta_handle sink, ta_format format, const void *data, size_t size,
                       const ta_handle *handles);

/* As ta_fail and ta_raise. They copy both texts. */
TA_API int ta_ffi_fail(ta_ctx *cx, ta_handle promise, const char *name, const char *message);
TA_API int ta_ffi_raise(ta_ctx *cx, const char *name, const char *message);

/* Calling. */

/*
 * As ta_connect, but it returns 0 for a wrong argument. `reference` is a type from ta_schema_ref,
 * or NULL for any actor. `token` is NULL unless the listener requires one.
 */
TA_API ta_handle ta_ffi_connect(ta_ctx *cx, const ta_type *reference, const char *urls,
                                const char *token);

/*
 * Calls a method, as its stub would. The payload is a list of the arguments, a dictionary of them
 * by name, or nil for none. `*answer` becomes the future of an ask or the stream of a stream; for a
 * tell, `answer` may be NULL. After an error nothing was sent, and `*answer` is 0.
 */
TA_API int ta_ffi_call(ta_ctx *cx, ta_handle to, const ta_method *method, ta_format format,
                       const void *data, size_t size, const ta_handle *handles, ta_handle *answer);

/* The same without a schema, as ta_ask_by_name and its kin. No handle can be passed. */
TA_API int ta_ffi_call_by_name(ta_ctx *cx, ta_handle to, ta_method_kind kind, const char *method,
                               ta_format format, const void *data, size_t size, ta_handle *answer);

/*
 * As ta_wait. Each of the last three may be NULL. On failure the payload is empty. ta_raw_next
 * gives the future of a stream's next item.
 */
TA_API int ta_ffi_wait(ta_ctx *cx, ta_handle future, ta_format format, const void **data,
                       size_t *size, const ta_handle **handles);

/* Runs as a turn, and returns as a TA_STEP does. With an `error`, the payload is empty. */
typedef int ta_ffi_step(void *closure, ta_ctx *cx, const ta_error *error, const void *data,
                        size_t size, const ta_handle *handles);

/* Frees a step's closure. It must not use the runtime. */
typedef void ta_ffi_release(void *closure);

/*
 * As ta_then and ta_each. `promise` is a promise or a sink for the step to capture, or 0.
 *
 * After TA_LATER, `release_or_null` runs once: after the step's last run, or when the step is
 * dropped because its actor stops or its runtime closes. After an error, neither function runs.
 */
TA_API int ta_ffi_then(ta_ctx *cx, ta_handle future, ta_handle promise, ta_format format,
                       ta_ffi_step *step, void *closure, ta_ffi_release *release_or_null);
TA_API int ta_ffi_each(ta_ctx *cx, ta_handle stream, ta_handle promise, ta_format format,
                       ta_ffi_step *step, void *closure, ta_ffi_release *release_or_null);

/* Errors. */

/* The members of a ta_error, on any thread. NULL reads as TA_OK, with an empty message. */
TA_API int ta_ffi_error_code(const ta_error *error);
TA_API const char *ta_ffi_error_name(const ta_error *error);
TA_API const char *ta_ffi_error_message(const ta_error *error);

TA_END_

#endif
